"""Decides what trains next and what stops, from the journal alone. It knows nothing of Ray."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from oncotune.platform.allocation import rank_regimes, rank_systems
from oncotune.platform.finals import Finals, rerun_of
from oncotune.platform.history import observe
from oncotune.platform.members import cost_of
from oncotune.platform.placement import Placement
from oncotune.platform.planning import Plan
from oncotune.platform.pruning import should_prune
from oncotune.platform.recorder import LEADERS, Recorder
from oncotune.platform.settings import Settings
from oncotune.platform.trial import State, Trial, champions_of
from oncotune.searchers.proposer import Observation, Proposer, tried, used_up
from oncotune.searchers.space import Choice, Config, Space, identity
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.rerun import Rerun
from oncotune.trainables.runner import Assignment

FAILURES_BEFORE_GIVING_UP = 8
# Stopping Ray, loading the winner and leaving Python.
CLOSING_SECONDS = 1.5
# The share of the budget by which a search may overrun if a slower model takes the lead late.
OVERRUN = 0.08
# A step hangs once it has run for this long and a little more for each image, and has also taken
# this many times as long as any other.
HANG_SECONDS, HANG_SECONDS_PER_IMAGE, HANG_FACTOR = 1800, 2, 50


@dataclass
class Conductor:
    recorder: Recorder
    settings: Settings
    hardware: Hardware
    plans: Mapping[str, Plan]
    proposers: Mapping[str, Proposer]
    test_images: int
    reruns: int
    """The folds on which each finalist is trained again."""
    comparing_seconds: float = 0
    testing_speed: float = 1
    """How many times faster than a worker the driver scores the test split."""
    images: int = 0

    def __post_init__(self) -> None:
        self.study, self.trials = self.recorder.study, self.recorder.study.trials
        self.history = [observe(self.study, trial) for trial in self.trials]
        self.space_used_up = self._all_used_up()
        self.budget = self.settings.seconds or math.inf
        self.finals = Finals(self.study, self.reruns, self.hardware.workers, self.budget)
        self.placement = Placement(self.hardware.workers, self.hardware.gpus)
        self.closing_seconds, self.longest_step = CLOSING_SECONDS, 0.0
        self._plan_closing()

    @property
    def seconds_left(self) -> float:
        """For training."""
        return self.budget - self.recorder.seconds - self.closing_seconds

    def is_over(self) -> bool:
        finished = sum(trial.finished for trial in self.trials)
        if finished >= FAILURES_BEFORE_GIVING_UP and not any(t.sound for t in self.trials):
            return True
        self.finals.begun |= (
            finished >= (self.settings.trials or math.inf)
            or (self.space_used_up and finished == len(self.trials))
            or self.finals.is_due(self.seconds_left)
        )
        busy = self.finals.missing(self.finals.planned) or any(map(self._must_finish, self.trials))
        return self.seconds_left <= 0 or (self.finals.begun and not busy)

    def next_job(self) -> tuple[Trial, Assignment | Rerun] | None:
        """None if there is no worker, budget or configuration for one."""
        if not self.placement.has_room or self.is_over():
            return None
        if not self.finals.begun:
            return self._next_trial()
        for trial, fold in self.finals.missing(self.finals.planned):
            if (trial.id, fold) not in self.placement.running:
                self.placement.start(trial, fold)
                return trial, rerun_of(self.study, trial, fold)
        return None

    def step_seconds(self, job: Assignment | Rerun) -> float:
        """When a job's step counts as hanging. A rerun is one step of many epochs."""
        least = HANG_SECONDS + HANG_SECONDS_PER_IMAGE * self.images
        limit = self.settings.step_time or max(least, HANG_FACTOR * self.longest_step)
        return limit * (job.steps if isinstance(job, Rerun) else 1)

    def report_rerun(self, trial: Trial, fold: int, report: dict[str, Any]) -> None:
        if not self.placement.retries(trial, fold, report):
            self.recorder.record("rerun", trial=trial.id, fold=fold, **{"error": None} | report)
        del self.placement.running[trial.id, fold]

    @staticmethod
    def _must_finish(trial: Trial) -> bool:
        return trial.is_default and trial.state is State.RUNNING

    def _next_trial(self) -> tuple[Trial, Assignment | Rerun] | None:
        states = [trial.state for trial in self.trials]
        counted = len(states) - states.count(State.INTERRUPTED)
        if counted >= (self.settings.trials or math.inf):
            return None
        if State.INTERRUPTED in states:
            trial = self.trials[states.index(State.INTERRUPTED)]
            if trial.planned == len(trial.steps):  # Only the record of its end was lost.
                self.end(trial, State.COMPLETED)
                return self.next_job()
            self.recorder.record("trial_resumed", trial=trial.id, step=trial.last_saved)
        elif proposal := self._next_config():
            name, config = proposal
            rng = np.random.default_rng([self.settings.seed, len(self.trials)])
            self.recorder.record(
                "trial_started",
                trial=len(self.trials),
                system=name,
                config=config,
                seed=int(rng.integers(2**31)),
                default=config == self.plans[name].space.default,
            )
            trial = self.trials[-1]
            self.history.append(observe(self.study, trial))
            self.space_used_up = self._all_used_up()
        else:
            return None
        self.placement.start(trial)
        return trial, self._assign(trial)

    def report(self, trial: Trial, report: dict[str, Any]) -> None:
        """Record a step, and end the trial if it should not take another."""
        self.longest_step = max(self.longest_step, report.get("seconds", 0))
        if self.placement.retries(trial, 0, report):
            self.end(trial, State.INTERRUPTED, report["error"])
        elif "error" in report:
            self.end(trial, State.FAILED, report["error"])
        elif "diverged" in report:
            self.end(trial, State.DIVERGED, "The loss or the predictions were not finite.")
        else:
            self.recorder.record("step", trial=trial.id, step=len(trial.steps) + 1, **report)
            if len(trial.steps) == trial.planned:
                self.end(trial, State.COMPLETED)
            elif self.settings.pruning and should_prune(trial, self.trials):
                self.end(trial, State.PRUNED)
            elif self.finals.begun and not self._must_finish(trial):
                self.end(trial, State.INTERRUPTED)
            elif report["saved"]:
                self.recorder.drop_spare_weights()
        self._plan_closing()

    def end(self, trial: Trial, state: State, error: str | None = None) -> None:
        self.placement.running.pop((trial.id, 0), None)
        self.recorder.record("trial_ended", trial=trial.id, state=state, error=error)
        self.history[trial.id] = observe(self.study, trial)
        self.recorder.drop_spare_weights()

    def _testing_seconds(self, parts: list[tuple[dict[str, Any], int]]) -> float:
        predicting = cost_of(parts, "latency") * self.test_images / self.testing_speed
        return predicting + self.comparing_seconds / max(self.testing_speed, 1)

    def _plan_closing(self) -> None:
        """Leave time to test the leader, and nearly enough for an ensemble of all the finalists."""
        self.finals.workers = self.placement.at_once
        self.finals.begun |= self.finals.is_due(self.seconds_left)
        self.finals.plan(self.seconds_left)
        planned, ranking = self.finals.planned, self.study.ranking()
        self.recorder.finalists = {trial.id for trial in planned}
        rivals = {trial.id: trial for trial in [*ranking[:1], *(planned or ranking[:LEADERS])]}
        parts = [(trial.best_step, self.reruns * (trial in planned)) for trial in rivals.values()]
        slack = OVERRUN * (self.settings.seconds or 0)
        model = max(self._testing_seconds(parts[:1]), self._testing_seconds(parts) - slack)
        champions = champions_of(ranking) if len(self.plans) > 1 else []
        others = sum(self._testing_seconds([(trial.best_step, 0)]) for trial in champions)
        self.closing_seconds = CLOSING_SECONDS + self.comparing_seconds + model + others

    def _history(self, name: str) -> list[Observation]:
        pairs = zip(self.trials, self.history, strict=True)
        return [observation for trial, observation in pairs if trial.system == name]

    def _all_used_up(self) -> bool:
        return all(used_up(plan.space, self._history(name)) for name, plan in self.plans.items())

    def _next_config(self) -> tuple[str, Config] | None:
        """With several systems every default goes first, and then the most deserving system."""
        due = [
            (name, plan.space.default)
            for name, plan in self.plans.items()
            if identity(plan.space.default) not in tried(self._history(name))
        ]
        room = (self.settings.trials or math.inf) - len(self.trials)
        if due and (len(self.plans) > 1 or room == 1):
            return due[0]
        for name in rank_systems(list(self.plans), self.trials, timed=bool(self.settings.seconds)):
            if (config := self._propose(name)) is not None:
                return name, config
        return None

    def _propose(self, name: str) -> Config | None:
        history = self._history(name)
        seen = tried(history)
        if planned := [
            config for config in self.plans[name].opening if identity(config) not in seen
        ]:
            return planned[0]
        for space in self._regimes(name):
            if not used_up(space, history):
                config = self.proposers[name](space, history)
                if config is not None:
                    return config
        return None

    def _regimes(self, name: str) -> list[Space]:
        plan, own = self.plans[name], [trial for trial in self.trials if trial.system == name]
        regime = plan.space.parameters.get("regime")
        if not isinstance(regime, Choice):
            return [plan.space]
        prices = {value: plan.system.regime_prices.get(value, 1.0) for value in regime.choices}
        return [plan.space.pin(regime=value) for value in rank_regimes(prices, own)]

    def _assign(self, trial: Trial) -> Assignment:
        return Assignment(
            config=trial.config,
            seed=trial.seed,
            folder=self.recorder.study.weights(trial),
            done=len(trial.steps),
            worth_saving=max([self.recorder.bar(trial), *trial.curve]),
        )
