"""Classification scores. In NumPy, since importing scikit-learn delays each worker by a second."""

import numpy as np

from oncotune.trainables.scoring import Metrics


def binary_auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    negatives = np.sort(scores[~positive])
    below, up_to = (negatives.searchsorted(scores[positive], side) for side in ("left", "right"))
    return float((below + up_to).mean() / 2 / len(negatives))


def confusion(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Rows are the true classes, and columns the predicted."""
    classes = probabilities.shape[1]
    pairs = labels * classes + probabilities.argmax(1)
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def class_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """Each class against the rest. All must be present. One never predicted has precision 0."""
    counts, images = confusion(labels, probabilities), len(labels)
    right, actual, predicted = counts.diagonal(), counts.sum(1), counts.sum(0)
    either = actual + predicted - right
    aucs = [binary_auc(own, labels == number) for number, own in enumerate(probabilities.T)]
    return {
        "auc": np.array(aucs),
        "sensitivity": right / actual,
        "specificity": (images - either) / (images - actual),
        "precision": right / predicted.clip(1),
        "f1": 2 * right / (actual + predicted),
        "iou": right / either,
    }


def classification_metrics(labels: np.ndarray, probabilities: np.ndarray) -> Metrics:
    """The means of `class_metrics`, and the scores that belong to no one class."""
    means = {name: own.mean() for name, own in class_metrics(labels, probabilities).items()}
    shares = confusion(labels, probabilities) / len(labels)
    accuracy, by_chance = (probabilities.argmax(1) == labels).mean(), shares.sum(0) @ shares.sum(1)
    given_to_truth = probabilities[np.arange(len(labels)), labels]
    scores = {
        "auc": means["auc"],
        "accuracy": accuracy,
        "balanced_accuracy": means["sensitivity"],
        **means,
        "kappa": (accuracy - by_chance) / (1 - by_chance),
        "cosine": (given_to_truth / np.linalg.norm(probabilities, axis=1)).mean(),
        "fitness": (accuracy + means["precision"] + means["sensitivity"]) / 3,
        "log_loss": -np.log(given_to_truth.clip(1e-12)).mean(),
    }
    return {name: float(score) for name, score in scores.items()}
