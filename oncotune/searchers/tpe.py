"""Optuna's TPE sampler as a proposer."""

from collections.abc import Mapping
from typing import Any

import optuna
from optuna.trial import TrialState

from oncotune.searchers.proposer import History, Observation, generator, tried
from oncotune.searchers.space import Choice, Config, Parameter, Space, applies, identity

ATTEMPTS = 8


def suggest(trial: optuna.Trial, name: str, parameter: Parameter) -> Any:
    if isinstance(parameter, Choice):
        return trial.suggest_categorical(name, parameter.choices)
    # Optuna cannot combine steps with a log scale, so every range is sampled as a position.
    return parameter.value(trial.suggest_float(name, 0, 1))


class OptunaProposer:
    """Keeps an Optuna study in step with the history, which is quicker than rebuilding one."""

    def __init__(self, seed: int = 0) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.seed = seed
        self.study = optuna.create_study(direction="maximize")
        self.open: dict[frozenset, optuna.Trial] = {}
        self.closed: set[frozenset] = set()

    def __call__(self, space: Space, history: History) -> Config | None:
        for observation in history:
            self._learn(space, observation)
        seen, rng = tried(history), generator(self.seed, history)
        self.study.sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**32)))
        for _ in range(ATTEMPTS):
            trial, config = self._ask(space, space.pinned)
            # TPE ignores it now, and learns it from the history, just as it does after resuming.
            self.study.tell(trial, state=TrialState.FAIL)
            if identity(config) not in seen:
                return config
        return space.draw(seen, rng)

    def _ask(self, space: Space, given: Mapping[str, Any]) -> tuple[optuna.Trial, Config]:
        self.study.enqueue_trial(
            {
                name: given[name] if isinstance(p, Choice) else p.position(given[name])
                for name, p in space.parameters.items()
                if name in given
            }
        )
        trial = self.study.ask()
        config: Config = {}
        for name, parameter in space.parameters.items():
            if applies(parameter, config):
                config[name] = suggest(trial, name, parameter)
        return trial, config

    def _learn(self, space: Space, observation: Observation) -> None:
        key = identity(observation.config)
        if key in self.closed:
            return
        if key not in self.open:
            self.open[key], _ = self._ask(space, observation.config)
        if observation.running:
            return
        trial = self.open.pop(key)
        self.closed.add(key)
        if observation.score is None:
            self.study.tell(trial, state=TrialState.FAIL)
        elif len(observation.curve) < (observation.planned or 0):
            trial.report(observation.score, len(observation.curve))
            self.study.tell(trial, state=TrialState.PRUNED)
        else:
            self.study.tell(trial, observation.score)
