"""What every searcher is underneath: a function from the trials so far to the next one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from oncotune.searchers.space import Config, Space, identity


@dataclass
class Observation:
    """One trial, as a searcher sees it."""

    config: Config
    curve: Sequence[float] = ()
    """The score after each step, higher being better. Empty for a trial that failed."""
    planned: int | None = None
    """The steps of a full run. None means as many as the longest trial took."""
    running: bool = False

    @property
    def score(self) -> float | None:
        return self.curve[-1] if self.curve and math.isfinite(self.curve[-1]) else None


History = Sequence[Observation]


class Proposer(Protocol):
    def __call__(self, space: Space, history: History) -> Config | None:
        """A configuration that is not in `history`, or None to wait for running trials.

        The answer depends on nothing but the arguments and a seed, so resuming needs no state.
        Callers first check that the space is not `used_up`.
        """


def tried(history: History) -> set[frozenset]:
    return {identity(observation.config) for observation in history}


def generator(seed: int, history: History) -> np.random.Generator:
    return np.random.default_rng([seed, len(history)])


def used_up(space: Space, history: History) -> bool:
    return space.draw(tried(history), np.random.default_rng()) is None


@dataclass(frozen=True)
class RandomProposer:
    seed: int = 0

    def __call__(self, space: Space, history: History) -> Config | None:
        return space.draw(tried(history), generator(self.seed, history))
