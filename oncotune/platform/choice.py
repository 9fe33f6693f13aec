"""Chooses the final model, and its decision rule, from held-out predictions alone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from oncotune.data.regions import shrunk
from oncotune.platform.finals import finalists
from oncotune.platform.journal import Record
from oncotune.platform.members import (
    LUCK,
    cost_of,
    member_of,
    rerun_folder,
    step_folder,
    within_limits,
)
from oncotune.platform.settings import Settings
from oncotune.platform.study import Study
from oncotune.platform.trial import Trial
from oncotune.trainables.runner import VALIDATION, Problem
from oncotune.trainables.scoring import Metrics
from oncotune.trainables.scoring.calibration import choose_rule
from oncotune.trainables.scoring.classes import classification_metrics
from oncotune.trainables.scoring.decision import choose_decision
from oncotune.trainables.scoring.masks import mask_metrics, measure, stack
from oncotune.trainables.scoring.verdicts import PREVIEW, kept_predictions
from oncotune.trainables.systems.own.system import OwnNetwork


@dataclass
class Panel:
    """Scores sets of trials on the images that each of their models held out."""

    study: Study
    settings: Settings
    problem: Problem
    out_of_fold: bool
    """Whether the trials' reruns count, or only the validation split."""

    def __post_init__(self) -> None:
        parts = [self.problem.validation, *[self.problem.train] * self.out_of_fold]
        labels = np.concatenate([own.labels for own in parts])
        self.segments = self.settings.task == "segment"
        self.truth = (
            np.stack([shrunk(own, PREVIEW[0]) for own in labels]) if self.segments else labels
        )
        self.held_out = cache(self._read)

    def _read(self, number: int) -> np.ndarray:
        trial, study = self.study.trials[number], self.study.folder
        member, folds = member_of(trial), sorted(trial.reruns) if self.out_of_fold else []
        folders = [step_folder(study, member), *(rerun_folder(study, member, f) for f in folds)]
        return np.concatenate(
            [kept_predictions(load_file(self.study.fetch(own / VALIDATION))) for own in folders]
        )

    def mean(self, trials: Sequence[Trial]) -> np.ndarray:
        return np.mean([self.held_out(trial.id) for trial in trials], 0)

    def merit(self, trials: Sequence[Trial]) -> tuple[float, float]:
        if self.segments:
            return choose_decision(self.mean(trials), self.truth, self.settings.metric)[0], 0
        scores = classification_metrics(self.truth, self.mean(trials))
        return scores[self.settings.metric] or 0, -(scores["log_loss"] or 0)

    def decide(self, trials: Sequence[Trial]) -> tuple[Record, Metrics]:
        """The rule, and the held-out scores under it."""
        raw, wanted, metric = self.mean(trials), self.settings.model, self.settings.metric
        if self.segments:
            _, decision = choose_decision(raw, self.truth, metric)
            pairs = zip(self.truth, raw, strict=True)
            measures = [measure(t, *decision.apply(maps, t.shape), False) for t, maps in pairs]
            return asdict(decision), mask_metrics(stack(measures))
        positive = wanted.positive_number(self.problem.task.classes)
        rule = choose_rule(
            raw, self.truth, metric, positive, wanted.sensitivity, wanted.specificity
        )
        calibrated = rule.calibrate(raw)
        scores = classification_metrics(self.truth, calibrated, rule.classify(calibrated), positive)
        return asdict(rule), scores


def is_rerun(trial: Trial, problem: Problem) -> bool:
    sound = [fold for fold, record in trial.reruns.items() if not record["error"]]
    return not problem.task.folds and len(sound) == len(problem.train.sizes)


def describe(panel: Panel, trials: Sequence[Trial], with_reruns: Sequence[Trial]) -> Record:
    """The `chosen` record of the model that these trials make."""
    members = [member_of(t, sorted(t.reruns) if t in with_reruns else ()) for t in trials]
    parts = [(t.best_step, len(own["reruns"])) for t, own in zip(trials, members, strict=True)]
    decision, metrics = panel.decide(trials)
    return {
        "members": members,
        "decision": decision,
        "held_out": metrics,
        "held_out_images": len(panel.truth),
        "out_of_fold": panel.out_of_fold or bool(panel.problem.task.folds),
        "latency_ms": 1000 * cost_of(parts, "latency"),
        "megabytes": cost_of(parts, "megabytes"),
    }


def choose_model(study: Study, settings: Settings, problem: Problem) -> Record:
    """Starts from the best finalist, and adds each other one that raises the held-out score."""
    ranking = [trial for trial in study.ranking() if study.fits(trial)]
    saved = study.saved_steps()
    rerun = [t for t in ranking if is_rerun(t, problem) and t.id in saved]
    # A trial with a clear lead is not dropped for want of time to rerun it.
    out_of_fold = bool(rerun) and (ranking[0].score or 0) - (rerun[0].score or 0) <= LUCK
    panel = Panel(study, settings, problem, out_of_fold)
    candidates = rerun if out_of_fold else finalists(study, ranking)
    merits = {trial.id: panel.merit([trial]) for trial in candidates}
    first, *others = sorted(candidates, key=lambda trial: merits[trial.id], reverse=True)

    def allowed(trials: Sequence[Trial]) -> bool:
        # A user's network is stored only as a graph, which cannot hold every other kind of model.
        systems = {trial.system: settings.system[trial.system] for trial in trials}
        mixed = len(systems) > 1 and OwnNetwork in map(type, systems.values())
        parts = [(trial.best_step, len(trial.reruns) * (trial in rerun)) for trial in trials]
        return settings.model.ensemble and not mixed and within_limits(parts, study.limits)

    team, best = [first], merits[first.id][0]
    for trial in others:
        if allowed([*team, trial]) and (score := panel.merit([*team, trial])[0]) > best:
            team, best = [*team, trial], score
    standings = [{"trial": t.id, "score": merits[t.id][0]} for t in (first, *others)]
    return describe(panel, team, rerun if allowed(team) else []) | {"finalists": standings}
