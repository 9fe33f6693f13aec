"""Swarm searchers: for Ray Tune, and for plain vectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oncotune.searchers.aquila import Aquila
from oncotune.searchers.chicken_swarm import ChickenSwarm, MutationalChickenSwarm
from oncotune.searchers.deer_hunting import BalancedDeerHunting, DeerHunting
from oncotune.searchers.feature_masks import select_features

if TYPE_CHECKING:
    from oncotune.searchers.tune_search import (
        AquilaSearch,
        BDHOASearch,
        ChickenSwarmSearch,
        CSOSearch,
        DHOASearch,
    )

__all__ = [
    "Aquila",
    "AquilaSearch",
    "BDHOASearch",
    "BalancedDeerHunting",
    "CSOSearch",
    "ChickenSwarm",
    "ChickenSwarmSearch",
    "DHOASearch",
    "DeerHunting",
    "MutationalChickenSwarm",
    "select_features",
]


def __getattr__(name: str) -> Any:
    if name in __all__:  # Only the Tune searchers need Ray, so they are imported on first use.
        return getattr(import_module("oncotune.searchers.tune_search"), name)
    raise AttributeError(f"module 'oncotune.searchers' has no attribute {name!r}")
