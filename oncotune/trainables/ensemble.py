"""Saved models, averaged in float32: the path that both the test split and bundles take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oncotune.searchers.space import Config
from oncotune.trainables.cache import Scratchpad
from oncotune.trainables.hardware import full_precision
from oncotune.trainables.scoring.decision import Decision, resize
from oncotune.trainables.stages import Images, Inputs, chunked
from oncotune.trainables.system import Learner, System, Task


class Member(NamedTuple):
    system: System
    config: Config
    folders: Sequence[Path]
    """One for each of its models."""
    flip: bool


@dataclass
class Ensemble:
    """The mean over members, each being the mean of its models."""

    members: Sequence[Member]
    task: Task

    def __post_init__(self) -> None:
        with full_precision():
            self.chains = [member.system.stages(member.config) for member in self.members]
            self.learners = [[self._load(own, f) for f in own.folders] for own in self.members]

    def _load(self, member: Member, folder: Path) -> Learner:
        learner = member.system.learner(member.config, self.task, seed=0)
        learner.load(folder)
        return learner

    def predict(self, pixels: np.ndarray) -> np.ndarray:
        """Uncalibrated probabilities, or maps at the side of the pixels."""
        with full_precision():
            return np.concatenate([self._predict_chunk(chunk) for chunk in chunked(pixels)])

    def _predict_chunk(self, pixels: np.ndarray) -> np.ndarray:
        images, shared = Images(pixels, np.zeros(len(pixels))), Scratchpad()

        def by_member(number: int) -> np.ndarray:
            def predict(own: Images) -> np.ndarray:
                inputs = Inputs(own, self.chains[number], shared)
                return np.mean([learner.predict(inputs) for learner in self.learners[number]], 0)

            found = Decision(flip=self.members[number].flip).maps(predict, images)
            if self.task.name == "segment":
                return np.array([resize(maps, pixels.shape[1:3]) for maps in found])
            return found

        return np.mean([by_member(number) for number in range(len(self.members))], 0)
