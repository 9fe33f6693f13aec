"""Trains any system one step at a time, without Ray, and scores it."""

import math
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from oncotune.files import flush
from oncotune.searchers.space import Config
from oncotune.trainables.cache import StageCache
from oncotune.trainables.scoring.verdicts import JUDGES, Verdict
from oncotune.trainables.stages import Images, Inputs, Predict
from oncotune.trainables.system import System, Task

SECONDS_BETWEEN_SAVES = 10
VALIDATION = "validation.safetensors"


class DivergedError(ArithmeticError):
    pass


def require_finite(values: float | np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise DivergedError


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
        problem, task, began = self.problem, self.problem.task, time.perf_counter()
        train = Inputs(problem.train, self.chains, problem.cache)
        loss = self.learner.step(train, problem.train.labels)
        self.done += 1
        try:
            require_finite(loss)
            last = self.done == self.learner.steps
            verdict = JUDGES[task.name](self._predict, problem.validation, task.metric, last)
        except DivergedError:
            return {"diverged": True}
        score = verdict.metrics[task.metric]
        assert score is not None
        overdue = time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES
        saved = score >= self.worth_saving or (overdue and self.done < self.learner.steps)
        if saved:
            self._save(verdict)
        self.worth_saving = max(self.worth_saving, score)
        return {
            "planned": self.learner.steps,
            "score": score,
            "metrics": verdict.metrics,
            "decision": verdict.decision,
            "loss": loss,
            "saved": saved,
            "seconds": time.perf_counter() - began,
            "latency": self.latency * (2 if verdict.decision.get("flip") else 1),
        }

    def _predict(self, images: Images) -> np.ndarray:
        inputs, began = Inputs(images, self.chains, self.problem.cache), time.perf_counter()
        probabilities = self.learner.predict(inputs)
        uncached = time.perf_counter() - began - inputs.waited + sum(inputs.cost.values())
        self.latency = uncached / len(inputs)
        require_finite(probabilities)
        return probabilities

    def _save(self, verdict: Verdict) -> None:
        folder = self.assignment.folder / str(self.done)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self.learner.save(folder)
        save_file(
            {k: np.ascontiguousarray(v) for k, v in verdict.per_image.items()}, folder / VALIDATION
        )
        for path in (*folder.iterdir(), folder, folder.parent, folder.parent.parent):
            flush(path)
        self.saved_at = time.monotonic()


def predictor(system: System, config: Config, task: Task, weights: Path) -> Predict:
    """A saved model, for new images, which stay out of the cache."""
    learner = system.learner(config, task, seed=0)
    learner.load(weights)
    return lambda images: learner.predict(Inputs(images, system.stages(config), StageCache()))
