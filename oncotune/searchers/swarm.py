"""What the swarms share: a population in a box, greedy selection, and ask and tell.

Symbols in the algorithms' files: X (agents, dimensions) positions, B the best position, M their
mean, R a random other agent, t the generation of T, r a uniform draw per agent, rv per coordinate.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

Move = Callable[[], np.ndarray]
LEVY_INDEX = 1.5
LEVY_SIGMA = (
    math.gamma(1 + LEVY_INDEX)
    * math.sin(math.pi * LEVY_INDEX / 2)
    / (math.gamma((1 + LEVY_INDEX) / 2) * LEVY_INDEX * 2 ** ((LEVY_INDEX - 1) / 2))
) ** (1 / LEVY_INDEX)


class Swarm(ABC):
    """Minimises over the box from `low` to `high`, a population at a time.

    `budget` counts evaluations. `start` holds first positions, and the rest are drawn uniformly.
    `published` selects the paper's moves. Otherwise they are written as differences between
    positions, so that they favour no point of the box.
    """

    fewest_agents: ClassVar[int] = 3
    published_box: ClassVar[tuple[float, float]] = (0, 1)
    """The box in which the published moves can tune hyperparameters."""

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        *,
        budget: int,
        population: int = 30,
        seed: int | np.random.Generator = 0,
        published: bool = False,
        start: ArrayLike | None = None,
    ) -> None:
        self.low, self.high = np.broadcast_arrays(np.asarray(low, float), np.asarray(high, float))
        if self.low.ndim != 1 or not (self.low <= self.high).all():
            raise ValueError("low and high must be vectors, with low at most high.")
        if population < self.fewest_agents:
            raise ValueError(f"{type(self).__name__} needs a population of {self.fewest_agents}.")
        self.budget, self.published, self.rng = budget, published, np.random.default_rng(seed)
        self.positions = self.rng.uniform(self.low, self.high, (population, len(self.low)))
        if start is not None:
            given = np.atleast_2d(start)[:population]
            self.positions[: len(given)] = given.clip(self.low, self.high)
        self.costs = np.full(population, np.inf)
        self.generations = max(2, math.ceil((budget / population - 1) / len(self.moves)))
        self.rounds = 0
        self._asked: np.ndarray | None = self.positions.copy()

    @property
    @abstractmethod
    def moves(self) -> Sequence[Move]:
        """One generation's moves. Each gives every agent a candidate, and selection follows it."""

    @property
    def generation(self) -> int:
        """t, from 1 to T. A swarm that outlives its budget starts the schedule again."""
        return (self.rounds - 1) // len(self.moves) % self.generations + 1

    @property
    def best(self) -> np.ndarray:
        return self.positions[self.costs.argmin()]

    def ask(self) -> np.ndarray:
        """A candidate for each agent: the same ones until `tell` has their costs."""
        if self._asked is None:
            move = self.moves[(self.rounds - 1) % len(self.moves)]
            self._asked = move().clip(self.low, self.high)
        return self._asked

    def tell(self, costs: ArrayLike) -> None:
        """A candidate replaces its own parent if it is strictly better. NaN never is."""
        candidates, costs = self.ask(), np.asarray(costs, float)
        if costs.shape != self.costs.shape:
            raise ValueError(f"Expected {len(self.costs)} costs, and got the shape {costs.shape}.")
        better = costs < self.costs
        self.positions[better], self.costs[better] = candidates[better], costs[better]
        self.rounds, self._asked = self.rounds + 1, None

    def minimise(self, costs_of: Callable[[np.ndarray], ArrayLike]) -> tuple[np.ndarray, float]:
        """Spend the budget on a function of a whole population. Gives the best point and cost."""
        while (left := self.budget - self.rounds * len(self.costs)) > 0:
            costs = np.full(len(self.costs), np.inf)
            costs[:left] = costs_of(self.ask()[:left])
            self.tell(costs)
        return self.best.copy(), float(self.costs.min())

    def r(self) -> np.ndarray:
        return self.rng.random((len(self.costs), 1))

    def rv(self) -> np.ndarray:
        return self.rng.random(self.positions.shape)

    def levy(self, per_coordinate: bool = True) -> np.ndarray:
        """Mantegna's heavy-tailed steps."""
        shape = self.positions.shape if per_coordinate else (len(self.costs), 1)
        a, b = self.rng.standard_normal(shape), self.rng.standard_normal(shape)
        return LEVY_SIGMA * a / np.abs(b) ** (1 / LEVY_INDEX)

    def others(self) -> np.ndarray:
        """R: for each agent, the position of a random other one."""
        count = len(self.costs)
        return self.positions[(np.arange(count) + self.rng.integers(1, count, count)) % count]
