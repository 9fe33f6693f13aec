"""Extreme learning machines: ridge regression onto one-hot labels, from a fixed hidden layer."""

import numpy as np
from scipy.special import expit, softmax
from sklearn.metrics.pairwise import rbf_kernel

from oncotune.trainables.learners.estimators import FittedLearner
from oncotune.trainables.scoring.classes import mean_surprise
from oncotune.trainables.stages import Inputs

UNITS = 500
# A kernel's memory grows with the square of its rows, so larger sets are sampled.
MOST_KERNEL_ROWS = 4000
# Outputs lie near 0 or 1, which a plain softmax would leave almost even.
SHARPNESS = 4


def sample_rows(count: int, most: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


class ExtremeLearner(FittedLearner):
    """ELM, or with `kernel` KELM. `c` is the inverse of the ridge penalty."""

    def __init__(self, kernel: bool, c: float, classes: int, seed: int) -> None:
        self.kernel, self.c, self.classes, self.seed = kernel, c, classes, seed

    def hidden(self, rows: np.ndarray) -> np.ndarray:
        layer = self.fitted["layer"]
        return rbf_kernel(rows, layer) if self.kernel else expit(rows @ layer[1:] + layer[0])

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        X, Y = inputs["plain"].astype(float), np.eye(self.classes)[labels]
        if self.kernel:
            kept = sample_rows(len(X), MOST_KERNEL_ROWS, self.seed)
            self.fitted = {"layer": X[kept]}
            gram, targets = self.hidden(X[kept]), Y[kept]
        else:
            weights = np.random.default_rng(self.seed).uniform(-1, 1, (1 + X.shape[1], UNITS))
            self.fitted = {"layer": weights}
            H = self.hidden(X)
            gram, targets = H.T @ H, H.T @ Y
        self.fitted["output"] = np.linalg.solve(gram + np.eye(len(gram)) / self.c, targets)
        return mean_surprise(self.predict(inputs), labels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        return softmax(SHARPNESS * self.hidden(inputs["plain"]) @ self.fitted["output"], 1)
