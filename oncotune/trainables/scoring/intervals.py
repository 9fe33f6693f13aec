"""95% bootstrap intervals. Groups are resampled whole, as their images are not independent."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from oncotune.trainables.scoring import Metrics

RESAMPLES = 500
# Of the scores that do not run from 0 to 1.
RANGES: dict[str, list[float] | None] = {
    "kappa": [-1, 1],
    "net_dice": [-0.25, 1],
    "brier": [0, 2],
    "hinge": [0, 2],
    "squared_hinge": [0, 4],
    "hd95": None,
    "log_loss": None,
}


def intervals(
    metrics_of: Callable[[np.ndarray], Metrics], groups: np.ndarray, seed: int
) -> dict[str, list[float]]:
    """`metrics_of` scores the images whose numbers it is given."""
    rng, resampled = np.random.default_rng(seed), defaultdict(list)
    names, group_of = np.unique(groups, return_inverse=True)
    for _ in range(RESAMPLES):
        copies = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        for name, value in metrics_of(np.arange(len(groups)).repeat(copies[group_of])).items():
            if value is not None:
                resampled[name].append(value)
    return {name: np.percentile(values, [2.5, 97.5]).tolist() for name, values in resampled.items()}


def unstuck(ends: dict[str, list[float]], groups: int) -> dict[str, list[float]]:
    """A score of 0 or 1 is the same in every resample, which does not make it certain.

    It gets the exact binomial interval for no failure in this many groups.
    """
    room = 1 - 0.025 ** (1 / groups)
    widened: dict[tuple[float, float], list[float]] = {(0, 0): [0.0, room], (1, 1): [1 - room, 1.0]}
    return {name: widened.get((low, high), [low, high]) for name, (low, high) in ends.items()}


def whole_ranges(metrics: Metrics) -> dict[str, list[float]]:
    """The intervals of scores about which the images are too few to say anything."""
    known = (name for name, value in metrics.items() if value is not None)
    return {name: [*ends] for name in known if (ends := RANGES.get(name, [0, 1]))}
