"""The swarms as Ray Tune searchers, for anyone's `tune.Tuner`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from ray import cloudpickle
from ray.tune.result import TRAINING_ITERATION
from ray.tune.search import Searcher
from ray.tune.utils import flatten_dict

from oncotune.searchers.catalogue import SwarmSettings, make_proposer
from oncotune.searchers.proposer import Observation, tried, used_up
from oncotune.searchers.space import Config, identity
from oncotune.searchers.tune_space import TuneSpace


@dataclass
class LiveTrial:
    observation: Observation
    scores: dict[int, float] = field(default_factory=dict)
    """By training iteration, since a retried trial repeats some."""


class SwarmSearch(Searcher):
    """Proposes `budget` trials, or fewer if the space is used up.

    Args:
        space: A Tune search space. Leave it out to use the Tuner's `param_space`.
        metric, mode: What to optimise, and "min" or "max". Leave them out to use `TuneConfig`'s.
        budget: The number of trials, including `points_to_evaluate` but not earlier results.
        seed: The same seed and results give the same proposals.
        published: Follow the paper's rules, a generation of real trials at a time.
        population: The number of agents.
        points_to_evaluate: Configurations to try first.
        evaluated_rewards: Their scores, if known. They are then learned from, and not run.
    """

    algorithm: ClassVar[str]

    def __init__(
        self,
        space: Mapping[str, Any] | None = None,
        metric: str | None = None,
        mode: str | None = None,
        *,
        budget: int,
        seed: int = 0,
        published: bool = False,
        population: int | None = None,
        points_to_evaluate: Sequence[Mapping[str, Any]] | None = None,
        evaluated_rewards: Sequence[float] | None = None,
    ) -> None:
        if mode not in (None, "min", "max"):
            raise ValueError(f'mode is {mode!r}. Use "min" or "max".')
        super().__init__(metric, mode)
        settings = SwarmSettings(published=published, population=population, budget=budget)
        self._proposer, self._left = make_proposer(self.algorithm, seed, settings), budget
        self._space = TuneSpace(space) if space else None
        self._first = list(points_to_evaluate or ())
        self._earlier: list[tuple[Mapping[str, Any], list[float], int | None]] = []
        self._history: list[Observation] = []
        self._live: dict[str, LiveTrial] = {}
        if evaluated_rewards is not None:
            if len(evaluated_rewards) != len(self._first):
                raise ValueError("Give one of evaluated_rewards for each of points_to_evaluate.")
            for point, reward in zip(self._first, evaluated_rewards, strict=True):
                self.add_evaluated_point(dict(point), reward)
            self._first = []
        self._check_points()

    def set_search_properties(
        self, metric: str | None, mode: str | None, config: dict, **spec: Any
    ) -> bool:
        self._metric, self._mode = self._metric or metric, self._mode or mode
        offered = TuneSpace(config or {})
        if self._space:
            return not offered.space.parameters
        self._space = offered if config else None
        self._check_points()
        return True

    def _check_points(self) -> None:
        for point in self._first if self._space else ():
            self._ready().flatten(point)

    def add_evaluated_point(
        self,
        parameters: dict,
        value: float,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> None:
        curve = [] if error else [*(intermediate_values or ())[:-1], value]
        self._earlier.append((parameters, curve, None if pruned else len(curve)))

    def _ready(self) -> TuneSpace:
        if self._space is None:
            raise ValueError("There is no search space. Give space, or the Tuner's param_space.")
        return self._space

    def _signed(self, value: Any) -> float:
        if not (self._metric and self._mode):
            raise ValueError("Give metric and mode, to this searcher or with a param_space.")
        value = math.nan if value is None else float(value)
        return value if self._mode == "max" else -value

    def suggest(self, trial_id: str) -> Any:
        space, _ = self._ready(), self._signed(0)
        self._history += [
            Observation(space.flatten(point), list(map(self._signed, curve)), planned)
            for point, curve, planned in self._earlier
        ]
        self._earlier = []
        if self._left <= 0 or used_up(space.space, self._history):
            return Searcher.FINISHED
        if (config := self._next_config(space)) is None:
            return None
        self._history.append(Observation(config, running=True))
        self._live[trial_id] = LiveTrial(self._history[-1])
        self._left -= 1
        return space.nest(config)

    def _next_config(self, space: TuneSpace) -> Config | None:
        while self._first:
            config = space.flatten(self._first.pop(0))
            if identity(config) not in tried(self._history):
                return config
        return self._proposer(space.space, self._history) if space.space.parameters else {}

    def on_trial_result(self, trial_id: str, result: dict) -> None:
        flat = flatten_dict(result)
        if (trial := self._live.get(trial_id)) and self._metric in flat:
            iteration = flat.get(TRAINING_ITERATION, len(trial.scores) + 1)
            trial.scores[iteration] = self._signed(flat[self._metric])

    def on_trial_complete(
        self, trial_id: str, result: dict | None = None, error: bool = False
    ) -> None:
        if trial_id not in self._live:
            return
        # A function that returns has its last result sent again. A pruned one's comes only here.
        returned = (result or {}).get(TRAINING_ITERATION) in self._live[trial_id].scores
        self.on_trial_result(trial_id, result or {})
        trial = self._live.pop(trial_id)
        curve = [] if error else [score for _, score in sorted(trial.scores.items())]
        trial.observation.curve, trial.observation.running = curve, False
        trial.observation.planned = len(curve) if returned else None

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).write_bytes(cloudpickle.dumps(self.get_state()))

    def restore(self, checkpoint_path: str) -> None:
        """Like all of Tune's checkpoints this is a pickle, so restore only your own."""
        self.set_state(cloudpickle.loads(Path(checkpoint_path).read_bytes()))

    def get_state(self) -> dict:
        return vars(self)

    def set_state(self, state: dict) -> None:
        vars(self).update(state)


class AquilaSearch(SwarmSearch):
    """The Aquila Optimizer."""

    algorithm = "aquila"


class BDHOASearch(SwarmSearch):
    """Balanced deer hunting."""

    algorithm = "bdhoa"


class ChickenSwarmSearch(SwarmSearch):
    """The mutational chicken swarm."""

    algorithm = "chicken"


class DHOASearch(SwarmSearch):
    """Deer hunting without the balancing move, as an ablation."""

    algorithm = "dhoa"


class CSOSearch(SwarmSearch):
    """The chicken swarm without mutation, as an ablation."""

    algorithm = "cso"
