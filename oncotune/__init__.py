"""Distributed hyperparameter search for breast imaging."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oncotune.errors import SearchError, UserError

if TYPE_CHECKING:
    from oncotune.platform.checking import check
    from oncotune.platform.comparison import compare
    from oncotune.platform.listing import systems
    from oncotune.platform.own_model import own_system
    from oncotune.platform.study import best, load_study, status
    from oncotune.platform.verbs import demo, fetch, search

# Imported on first use, so that reading a study never waits for NumPy, torch or Ray.
_HOMES = {
    "best": "study",
    "load_study": "study",
    "status": "study",
    "check": "checking",
    "compare": "comparison",
    "systems": "listing",
    "own_system": "own_model",
    "demo": "verbs",
    "fetch": "verbs",
    "search": "verbs",
}

__all__ = [
    "SearchError",
    "UserError",
    "best",
    "check",
    "compare",
    "demo",
    "fetch",
    "load_study",
    "own_system",
    "search",
    "status",
    "systems",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"oncotune.platform.{_HOMES[name]}"), name)
    if name in ("data", "searchers"):
        return import_module(f"oncotune.{name}")
    raise AttributeError(f"module 'oncotune' has no attribute {name!r}")
