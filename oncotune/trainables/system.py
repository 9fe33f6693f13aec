"""The seam between a search and any way of training a model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from oncotune.data.settings import TaskName
from oncotune.searchers.space import Choice, Config, Space
from oncotune.trainables.hardware import Hardware, collection_paused
from oncotune.trainables.parameters import BACKBONE_PARAMETERS, extremes, within
from oncotune.trainables.stages import Chain, Inputs

CORES_PER_GPU = 300
# The folds of the training split. With the validation split, a finalist is scored on four.
RERUNS = 3
# Starting and closing, on reference cores.
OVERHEAD_SECONDS = 16
# A search without a time limit is planned for this, whatever the cores' speed, so that it repeats.
UNTIMED_SECONDS = 1200


@dataclass(frozen=True)
class Task:
    classes: tuple[str, ...]
    images: int
    metric: str = "auc"
    name: TaskName = "classify"
    folds: int = 0
    """With none, trials are scored on the validation split."""
    seed: int = 0
    """The study's, for fitted steps that trials share."""


def seconds_per_image(task: Task, hardware: Hardware, seconds: float) -> float:
    """A search's budget, as the time of one reference core for each image."""
    cores = hardware.gpus * CORES_PER_GPU or hardware.cores
    images = task.images * (task.folds or 1)
    if seconds == math.inf:
        return UNTIMED_SECONDS * cores / images
    usable = seconds - OVERHEAD_SECONDS / math.sqrt(hardware.speed)
    return usable * cores * (1 if hardware.gpus else hardware.speed) / images


class NotNeuralError(TypeError):
    """Part of the model cannot be written as a graph."""


class Learner(ABC):
    """A model in training. Steps are epochs, generations, or a single fit."""

    steps: int

    @abstractmethod
    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        """Train for one more step, and return the training loss."""

    @abstractmethod
    def predict(self, inputs: Inputs) -> np.ndarray:
        """Probabilities, shaped (images, classes), or (images, classes, side, side) for masks."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what `load` needs in order to predict and to go on training, in inert formats."""

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    def adapt(self, validation_loss: Callable[[], float]) -> None:
        """Take note of how a step did on held-out images."""
        return

    def trace(self, inputs: Inputs) -> Any:
        """What `predict` gives, from inputs that are tensors and by operations on them alone."""
        raise NotNeuralError

    def explain(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """Maps of where the model looked, with a row for each image."""
        return {}


class System(ABC):
    """A way to train, with its search space. Heavy libraries are imported only when training."""

    summary: str = ""
    task: ClassVar[TaskName] = "classify"
    heavy_module: ClassVar[str | None] = None
    """The module whose import brings torch and whatever else training needs."""
    regime_prices: ClassVar[Mapping[str, float]] = {}
    """For each value of a `regime` parameter, how much a trial counts against its turn."""

    @abstractmethod
    def space(self, task: Task, hardware: Hardware, seconds: float) -> Space:
        """The parameters worth searching in that time, each with its default."""

    @abstractmethod
    def stages(self, config: Config) -> Mapping[str, Chain]:
        """The learner's inputs by name. Each is computed when first read, and then cached."""

    @abstractmethod
    def learner(self, config: Config, task: Task, seed: int) -> Learner: ...

    def opening(self, space: Space) -> list[Config]:
        """The configurations to try before the searcher's, in order. The default is among them."""
        return [space.default]

    def types(self, task: Task) -> Mapping[str, Any]:
        """For each parameter, the pydantic type that a user's values must have."""
        return {}

    def backbones(self, space: Space) -> set[str]:
        """The pretrained networks that the space can ask for."""
        named = (name for name in BACKBONE_PARAMETERS if name in space.parameters)
        return {one for name in named for value in extremes(space, name) for one in within(value)}

    def backbones_of(self, config: Config) -> set[str]:
        return self.backbones(Space({name: Choice([value]) for name, value in config.items()}))

    def resolution(self, space: Space) -> int:
        """The side, in pixels, to which images are decoded."""
        return max(extremes(space, "size")) if "size" in space.parameters else 224

    def warm_up(self, threads: int) -> None:
        """Import what training needs, and limit its threads."""
        if self.heavy_module:
            with collection_paused():
                import_module(self.heavy_module)
            import_module("oncotune.trainables.networks.compute").use_threads(threads)
