"""Deer Hunting Optimization (Brammya et al., 2019) and its balanced form. Symbols: see `swarm`.

Hunters close in on the leader B or the successor S, or come round by an angle phi that the wind
turns. The balanced form then gives each hunter a second, heavy-tailed try.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from oncotune.searchers.swarm import Move, Swarm


class DeerHunting(Swarm):
    @property
    def moves(self) -> Sequence[Move]:
        return (self.hunt,)

    @cached_property
    def phi(self) -> np.ndarray:
        return 2 * np.pi * self.r() + np.pi

    def hunt(self) -> np.ndarray:
        X, t, T = self.positions, self.generation, self.generations
        B, S = X[self.costs.argsort(kind="stable")[:2]]
        self.phi = self.phi + 2 * np.pi * self.rng.random() - np.pi / 8 * self.r()
        p = 2 * self.r()
        K = 0.25 * np.log(t + 1 / T) * (2 * self.rv() - 1)
        L = 2 * self.rv()
        guide = np.where(L >= 1, B, S)
        if self.published:
            closing = guide - K * p * np.abs(L * guide - X)
            circling = B - p * np.abs(np.cos(self.phi) * B - X)
        else:
            closing = guide - K * p * np.abs(L * (guide - X))
            circling = np.where(L >= 1.5, B - p * np.cos(self.phi) * (self.others() - X), X)
        return np.where(p < 1, closing, circling)


class BalancedDeerHunting(DeerHunting):
    @property
    def moves(self) -> Sequence[Move]:
        return (self.hunt, self.balance)

    def balance(self) -> np.ndarray:
        X, R, a = self.positions, self.others(), 2 * (1 - self.generation / self.generations)
        if self.published:
            return X + (X + a * (2 * self.r() - 1) * (R - X)) * self.levy(per_coordinate=False)
        return X + a * (2 * self.rv() - 1) * (R - X) * self.levy()
