"""Searchers behind one ask and tell, so that one loop can race them."""

import math

import numpy as np
import optuna
from optuna.trial import TrialState

from oncotune.searchers.catalogue import SwarmSettings, make_proposer
from oncotune.searchers.guided import GuidedSwarm
from oncotune.searchers.proposer import Observation
from oncotune.searchers.space import Choice, Config, Space, applies
from oncotune.searchers.swarm import Swarm

PEERS = {
    "random": optuna.samplers.RandomSampler,
    "tpe": optuna.samplers.TPESampler,
    "gp": optuna.samplers.GPSampler,
}


class Peer:
    """An Optuna sampler at its defaults, given each parameter in its native form."""

    def __init__(self, name: str, space: Space, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.space = space
        self.study = optuna.create_study(direction="maximize", sampler=PEERS[name](seed=seed))

    def ask(self) -> tuple[optuna.Trial, Config]:
        trial, config = self.study.ask(), {}
        for name, p in self.space.parameters.items():
            if not applies(p, config):
                continue
            if isinstance(p, Choice):
                config[name] = trial.suggest_categorical(name, p.choices)
            elif p.step:
                config[name] = trial.suggest_int(name, p.low, p.high, step=p.step, log=p.log)
            else:
                config[name] = trial.suggest_float(name, p.low, p.high, log=p.log)
        return trial, config

    def tell(self, trial: optuna.Trial, curve: list[float], planned: int) -> None:
        if math.isnan(curve[-1]):
            self.study.tell(trial, state=TrialState.FAIL)
        elif len(curve) < planned:
            trial.report(curve[-1], len(curve))
            self.study.tell(trial, state=TrialState.PRUNED)
        else:
            self.study.tell(trial, curve[-1])


class NoSwarm(Swarm):
    """The ablation: as many looks at the same surrogate, each at a uniformly random point."""

    @property
    def moves(self):
        return (lambda: self.rng.uniform(self.low, self.high, self.positions.shape),)


class Ours:
    def __init__(self, name: str, space: Space, seed: int) -> None:
        algorithm, _, published = name.partition("-")
        self.space, self.history = space, []
        if name == "candidates":
            self.proposer = GuidedSwarm(NoSwarm, seed)
        else:
            self.proposer = make_proposer(algorithm, seed, SwarmSettings(published=bool(published)))

    def ask(self) -> tuple[Observation, Config]:
        self.history.append(Observation(self.proposer(self.space, self.history), running=True))
        return self.history[-1], self.history[-1].config

    def tell(self, trial: Observation, curve: list[float], planned: int) -> None:
        trial.curve, trial.planned, trial.running = curve, planned, False


def contender(name: str, space: Space, seed: int) -> Peer | Ours:
    return (Peer if name in PEERS else Ours)(name, space, seed)


class SuccessiveHalving:
    """ASHA at Ray Tune's defaults: the top quarter goes on at epochs 1, 4 and 16."""

    def __init__(self) -> None:
        self.rungs: dict[int, list[float]] = {1: [], 4: [], 16: []}

    def cut(self, curve: list[float]) -> list[float]:
        for epoch, earlier in self.rungs.items():
            passes = not earlier or curve[epoch - 1] >= np.percentile(earlier, 75)
            earlier.append(curve[epoch - 1])
            if not passes:
                return curve[:epoch]
        return curve
