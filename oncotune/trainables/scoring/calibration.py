"""The rule that turns an ensemble's outputs into probabilities and a class, and its choice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oncotune.trainables.scoring.classes import classification_metrics

LEAST_PROBABILITY = 1e-7
SHARPNESS_LIMITS = 0.05, 20
# How far the rule leans toward rare classes: 1 treats all as equally common, and wins a tie.
LEANINGS = 1, 0.75, 0.5, 0.25, 0


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, 1, keepdims=True)


@dataclass(frozen=True)
class ClassRule:
    biases: Sequence[float]
    weights: Sequence[float]
    """The answer is the class with the greatest probability times weight."""
    sharpness: float = 1
    """The inverse of a temperature."""
    positive: int | None = None
    threshold: float | None = None
    """If set, the answer is the positive class exactly when its probability reaches this."""

    def calibrate(self, raw: np.ndarray) -> np.ndarray:
        logs = np.log(raw.astype(float).clip(LEAST_PROBABILITY))
        return np.exp(log_softmax(self.sharpness * logs + self.biases))

    def classify(self, probabilities: np.ndarray) -> np.ndarray:
        claims = probabilities * self.weights
        if self.threshold is not None:
            reached = probabilities[:, self.positive] >= self.threshold
            claims[:, self.positive] = np.where(reached, np.inf, -1)
        return claims.argmax(1)


def plain_rule(classes: int, positive: int | None = None) -> ClassRule:
    return ClassRule([0.0] * classes, [1.0] * classes, positive=positive)


def fit_calibration(raw: np.ndarray, labels: np.ndarray) -> ClassRule:
    """A temperature and a bias for each class. Platt's soft targets keep both finite."""
    from scipy.optimize import minimize

    classes, logs = raw.shape[1], np.log(raw.astype(float).clip(LEAST_PROBABILITY))
    counts = np.bincount(labels)[labels, None]
    targets = (np.eye(classes)[labels] * counts + 1) / (counts + classes)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = log_softmax(values[0] * logs + values[1:])
        errors = np.exp(fitted) - targets
        return -(targets * fitted).sum(), np.append((errors * logs).sum(), errors.sum(0))

    bounds = [SHARPNESS_LIMITS, *[(None, None)] * classes]
    sharpness, *biases = minimize(loss, np.eye(1 + classes)[0], jac=True, bounds=bounds).x.tolist()
    return replace(plain_rule(classes), sharpness=sharpness, biases=biases)


def cut_keeping(scores: np.ndarray, share: float, others: np.ndarray) -> float:
    """A value that this share of `scores` exceed, halfway to the next lower score of any kind."""
    last = np.sort(scores)[len(scores) - math.ceil(share * len(scores) - 1e-9)]
    lower = [score for score in (*scores, *others) if score < last]
    return float(last + max(lower, default=last - 1e-6)) / 2


def choose_rule(
    raw: np.ndarray,
    labels: np.ndarray,
    metric: str,
    positive: int | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
) -> ClassRule:
    """From held-out predictions. AUC has no threshold, so it leaves that to balanced accuracy."""
    rule = replace(fit_calibration(raw, labels), positive=positive)
    probabilities, shares = rule.calibrate(raw), np.bincount(labels) / len(labels)
    if positive is not None:
        ill, well = (
            probabilities[side, positive] for side in (labels == positive, labels != positive)
        )
        if sensitivity:
            rule = replace(rule, threshold=cut_keeping(ill, sensitivity, well))
        if specificity:
            rule = replace(rule, threshold=-cut_keeping(-well, specificity, -ill))

    def score(option: ClassRule) -> float:
        scores = classification_metrics(labels, probabilities, option.classify(probabilities))
        return scores["balanced_accuracy" if metric == "auc" else metric] or 0

    return max((replace(rule, weights=(shares**-a).tolist()) for a in LEANINGS), key=score)
