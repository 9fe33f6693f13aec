"""scikit-learn's estimators as learners and as stages. skops stores them without running code."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import softmax
from skops import io

from oncotune.trainables.scoring.classes import mean_surprise
from oncotune.trainables.stages import Inputs, digest
from oncotune.trainables.system import Learner

FILE = "fitted.safetensors"
# Parts of fitted estimators that skops does not trust unasked. None runs code from the file.
TRUSTED = (
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
)


def to_bytes(estimator: Any) -> np.ndarray:
    return np.frombuffer(io.dumps(estimator), np.uint8)


def from_bytes(stored: np.ndarray, trusted: Collection[str] = ()) -> Any:
    return io.loads(stored.tobytes(), [*TRUSTED, *trusted])


def probabilities_of(estimator: Any, rows: np.ndarray) -> np.ndarray:
    """From an estimator that has only margins, such as an SVM, their softmax."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(rows)
    margins = estimator.decision_function(rows)
    return softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, 1)


def balanced_svm(config: Any) -> Any:
    """An RBF machine for each pair of classes."""
    from sklearn.svm import SVC

    return SVC(C=config["c"], class_weight="balanced")


@dataclass(frozen=True)
class Transform:
    """A fitted transformer."""

    stored: np.ndarray = field(repr=False, compare=False)
    content: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "content", digest(self.stored))

    @cached_property
    def transformer(self) -> Any:
        return from_bytes(self.stored)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self.transformer.transform(batch).astype(np.float32)


class FittedLearner(Learner):
    """Learns in one step, and keeps all that it learnt as arrays."""

    steps = 1
    fitted: dict[str, np.ndarray]

    def save(self, folder: Path) -> None:
        save_file({k: np.ascontiguousarray(v) for k, v in self.fitted.items()}, folder / FILE)

    def load(self, folder: Path) -> None:
        self.fitted = load_file(folder / FILE)


class EstimatorLearner(FittedLearner):
    """Fits a classifier to the named inputs, side by side."""

    def __init__(self, estimator: Any, *names: str) -> None:
        self.estimator, self.names = estimator, names
        # Whoever built the estimator has already chosen to run its classes.
        self.trusted = io.get_untrusted_types(data=io.dumps(estimator))

    def rows(self, inputs: Inputs) -> np.ndarray:
        return np.hstack([inputs[name] for name in self.names])

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> float:
        self.estimator.fit(rows, labels)
        return mean_surprise(probabilities_of(self.estimator, rows), labels)

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        return self.fit(self.rows(inputs), labels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        return probabilities_of(self.estimator, self.rows(inputs))

    def save(self, folder: Path) -> None:
        self.fitted = {"estimator": to_bytes(self.estimator)}
        # Failing here fails one trial at once. Failing on loading would lose the whole search.
        if odd := {*io.get_untrusted_types(data=self.fitted["estimator"].tobytes())}.difference(
            TRUSTED, self.trusted
        ):
            raise TypeError(f"The fitted estimator cannot be stored safely: it holds {odd}.")
        super().save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.estimator = from_bytes(self.fitted["estimator"], self.trusted)
