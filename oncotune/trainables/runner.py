"""Trains any system one step at a time, without Ray, and scores it."""

import math
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from oncotune.files import flush
from oncotune.searchers.space import Config
from oncotune.trainables.cache import StageCache
from oncotune.trainables.scoring.verdicts import JUDGES, Verdict
from oncotune.trainables.stages import Images, Inputs, Predict
from oncotune.trainables.system import Learner, System, Task

SECONDS_BETWEEN_SAVES = 10
VALIDATION = "validation.safetensors"


class DivergedError(ArithmeticError):
    pass


def require_finite(values: float | np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise DivergedError


@dataclass(frozen=True)
class Problem:
    """All that trials are given. The test split is not in it.

    With k-fold scoring, `train` and `validation` are the same images, laid out in folds.
    """

    system: System
    task: Task
    train: Images
    validation: Images
    cache: StageCache
    threads: int = 1


@dataclass(frozen=True)
class Assignment:
    config: Config
    seed: int
    folder: Path
    """Where this trial's weights go, in a subfolder for each saved step."""
    done: int = 0
    """The saved step to go on from."""
    worth_saving: float = -math.inf
    """A score below this cannot lead the study."""


def fold_folders(folder: Path, task: Task) -> list[Path]:
    return [folder / f"fold-{number}" for number in range(task.folds)] or [folder]


class Runner:
    """Holds one learner, or one for each fold."""

    def __init__(self, problem: Problem, assignment: Assignment) -> None:
        self.problem, self.assignment = problem, assignment
        self.done, self.worth_saving = assignment.done, assignment.worth_saving
        self.chains = problem.system.stages(assignment.config)
        self.learners: list[Learner] = []
        for number, saved in enumerate(self._folders()):
            seed = assignment.seed + number
            self.learners.append(problem.system.learner(assignment.config, problem.task, seed))
            if self.done:
                self.learners[-1].load(saved)
        self.steps, self.saved_at = self.learners[0].steps, time.monotonic()

    def step(self) -> dict[str, Any]:
        """Train and validate once. The report is `{"diverged": True}`, or a step's record."""
        problem, task, began = self.problem, self.problem.task, time.perf_counter()
        loss = fmean(map(self._train, range(len(self.learners))))
        self.done += 1
        try:
            require_finite(loss)
            last = self.done == self.steps
            verdict = JUDGES[task.name](self._predict, problem.validation, task.metric, last)
        except DivergedError:
            return {"diverged": True}
        score = verdict.metrics[task.metric]
        assert score is not None
        for learner in self.learners:
            learner.adapt(verdict.metrics)
        overdue = time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES
        saved = score >= self.worth_saving or (overdue and not last)
        if saved:
            self._save(verdict)
        self.worth_saving = max(self.worth_saving, score)
        return {
            "planned": self.steps,
            "score": score,
            "metrics": verdict.metrics,
            "decision": verdict.decision,
            "loss": loss,
            "saved": saved,
            "seconds": time.perf_counter() - began,
            "latency": self.latency * (2 if verdict.decision.get("flip") else 1),
        }

    def _folders(self) -> list[Path]:
        return fold_folders(self.assignment.folder / str(self.done), self.problem.task)

    def _train(self, number: int) -> float:
        images, folds = self.problem.train, self.problem.task.folds
        images = images.folds({*range(folds)} - {number}) if folds else images
        inputs = Inputs(images, self.chains, self.problem.cache)
        return self.learners[number].step(inputs, images.labels)

    def _held_out(self, images: Images) -> list[tuple[Learner, Inputs]]:
        """Each learner, with the validation images that it never trains on."""
        parts = [images.folds([number]) for number in range(self.problem.task.folds)] or [images]
        inputs = [Inputs(part, self.chains, self.problem.cache) for part in parts]
        return list(zip(self.learners, inputs, strict=True))

    def _predict(self, images: Images) -> np.ndarray:
        pairs, began = self._held_out(images), time.perf_counter()
        probabilities = np.concatenate([learner.predict(inputs) for learner, inputs in pairs])
        spared = sum(sum(inputs.cost.values()) - sum(inputs.waits) for _, inputs in pairs)
        # A new image meets every fold's learner, and no cache.
        self.latency = len(pairs) * (time.perf_counter() - began + spared) / len(probabilities)
        require_finite(probabilities)
        return probabilities

    def _save(self, verdict: Verdict) -> None:
        folder = self.assignment.folder / str(self.done)
        shutil.rmtree(folder, ignore_errors=True)
        for learner, own in zip(self.learners, self._folders(), strict=True):
            own.mkdir(parents=True)
            learner.save(own)
        shown = [own.explain(inputs) for own, inputs in self._held_out(self.problem.validation)]
        arrays = {name: np.concatenate([part[name] for part in shown]) for name in shown[0]}
        arrays |= verdict.per_image
        save_file({k: np.ascontiguousarray(v) for k, v in arrays.items()}, folder / VALIDATION)
        for path in (*folder.rglob("*"), folder, folder.parent, folder.parent.parent):
            flush(path)
        self.saved_at = time.monotonic()


def predictor(system: System, config: Config, task: Task, weights: Path) -> Predict:
    """A saved model, for new images, which stay out of the cache. Folds' models are averaged."""
    learners, chains = [], system.stages(config)
    for folder in fold_folders(weights, task):
        learners.append(system.learner(config, task, seed=0))
        learners[-1].load(folder)

    def predict(images: Images) -> np.ndarray:
        inputs = Inputs(images, chains, StageCache())
        return np.mean([learner.predict(inputs) for learner in learners], 0)

    return predict
