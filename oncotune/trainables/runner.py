"""Trains any system one step at a time, without Ray, and scores it."""

import math
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oncotune.files import flush
from oncotune.searchers.space import Config
from oncotune.trainables.cache import StageCache
from oncotune.trainables.metrics import classification_metrics
from oncotune.trainables.stages import Images, Inputs
from oncotune.trainables.system import System, Task

SECONDS_BETWEEN_SAVES = 10


@dataclass(frozen=True)
class Problem:
    """All that trials are given. The test split is not in it."""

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


class Runner:
    def __init__(self, problem: Problem, assignment: Assignment) -> None:
        self.problem, self.assignment = problem, assignment
        self.done, self.worth_saving = assignment.done, assignment.worth_saving
        self.chains = problem.system.stages(assignment.config)
        self.learner = problem.system.learner(assignment.config, problem.task, assignment.seed)
        if self.done:
            self.learner.load(assignment.folder / str(self.done))
        self.saved_at = time.monotonic()

    def step(self) -> dict[str, Any]:
        """Train and validate once. The report is `{"diverged": True}`, or a step's record."""
        problem, began = self.problem, time.perf_counter()
        train = Inputs(problem.train, self.chains, problem.cache)
        loss = self.learner.step(train, problem.train.labels)
        if not math.isfinite(loss):
            return {"diverged": True}
        validation = Inputs(problem.validation, self.chains, problem.cache)
        trained = time.perf_counter()
        probabilities = self.learner.predict(validation)
        uncached = time.perf_counter() - trained - validation.waited + sum(validation.cost.values())
        if not np.isfinite(probabilities).all():
            return {"diverged": True}
        self.done += 1
        metrics = classification_metrics(problem.validation.labels, probabilities)
        score = metrics[problem.task.metric]
        overdue = time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES
        saved = score >= self.worth_saving or (overdue and self.done < self.learner.steps)
        if saved:
            self._save()
        self.worth_saving = max(self.worth_saving, score)
        return {
            "planned": self.learner.steps,
            "score": score,
            "metrics": metrics,
            "loss": loss,
            "saved": saved,
            "seconds": time.perf_counter() - began,
            "latency": uncached / len(validation),
        }

    def _save(self) -> None:
        folder = self.assignment.folder / str(self.done)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self.learner.save(folder)
        for path in (*folder.iterdir(), folder, folder.parent, folder.parent.parent):
            flush(path)
        self.saved_at = time.monotonic()


def predict(
    system: System, config: Config, task: Task, weights: Path, images: Images
) -> np.ndarray:
    """A saved model's probabilities for new images, which stay out of the cache."""
    learner = system.learner(config, task, seed=0)
    learner.load(weights)
    return learner.predict(Inputs(images, system.stages(config), StageCache()))
