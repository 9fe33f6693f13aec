"""Classification scores. In NumPy, since importing scikit-learn delays each worker by a second."""

import numpy as np

from oncotune.trainables.scoring import Metrics

CONFIDENCE_BINS = 10


def binary_auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    negatives = np.sort(scores[~positive])
    below, up_to = (negatives.searchsorted(scores[positive], side) for side in ("left", "right"))
    return (
        float((below + up_to).mean() / 2 / len(negatives))
        if below.size and negatives.size
        else np.nan
    )


def mean_surprise(probabilities: np.ndarray, labels: np.ndarray) -> float:
    return float(-np.log(probabilities[np.arange(len(labels)), labels].clip(1e-12)).mean())


def worst_first(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The images' numbers, from the one whose true class was given least."""
    return probabilities[np.arange(len(labels)), labels].argsort(kind="stable")


def calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """How far the likeliest class's probability is from the share of times that it is right."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == labels
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(labels))


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows are the true classes, and columns the predicted."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_metrics(
    labels: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray
) -> dict[str, np.ndarray]:
    """Each class against the rest, and NaN for one that is absent.

    AUC ranks by the probabilities among the classes that are present.
    """
    counts, images = confusion(labels, predicted, probabilities.shape[1]), len(labels)
    right, actual, called = counts.diagonal(), counts.sum(1), counts.sum(0)
    either, present = actual + called - right, actual > 0
    if not present.all():
        probabilities = probabilities / probabilities[:, present].sum(1, keepdims=True).clip(1e-300)
    with np.errstate(invalid="ignore"):
        scores = {
            "auc": [binary_auc(own, labels == n) for n, own in enumerate(probabilities.T)],
            "sensitivity": right / actual,
            "specificity": (images - either) / (images - actual),
            "precision": right / called.clip(1),
            "f1": 2 * right / (actual + called),
            "iou": right / either,
        }
    return {name: np.where(present, values, np.nan) for name, values in scores.items()}


def defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def classification_metrics(
    labels: np.ndarray,
    probabilities: np.ndarray,
    predicted: np.ndarray | None = None,
    positive: int | None = None,
) -> Metrics:
    """The means of `class_metrics`, those of a positive class, and scores of no one class."""
    predicted = probabilities.argmax(1) if predicted is None else predicted
    per_class, present = class_metrics(labels, probabilities, predicted), np.unique(labels)
    means = {name: own[present].mean() for name, own in per_class.items()}
    shares = confusion(labels, predicted, probabilities.shape[1]) / len(labels)
    accuracy, by_chance = (predicted == labels).mean(), shares.sum(0) @ shares.sum(1)
    given_to_truth = probabilities[np.arange(len(labels)), labels]
    of_positive = () if positive is None else ("sensitivity", "specificity", "precision")
    scores = {
        "auc": means["auc"],
        "accuracy": accuracy,
        "balanced_accuracy": means["sensitivity"],
        **{f"positive_{name}": per_class[name][positive] for name in of_positive},
        **means,
        "kappa": (accuracy - by_chance) / (1 - by_chance) if by_chance < 1 else np.nan,
        "cosine": (given_to_truth / np.linalg.norm(probabilities, axis=1)).mean(),
        "fitness": (accuracy + means["precision"] + means["sensitivity"]) / 3,
        "calibration_error": calibration_error(labels, probabilities),
        "brier": (np.square(probabilities).sum(1) - 2 * given_to_truth + 1).mean(),
        "log_loss": mean_surprise(probabilities, labels),
    }
    return {name: defined(score) for name, score in scores.items()}
