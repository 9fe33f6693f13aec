"""Distributed hyperparameter search for breast imaging."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oncotune.errors import SearchError, UserError

if TYPE_CHECKING:
    from oncotune.dashboard.reporting import report
    from oncotune.dashboard.server import serve_dashboard
    from oncotune.deployment.bundle import load_bundle
    from oncotune.deployment.evaluating import evaluate
    from oncotune.deployment.exporting import export
    from oncotune.deployment.predicting import predict
    from oncotune.platform.checking import check
    from oncotune.platform.comparison import compare
    from oncotune.platform.jobs import job_logs, stop_job, submit
    from oncotune.platform.listing import systems
    from oncotune.platform.own_model import own_system
    from oncotune.platform.study import best, load_study, status
    from oncotune.platform.training import train
    from oncotune.platform.verbs import demo, fetch, search

# Imported on first use, so that reading a study never waits for NumPy, torch or Ray.
_HOMES = {
    **dict.fromkeys(("best", "load_study", "status"), "platform.study"),
    **dict.fromkeys(("demo", "fetch", "search"), "platform.verbs"),
    **dict.fromkeys(("job_logs", "stop_job", "submit"), "platform.jobs"),
    "check": "platform.checking",
    "compare": "platform.comparison",
    "systems": "platform.listing",
    "own_system": "platform.own_model",
    "train": "platform.training",
    "export": "deployment.exporting",
    "load_bundle": "deployment.bundle",
    "predict": "deployment.predicting",
    "evaluate": "deployment.evaluating",
    "report": "dashboard.reporting",
    "serve_dashboard": "dashboard.server",
}

__all__ = [
    "SearchError",
    "UserError",
    "best",
    "check",
    "compare",
    "demo",
    "evaluate",
    "export",
    "fetch",
    "job_logs",
    "load_bundle",
    "load_study",
    "own_system",
    "predict",
    "report",
    "search",
    "serve_dashboard",
    "status",
    "stop_job",
    "submit",
    "systems",
    "train",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"oncotune.{_HOMES[name]}"), name)
    if name in ("data", "searchers"):
        return import_module(f"oncotune.{name}")
    raise AttributeError(f"module 'oncotune' has no attribute {name!r}")
