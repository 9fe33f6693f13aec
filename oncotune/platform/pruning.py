"""Asynchronous successive halving, as a pure function of the trials' curves."""

import math
from collections.abc import Iterable
from statistics import median

from oncotune.platform.trial import Trial

# Shares of a trial's planned steps at which it must be in the better half to go on.
RUNGS = (1 / 4, 1 / 2)


def step_at(rung: float, trial: Trial) -> int:
    return math.ceil(rung * (trial.planned or 1))


def score_at(rung: float, trial: Trial) -> float:
    return max(trial.curve[: step_at(rung, trial)])


def should_prune(trial: Trial, trials: Iterable[Trial]) -> bool:
    rungs = [rung for rung in RUNGS if step_at(rung, trial) == len(trial.steps)]
    if trial.is_default or not rungs:
        return False
    rung = max(rungs)
    rivals = [
        score_at(rung, other)
        for other in trials
        if (other.system, other.regime) == (trial.system, trial.regime)
        and other.sound
        and len(other.steps) >= step_at(rung, other)
    ]
    return score_at(rung, trial) < median(rivals)
