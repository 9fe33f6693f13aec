"""The papers' way of tuning: each agent's candidate is a real trial, a generation at a time."""

import math
from dataclasses import dataclass, field

import numpy as np

from oncotune.searchers.proposer import History, generator
from oncotune.searchers.space import Config, Space, identity
from oncotune.searchers.swarm import Swarm

# A swarm that proposes nothing new for this many rounds has converged.
MOST_IDLE_ROUNDS = 50


@dataclass
class PublishedSwarm:
    """Replays the history into a seeded swarm, so a new instance catches up with an old one."""

    algorithm: type[Swarm]
    seed: int = 0
    population: int = 10
    budget: int = 110
    _swarm: Swarm | None = field(default=None, init=False)
    _idle_rounds: int = field(default=0, init=False)
    _met: set[frozenset] = field(default_factory=set, init=False)
    rounds: list[np.ndarray] = field(default_factory=list, init=False)
    """The agents after each round so far, in the unit cube."""

    def __call__(self, space: Space, history: History) -> Config | None:
        whole, (low, high) = Space(space.parameters), self.algorithm.published_box
        swarm = self._swarm = self._swarm or self.algorithm(
            np.full(len(space.parameters), low),
            high,
            budget=self.budget,
            population=self.population,
            seed=self.seed,
            published=True,
        )
        known = {identity(trial.config): trial for trial in history}
        while self._idle_rounds < MOST_IDLE_ROUNDS:
            configs = [whole.decode(point) for point in (swarm.ask() - low) / (high - low)]
            keys = [identity(config) for config in configs]
            for key, config in zip(keys, configs, strict=True):
                if key not in known:
                    return config
            if any(known[key].running for key in keys):
                return None
            scores = [known[key].score for key in keys]
            swarm.tell([math.inf if score is None else -score for score in scores])
            self.rounds.append((swarm.positions - low) / (high - low))
            self._idle_rounds = self._idle_rounds + 1 if self._met.issuperset(keys) else 0
            self._met.update(keys)
        return space.draw(known, generator(self.seed, history))
