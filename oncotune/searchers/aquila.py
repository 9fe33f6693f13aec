"""The Aquila Optimizer (Abualigah et al., 2021). Symbols are explained in `swarm`.

For two thirds of the flight each eagle either soars (X1) or glides in a spiral (X2). After that it
either descends (X3) or walks and grabs (X4).
"""

from collections.abc import Sequence

import numpy as np

from oncotune.searchers.swarm import Move, Swarm


class Aquila(Swarm):
    # The published steps ignore the size of the box. In a unit cube most would land on a corner.
    published_box = (-100, 100)
    levy_scale = 0.01
    """The paper's value. Its authors' code uses 1."""

    @property
    def moves(self) -> Sequence[Move]:
        return (self.hunt,)

    def hunt(self) -> np.ndarray:
        exploring = self.generation <= 2 * self.generations / 3
        first, second = (self.soar, self.glide) if exploring else (self.descend, self.grab)
        return np.where(self.r() < 0.5, first(), second())

    def soar(self) -> np.ndarray:
        X, B, M = self.positions, self.best, self.positions.mean(0)
        left = 1 - self.generation / self.generations
        if self.published:
            return B * left + (M - B) * self.r()
        return X + (B - X) * self.rv() + (M - self.others()) * left * self.rv()

    def glide(self) -> np.ndarray:
        X, B, R = self.positions, self.best, self.others()
        d = np.arange(1, X.shape[1] + 1)
        if self.published:
            rho, theta = 10 + 0.00565 * d, 3 * np.pi / 2 - 0.005 * d
            spiral = rho * (np.cos(theta) - np.sin(theta))
            return B * self.levy_scale * self.levy() + R + spiral * self.r()
        # The spiral's phase decides along which coordinates the eagle moves.
        turning = np.cos(2 * np.pi * (self.r() + d * self.r())) > 0.5
        return np.where(turning, R + (B - X) * self.levy(), X)

    def descend(self) -> np.ndarray:
        X, B, M = self.positions, self.best, self.positions.mean(0)
        if self.published:
            return 0.1 * (B - M) - self.r() + 0.1 * ((self.high - self.low) * self.r() + self.low)
        return B + 0.1 * (B - M) + (self.others() - X) * self.r() * self.rv()

    def grab(self) -> np.ndarray:
        X, B, t, T = self.positions, self.best, self.generation, self.generations
        G1, G2 = 2 * self.rng.random() - 1, 2 * (1 - t / T)
        QF = t ** ((2 * self.rng.random() - 1) / (1 - T) ** 2)
        if self.published:
            return QF * B - G1 * X * self.r() - G2 * self.levy_scale * self.levy() + self.r() * G1
        return B + QF * G1 * (B - X) * self.r() - G2 * self.levy() * (self.others() - X) / 2
