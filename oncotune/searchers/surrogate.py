"""A model of the score over a space, which says how promising any point is."""

from collections.abc import Sequence

import numpy as np

from oncotune.searchers.evidence import Evidence
from oncotune.searchers.gaussian_process import Posterior, fit_kernel, log_expected_improvement
from oncotune.searchers.space import Choice, Config, Parameter, Space

# Fitting costs the cube of this, so long searches keep their best trials and a sample of the rest.
MOST_TRIALS = 160
MOST_RUNNING = 256
# Untried places are expected to score this many deviations above the mean, which draws a look.
OPTIMISM = 0.5


def columns(parameter: Parameter, positions: np.ndarray) -> np.ndarray:
    """Numbers keep their order. Other choices are all equally far apart."""
    if not isinstance(parameter, Choice):
        return parameter.snap(positions)[:, None]
    indices = parameter.indices(positions)
    if parameter.count > 2 and all(type(value) in (int, float) for value in parameter.choices):
        return np.argsort(parameter.choices).argsort()[indices, None] / (parameter.count - 1)
    return np.eye(parameter.count)[indices] / np.sqrt(2)


def describe(space: Space, points: np.ndarray) -> list[np.ndarray]:
    """Each parameter's columns. One that does not apply sits at its middle, and has no effect."""
    blocks = []
    chosen: dict[str, tuple[np.ndarray, np.ndarray, Sequence]] = {}
    for (name, parameter), positions in zip(space.parameters.items(), points.T, strict=True):
        block, active = columns(parameter, positions), np.ones(len(points), bool)
        for parent, values in parameter.when.items():
            parent_active, parent_indices, options = chosen[parent]
            active &= parent_active & np.array([v in values for v in options])[parent_indices]
        if parameter.when:
            block = np.where(active[:, None], block, 0.5 if block.shape[1] == 1 else 0)
        if isinstance(parameter, Choice):
            chosen[name] = active, parameter.indices(positions), parameter.choices
        blocks.append(block)
    return blocks


def warp(scores: np.ndarray) -> np.ndarray:
    """Standardise, compressing bad scores so that one disaster does not flatten the rest."""
    shortfall = scores.max() / 2 - scores / 2
    behind = shortfall[shortfall > 0]
    if not behind.size:
        return shortfall
    warped = -np.log1p(shortfall / np.median(behind))
    return (warped - warped.mean()) / warped.std() - OPTIMISM


def thin(evidence: list[Evidence], rng: np.random.Generator) -> list[Evidence]:
    if len(evidence) <= MOST_TRIALS:
        return evidence
    half = MOST_TRIALS // 2
    sampled = rng.choice(np.arange(half, len(evidence)), half, replace=False)
    return evidence[:half] + [evidence[number] for number in sorted(sampled)]


class Surrogate:
    def __init__(
        self,
        space: Space,
        evidence: list[Evidence],
        running: Sequence[Config],
        rng: np.random.Generator,
    ) -> None:
        self.space = space
        configs, scores, doubts = zip(*thin(evidence, rng), strict=True)
        self.points = np.array([space.encode(config) for config in configs])
        """The trials that it knows, best first."""
        blocks = describe(space, self.points)
        owners = np.arange(len(blocks)).repeat([block.shape[1] for block in blocks])
        x, y, doubt = np.hstack(blocks), warp(np.array(scores)), np.array(doubts)
        kernel = fit_kernel(x, y, doubt, owners)
        self.posterior = Posterior(kernel, x, y, doubt)
        if running:
            # Running trials are believed to score as predicted, so nothing is expected near them.
            busy = self._inputs(np.array([space.encode(c) for c in running[-MOST_RUNNING:]]))
            believed, _ = self.posterior.predict(busy)
            x, y = np.vstack([x, busy]), np.append(y, believed)
            self.posterior = Posterior(kernel, x, y, np.append(doubt, np.zeros(len(busy))))
        self.best = float(self.posterior.predict(x)[0].max())

    def _inputs(self, points: np.ndarray) -> np.ndarray:
        return np.hstack(describe(self.space, points))

    def promise(self, points: np.ndarray) -> np.ndarray:
        """The logarithm of each point's expected improvement."""
        return log_expected_improvement(*self.posterior.predict(self._inputs(points)), self.best)
