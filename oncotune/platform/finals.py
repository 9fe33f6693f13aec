"""Which trials are finalists, which of them there is time to run again, and when that starts."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from oncotune.platform.members import member_of, rerun_folder, rerun_steps
from oncotune.platform.recorder import LEADERS
from oncotune.platform.study import Study
from oncotune.platform.trial import State, Trial, kinds_of
from oncotune.trainables.rerun import Rerun

FINALISTS = 4
# Another kind of model this near the lead adds more to an ensemble than the leader's twin would.
WITHIN_REACH = 0.03
# Of the study's time: for the default's reruns, and for all of them.
DEFAULTS_SHARE, RERUNS_SHARE = 0.7, 0.45
SAFETY = 1.1


def finalists(study: Study, trials: Sequence[Trial]) -> list[Trial]:
    """From trials in order of merit: the leading system's default, the leader, and rivals."""
    trials = [trial for trial in trials if study.fits(trial)]
    if not trials:
        return []
    leader = trials[0]
    default = [t for t in trials if t.is_default and t.system == leader.system]
    rivals = [t for t in kinds_of(trials) if (leader.score or 0) - (t.score or 0) <= WITHIN_REACH]
    return list({t.id: t for t in [*default, *rivals, *trials[:LEADERS]]}.values())[:FINALISTS]


def rerun_seconds(trial: Trial, folds: int) -> float:
    """One fold. Its stages are cached, but for the views of images that only validated before."""
    steps = trial.steps[: rerun_steps(trial)]
    new_views = sum(step["views_seconds"] for step in steps) / folds**2
    return SAFETY * (sum(step["training_seconds"] for step in steps) + new_views)


def makespan(seconds: Sequence[float], workers: int) -> float:
    loads = [0.0] * workers
    for job in seconds:
        heapq.heapreplace(loads, loads[0] + job)
    return max(loads)


def rerun_of(study: Study, trial: Trial, fold: int) -> Rerun:
    member = member_of(trial, [fold])
    folder = rerun_folder(study.folder, member, fold)
    return Rerun(trial.config, trial.seed, folder, member["rerun_steps"], fold, member["flip"])


@dataclass
class Finals:
    study: Study
    folds: int
    """How many reruns a finalist needs."""
    workers: int
    budget: float
    planned: list[Trial] = field(default_factory=list)
    begun: bool = False
    """From then on the plan stands, and no trial starts."""

    def missing(self, trials: Sequence[Trial]) -> list[tuple[Trial, int]]:
        folds = range(1, self.folds + 1)
        return [(trial, fold) for trial in trials for fold in folds if fold not in trial.reruns]

    def seconds_for(self, trials: Sequence[Trial]) -> float:
        jobs = [rerun_seconds(trial, self.folds) for trial, _ in self.missing(trials)]
        return makespan(jobs, self.workers)

    def plan(self, seconds_left: float) -> None:
        if self.begun or not self.folds:
            return
        self.planned = []
        for trial in finalists(self.study, [t for t in self.study.ranking() if t.finished]):
            share = RERUNS_SHARE if self.planned else DEFAULTS_SHARE
            if self.seconds_for([*self.planned, trial]) <= min(seconds_left, share * self.budget):
                self.planned.append(trial)

    def is_due(self, seconds_left: float) -> bool:
        """Running trials stop only between steps, so that wait is allowed for."""
        if self.budget == math.inf or not self.missing(self.planned):
            return False
        running = (t for t in self.study.trials if t.state is State.RUNNING and t.steps)
        wait = max((trial.steps[-1]["seconds"] for trial in running), default=0) / 2
        return seconds_left <= self.seconds_for(self.planned) + wait
