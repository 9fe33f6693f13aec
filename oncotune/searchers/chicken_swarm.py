"""Chicken Swarm Optimization (Meng et al., 2014) and its mutational form. Symbols: see `swarm`.

The flock is ranked into roosters, who forage alone, hens, who follow a rooster and steal from their
betters, and chicks, who follow a mother. The mutational form then reflects a few coordinates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oncotune.searchers.swarm import Move, Swarm

ROOSTER_SHARE, HEN_SHARE = 0.15, 0.7
GENERATIONS_PER_RANKING = 10
EPSILON = 1e-12


class Hierarchy(NamedTuple):
    """Agents' numbers, best first within each kind."""

    roosters: np.ndarray
    hens: np.ndarray
    chicks: np.ndarray
    mates: np.ndarray
    """Each hen's rooster, as a place in `roosters`."""
    mothers: np.ndarray
    """Each chick's hen."""


def bounded_exp(exponent: np.ndarray) -> np.ndarray:
    return np.exp(exponent.clip(-50, 50))[:, None]


class ChickenSwarm(Swarm):
    fewest_agents = 6
    following = (0.5, 0.9)
    """The range of FL: the share of the way to its mother that a chick goes."""
    hierarchy: Hierarchy

    @property
    def moves(self) -> Sequence[Move]:
        return (self.forage,)

    def rank(self) -> Hierarchy:
        count = len(self.costs)
        males = max(2, round(ROOSTER_SHARE * count))
        females = min(round(HEN_SHARE * count), count - males - 1)
        order = self.costs.argsort(kind="stable")
        roosters, hens, chicks = np.split(order, [males, males + females])
        # Every rooster gets one hen, and the other hens choose at random.
        mates = np.concatenate([np.arange(males), self.rng.integers(0, males, females - males)])
        mothers = self.rng.choice(self.rng.permutation(hens)[: females // 2], len(chicks))
        return Hierarchy(roosters, hens, chicks, self.rng.permutation(mates), mothers)

    def fitness(self) -> np.ndarray:
        """Costs as the formulas use them. Ranks do not depend on the objective's units."""
        if not self.published:
            return 1 + self.costs.argsort(kind="stable").argsort() / len(self.costs)
        finite = np.isfinite(self.costs)
        return np.where(finite, self.costs, max(self.costs[finite], default=0))

    def forage(self) -> np.ndarray:
        if (self.generation - 1) % GENERATIONS_PER_RANKING == 0:
            self.hierarchy = self.rank()
        flock, f, moved = self.hierarchy, self.fitness(), self.positions.copy()
        moved[flock.roosters] = self.move_roosters(f)
        moved[flock.hens] = self.move_hens(f)
        moved[flock.chicks] = self.move_chicks()
        return moved

    def move_roosters(self, f: np.ndarray) -> np.ndarray:
        X, i = self.positions, self.hierarchy.roosters
        k = i[(np.arange(len(i)) + self.rng.integers(1, len(i), len(i))) % len(i)]
        s = bounded_exp(np.minimum(f[k] - f[i], 0) / (np.abs(f[i]) + EPSILON))
        n = self.rng.standard_normal(X[i].shape)
        if self.published:
            return X[i] * (1 + s * n)
        return X[i] + s * n * (self.others()[i] - X[i]) / 2

    def move_hens(self, f: np.ndarray) -> np.ndarray:
        X, (roosters, i, _, mates, _) = self.positions, self.hierarchy
        # A place among the birds that outrank each hen, passing over her own rooster.
        places = self.rng.integers(0, len(roosters) + np.arange(len(i)) - 1)
        r1, r2 = roosters[mates], np.concatenate([roosters, i])[places + (places >= mates)]
        S1 = bounded_exp((f[i] - f[r1]) / (np.abs(f[i]) + EPSILON))
        S2 = bounded_exp(f[r2] - f[i])
        return X[i] + S1 * self.rv()[i] * (X[r1] - X[i]) + S2 * self.rv()[i] * (X[r2] - X[i])

    def move_chicks(self) -> np.ndarray:
        X, i, m = self.positions, self.hierarchy.chicks, self.hierarchy.mothers
        least, most = self.following
        FL = least + (most - least) * self.r()[i]
        return X[i] + FL * (X[m] - X[i])


class MutationalChickenSwarm(ChickenSwarm):
    following = (0, 2)

    @property
    def moves(self) -> Sequence[Move]:
        return (self.forage, self.mutate)

    def mutate(self) -> np.ndarray:
        X, draws = self.positions, self.rv()
        # Each coordinate flips with chance 1/D, and the lowest draw flips in any case.
        flips = (draws < 1 / X.shape[1]) | (draws == draws.min(1, keepdims=True))
        if self.published:
            return np.where(flips, self.low + self.high - X, X)
        # The mirror is another bird, where the paper's is the centre of the box.
        return np.where(
            flips, X + 2 * (self.others() - X) + self.levy() * (self.high - self.low) * 0.02, X
        )
