"""The default mode: between real trials, a swarm flies on a surrogate of the score."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import ThreadpoolController

from oncotune.searchers.evidence import weigh
from oncotune.searchers.proposer import History, generator, tried
from oncotune.searchers.space import Config, Space, identity
from oncotune.searchers.swarm import Swarm

if TYPE_CHECKING:
    from oncotune.searchers.surrogate import Surrogate

SCOUTS = 5
ROUNDS = 20
LEADERS = 5
SCATTER = 256


@cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@dataclass(frozen=True)
class GuidedSwarm:
    algorithm: type[Swarm]
    seed: int = 0
    population: int = 40

    def __call__(self, space: Space, history: History) -> Config | None:
        seen, rng = tried(history), generator(self.seed, history)
        *_, candidates = self.flight(space, history, rng) or [self.scout(space, len(history))]
        fresh = (config for config in map(space.decode, candidates) if identity(config) not in seen)
        return next(fresh, None) or space.draw(seen, rng)

    def flight(self, space: Space, history: History, rng: np.random.Generator) -> list[np.ndarray]:
        """The agents after each round, or none while there is too little to model."""
        evidence = weigh(history)
        if len(history) < SCOUTS or len(evidence) < 2:
            return []
        # SciPy is imported here so that the first trials need not wait for it.
        from oncotune.searchers.surrogate import Surrogate

        running = [trial.config for trial in history if trial.running]
        with thread_pools().limit(limits=1):  # The other cores are training.
            return self.fly(Surrogate(space, evidence, running, rng), rng)

    def scout(self, space: Space, number: int) -> np.ndarray:
        """A row of a Latin hypercube, so that the first trials cover every parameter's range."""
        rng = np.random.default_rng([self.seed, number // SCOUTS])
        shape = len(space.parameters), SCOUTS
        design = (rng.random(shape).argsort() + rng.random(shape)) / SCOUTS
        return design.T[[number % SCOUTS]]

    def fly(self, surrogate: "Surrogate", rng: np.random.Generator) -> list[np.ndarray]:
        """The agents after each round, from the one that ends best. A few start at the leaders."""
        low, high = surrogate.space.bounds
        scatter = rng.uniform(low, high, (SCATTER, len(low)))
        scatter = scatter[np.argsort(-surrogate.promise(scatter))]
        swarm = self.algorithm(
            low,
            high,
            budget=ROUNDS * self.population,
            population=self.population,
            seed=rng,
            start=np.vstack([surrogate.points[: min(LEADERS, self.population // 2)], scatter]),
        )
        rounds = []
        for _ in range(ROUNDS):
            swarm.tell(-surrogate.promise(swarm.ask()))
            rounds.append(swarm.positions.copy())
        return [positions[swarm.costs.argsort()] for positions in rounds]
