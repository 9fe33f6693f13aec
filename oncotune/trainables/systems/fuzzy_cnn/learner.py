"""Fits the reduction once, and then trains a classifier on the features that it keeps."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from oncotune.searchers.space import Config
from oncotune.trainables.knobs import chosen
from oncotune.trainables.learners.classes import ClassLearner
from oncotune.trainables.learners.estimators import Transform, to_bytes
from oncotune.trainables.learners.extreme import ExtremeLearner
from oncotune.trainables.networks.compute import seeded
from oncotune.trainables.networks.vectors import Recurrent, fuzzy_cnn
from oncotune.trainables.stages import Inputs
from oncotune.trainables.system import Learner, Task
from oncotune.trainables.systems.fuzzy_cnn.reduction import fit_reduction

FILE = "reduction.safetensors"


def make_classifier(config: Config, features: int, classes: int, seed: int) -> Learner:
    kind = config["classifier"]
    if kind in ("elm", "kelm"):
        return ExtremeLearner(kind == "kelm", config["c"], classes, seed)
    with seeded(seed):
        network = Recurrent(classes) if kind == "gru" else fuzzy_cnn(features, classes, config)
    return ClassLearner(network, config, seed)


class SelectingLearner(Learner):
    classifier: Learner

    def __init__(self, config: Config, task: Task, seed: int) -> None:
        self.config, self.task, self.seed = config, task, seed
        self.steps = config.get("epochs", 1)
        self.reduction: Transform | None = None

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        if not self.reduction:
            settings = chosen(self.config, "components", "selection", "generations")
            rows, groups, seed = inputs["features"], inputs.images.group_numbers, self.task.seed
            stored = inputs.fitted(
                (inputs.chains["features"], settings, seed),
                lambda: to_bytes(fit_reduction(rows, labels, groups, settings, seed)),
            )
            self._start(stored)
        return self.classifier.step(self._reduced(inputs), labels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.classifier.predict(self._reduced(inputs))

    def trace(self, inputs: Inputs) -> Any:
        return self.classifier.trace(self._reduced(inputs))

    def save(self, folder: Path) -> None:
        assert self.reduction
        save_file({"reduction": self.reduction.stored}, folder / FILE)
        self.classifier.save(folder)

    def load(self, folder: Path) -> None:
        self._start(load_file(folder / FILE)["reduction"])
        self.classifier.load(folder)

    def _start(self, stored: np.ndarray) -> None:
        self.reduction = Transform(stored)
        features = len(self.reduction.transformer[-1].get_feature_names_out())
        self.classifier = make_classifier(self.config, features, len(self.task.classes), self.seed)

    def _reduced(self, inputs: Inputs) -> Inputs:
        assert self.reduction
        return inputs.with_chains(plain=(*inputs.chains["features"], self.reduction))
