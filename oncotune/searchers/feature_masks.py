"""Feature selection by a swarm: a coordinate above one half keeps its feature."""

from collections.abc import Callable
from functools import cache

import numpy as np

from oncotune.searchers.chicken_swarm import MutationalChickenSwarm
from oncotune.searchers.swarm import Swarm


def select_features(
    error_of: Callable[[np.ndarray], float],
    features: int,
    *,
    budget: int = 2020,
    population: int = 20,
    error_weight: float = 0.99,
    seed: int = 0,
    published: bool = False,
    algorithm: type[Swarm] = MutationalChickenSwarm,
) -> np.ndarray:
    """The boolean mask with the lowest weighted sum of error and share of features kept.

    `error_of` sees each mask at most once, and never an empty one.
    """

    @cache
    def cost(packed: bytes) -> float:
        mask = np.frombuffer(packed, bool)
        if not mask.any():
            return np.inf
        return error_weight * error_of(mask) + (1 - error_weight) * mask.mean()

    swarm = algorithm(
        np.zeros(features), 1, budget=budget, population=population, seed=seed, published=published
    )
    best, _ = swarm.minimise(lambda positions: [cost(mask.tobytes()) for mask in positions > 0.5])
    return best > 0.5
