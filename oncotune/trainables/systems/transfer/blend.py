"""A tuned network and a frozen head, averaged. They err differently, so the pair beats either."""

from pathlib import Path
from typing import Any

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

    def mix(self, by_head: Any, by_tuned: Any) -> Any:
        return self.head_share * by_head + (1 - self.head_share) * by_tuned

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.mix(self.head.predict(inputs), self.tuned.predict(inputs))

    def trace(self, inputs: Inputs) -> Any:
        return self.mix(self.head.trace(inputs), self.tuned.trace(inputs))

    def save(self, folder: Path) -> None:
        self.tuned.save(folder)
        self.head.save(folder)

    def load(self, folder: Path) -> None:
        self.tuned.load(folder)
        self.head.load(folder)
