"""Classification scores. In NumPy, since importing scikit-learn delays each worker by a second."""

import numpy as np

from oncotune.trainables.scoring import Metrics


def binary_auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    negatives = np.sort(scores[~positive])
    below, up_to = (negatives.searchsorted(scores[positive], side) for side in ("left", "right"))
    return float((below + up_to).mean() / 2 / len(negatives))


def classification_metrics(labels: np.ndarray, probabilities: np.ndarray) -> Metrics:
    """AUC and F1 are means over classes, each against the rest. Every class must be present."""
    classes = probabilities.shape[1]
    pairs = labels * classes + probabilities.argmax(1)
    confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
    right, actual, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    given_to_truth = probabilities[np.arange(len(labels)), labels]
    aucs = [binary_auc(probabilities[:, number], labels == number) for number in range(classes)]
    return {
        "auc": float(np.mean(aucs)),
        "accuracy": float(right.sum() / len(labels)),
        "balanced_accuracy": float((right / actual).mean()),
        "f1": float((2 * right / (actual + predicted)).mean()),
        "log_loss": float(-np.log(given_to_truth.clip(1e-12)).mean()),
    }
