"""Trains any system one step at a time, without Ray, and scores it."""

import hashlib
import math
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from oncotune.files import durably, flush, storing
from oncotune.searchers.space import Config
from oncotune.spool import joined
from oncotune.trainables.cache import StageCache
from oncotune.trainables.networks.pretrained import weights_file
from oncotune.trainables.scoring.verdicts import JUDGES, Verdict
from oncotune.trainables.stages import Images, Inputs
from oncotune.trainables.system import Learner, System, Task

SECONDS_BETWEEN_SAVES = 10
VALIDATION, OPTIMIZER = "validation.safetensors", "optimizer.safetensors"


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

    @property
    def pool(self) -> Images:
        """For reruns: the validation images as fold 0, and then the training images' folds."""
        first, rest = self.validation, self.train
        groups = [first.group_numbers, rest.group_numbers + first.group_numbers.max() + 1]
        arrays = [first.pixels, rest.pixels], [first.labels, rest.labels], groups
        pixels, labels, numbers = (joined(own, sum(map(len, own))) for own in arrays)
        return Images(pixels, labels, numbers, (len(first.pixels), *rest.sizes))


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


def save_arrays(arrays: Mapping[str, np.ndarray], file: Path) -> None:
    with storing(file, SafetensorError), durably(file) as draft:
        save_file({name: np.ascontiguousarray(own) for name, own in arrays.items()}, draft)


@contextmanager
def sealed(folder: Path, held_out: Mapping[str, np.ndarray]) -> Iterator[Path]:
    """Yields a draft for a model, which appears whole and on disk, with its held-out predictions.

    A worker that was cut off may save a step that its successor has saved too.
    """
    with storing(folder, SafetensorError):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="draft-", dir=folder.parent) as scratch:
            (draft := Path(scratch, "model")).mkdir()
            yield draft
            save_arrays(held_out, draft / VALIDATION)
            for path in (*draft.rglob("*"), draft):
                flush(path)
            shutil.rmtree(folder, ignore_errors=True)
            draft.replace(folder)
        for path in folder.parents[:3]:
            flush(path)


def model_files(folder: Path) -> list[Path]:
    """What predicting needs of a saved model."""
    return [f for f in folder.glob("*.safetensors") if f.name not in (VALIDATION, OPTIMIZER)]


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
        self.own_megabytes, self.views_met = 0.0, set[str]()
        self.steps, self.saved_at = self.learners[0].steps, time.monotonic()

    def step(self) -> dict[str, Any]:
        """Train and validate once. The report is `{"diverged": True}`, or a step's record."""
        problem, task, began = self.problem, self.problem.task, time.perf_counter()
        self.training_seconds = self.views_seconds = 0.0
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
            learner.adapt(lambda: verdict.metrics["log_loss"] or 0)
        overdue = time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES
        saved = score >= self.worth_saving or (overdue and not last)
        if saved:
            self._save(verdict)
        self.worth_saving = max(self.worth_saving, score)
        looks = 2 if verdict.decision.get("flip") else 1
        stages = {name: looks * seconds for name, seconds in self.stage_latency.items()}
        backbones = self._backbone_megabytes()
        return {
            "planned": self.steps,
            "score": score,
            "metrics": verdict.metrics,
            "decision": verdict.decision,
            "loss": loss,
            "saved": saved,
            "seconds": time.perf_counter() - began,
            "training_seconds": self.training_seconds,
            "views_seconds": self.views_seconds,
            "latency": looks * self.own_latency + sum(stages.values()),
            "megabytes": self.own_megabytes + sum(backbones.values()),
            "shared": {"latency": stages, "megabytes": backbones},
        }

    def _backbone_megabytes(self) -> dict[str, float]:
        backbones = self.problem.system.backbones_of(self.assignment.config)
        return {name: weights_file(name).stat().st_size / 1e6 for name in sorted(backbones)}

    def _folders(self) -> list[Path]:
        return fold_folders(self.assignment.folder / str(self.done), self.problem.task)

    def _train(self, number: int) -> float:
        images, folds = self.problem.train, self.problem.task.folds
        images = images.folds({*range(folds)} - {number}) if folds else images
        inputs, began = Inputs(images, self.chains, self.problem.cache), time.perf_counter()
        loss = self.learners[number].step(inputs, images.labels)
        self.training_seconds += time.perf_counter() - began - sum(inputs.waits)
        # A rerun will find the stages of these images cached, but not the views of others.
        views = {name for name in inputs.cost if name.startswith("view")} - self.views_met
        self.views_seconds += sum(inputs.cost[name] for name in views)
        self.views_met |= views
        return loss

    def _held_out(self, images: Images) -> list[tuple[Learner, Inputs]]:
        """Each learner, with the validation images that it never trains on."""
        parts = [images.folds([number]) for number in range(self.problem.task.folds)] or [images]
        inputs = [Inputs(part, self.chains, self.problem.cache) for part in parts]
        return list(zip(self.learners, inputs, strict=True))

    def _predict(self, images: Images) -> np.ndarray:
        pairs, began = self._held_out(images), time.perf_counter()
        probabilities = np.concatenate([learner.predict(inputs) for learner, inputs in pairs])
        own = time.perf_counter() - began - sum(sum(inputs.waits) for _, inputs in pairs)
        # A new image meets every fold's learner, and no cache.
        self.own_latency, self.stage_latency = len(pairs) * own / len(probabilities), {}
        first = pairs[0][1]
        for name, seconds in first.cost.items():
            chain = self.chains.get(name, (name,))
            key = hashlib.sha256(repr(chain).encode()).hexdigest()[:8]
            self.stage_latency[key] = getattr(chain[-1], "deployed_cost", 1) * seconds / len(first)
        require_finite(probabilities)
        return probabilities

    def _save(self, verdict: Verdict) -> None:
        shown = [own.explain(inputs) for own, inputs in self._held_out(self.problem.validation)]
        arrays = {name: np.concatenate([part[name] for part in shown]) for name in shown[0]}
        with sealed(self.assignment.folder / str(self.done), arrays | verdict.per_image) as draft:
            for learner, own in zip(
                self.learners, fold_folders(draft, self.problem.task), strict=True
            ):
                own.mkdir(exist_ok=True)
                learner.save(own)
        files = (file for own in self._folders() for file in model_files(own))
        self.own_megabytes = sum(file.stat().st_size for file in files) / 1e6
        self.saved_at = time.monotonic()
