"""A tuned network and a frozen head, averaged. They err differently, so the pair beats either."""

from pathlib import Path

import numpy as np

from oncotune.trainables.stages import Inputs
from oncotune.trainables.system import Learner
from oncotune.trainables.systems.transfer.frozen_head import FrozenHead


class Blend(Learner):
    def __init__(self, tuned: Learner, head: FrozenHead, head_share: float) -> None:
        self.tuned, self.head, self.head_share = tuned, head, head_share
        self.steps = tuned.steps

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        if not self.head.fitted:
            self.head.step(inputs, labels)
        return self.tuned.step(inputs, labels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        share = self.head_share
        return share * self.head.predict(inputs) + (1 - share) * self.tuned.predict(inputs)

    def save(self, folder: Path) -> None:
        self.tuned.save(folder)
        self.head.save(folder)

    def load(self, folder: Path) -> None:
        self.tuned.load(folder)
        self.head.load(folder)
