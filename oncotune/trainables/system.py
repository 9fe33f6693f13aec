"""The seam between a search and any way of training a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from oncotune.searchers.space import Config, Space
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.stages import Chain, Inputs


@dataclass(frozen=True)
class Task:
    classes: tuple[str, ...]
    images: int
    metric: str = "auc"


class Learner(Protocol):
    """A model in training. Steps are epochs, generations, or a single fit."""

    steps: int

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        """Train for one more step, and return the training loss."""

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Probabilities, shaped (images, classes)."""

    def save(self, folder: Path) -> None:
        """Write what `load` needs in order to predict and to go on training, in inert formats."""

    def load(self, folder: Path) -> None: ...


class System(ABC):
    """A way to train, with its search space. Heavy libraries are imported only when training."""

    types: ClassVar[Mapping[str, Any]] = {}
    """For each parameter, the pydantic type that a user's values must have."""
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

    def fetch(self, space: Space) -> list[str]:
        """Download the pretrained weights that the space can ask for, and name them."""
        return []

    def resolution(self, space: Space) -> int:
        """The side, in pixels, to which images are decoded."""
        return 224

    def warm_up(self, threads: int) -> None:  # noqa: B027
        """Import what training needs, and limit its threads."""
