"""Trains the LSTM by cross-entropy, and then any other head on its last states."""

from pathlib import Path

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.batches import to_tensor
from oncotune.trainables.learners.classes import ClassLearner
from oncotune.trainables.learners.estimators import EstimatorLearner, balanced_svm, probabilities_of
from oncotune.trainables.networks.compute import seeded
from oncotune.trainables.networks.sequences import LSTMHead
from oncotune.trainables.networks.trunk import pristine_trunk
from oncotune.trainables.stages import Inputs, chunked
from oncotune.trainables.system import NotNeuralError

TREES = 200


class SequenceLearner(ClassLearner):
    network: LSTMHead

    def __init__(self, config: Config, classes: int, seed: int) -> None:
        width = pristine_trunk(config["backbone"], config["size"]).width
        with seeded(seed):
            network = LSTMHead(width, config["units"], classes, config["dropout"])
        super().__init__(network, config, seed, config["views"])
        self.head = None
        if config["head"] == "svm":
            self.head = EstimatorLearner(balanced_svm(config))
        if config["head"] == "forest":
            forest = RandomForestClassifier(TREES, class_weight="balanced", random_state=seed)
            self.head = EstimatorLearner(forest)

    @torch.inference_mode()
    def states(self, inputs: Inputs) -> np.ndarray:
        states = [self.network.state(to_tensor(rows)) for rows in chunked(inputs["plain"])]
        return torch.cat(states).cpu().numpy()

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        loss = super().step(inputs, labels)
        if self.head and np.isfinite(loss):
            self.head.fit(self.states(inputs), labels)
        return loss

    def predict(self, inputs: Inputs) -> np.ndarray:
        if self.head:
            return probabilities_of(self.head.estimator, self.states(inputs))
        return super().predict(inputs)

    def trace(self, inputs: Inputs) -> torch.Tensor:
        if self.head:
            raise NotNeuralError
        return super().trace(inputs)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.head:
            self.head.save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        if self.head:
            self.head.load(folder)
