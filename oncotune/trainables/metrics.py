"""Classification scores. In NumPy, since importing scikit-learn delays each worker by a second."""

import numpy as np

OBJECTIVES = ("auc", "accuracy", "balanced_accuracy", "f1")
RESAMPLES = 500


def binary_auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outscores a negative, a tie counting half."""
    negatives = np.sort(scores[~positive])
    below, up_to = (negatives.searchsorted(scores[positive], side) for side in ("left", "right"))
    return float((below + up_to).mean() / 2 / len(negatives))


def classification_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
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


def intervals(
    labels: np.ndarray, probabilities: np.ndarray, groups: np.ndarray, seed: int
) -> dict[str, list[float]]:
    """95% bootstrap intervals. Groups are resampled whole, as their images are not independent."""
    rng = np.random.default_rng(seed)
    names, group_of = np.unique(groups, return_inverse=True)
    resampled = []
    for _ in range(RESAMPLES):
        copies = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        rows = np.arange(len(labels)).repeat(copies[group_of])
        if np.bincount(labels[rows], minlength=probabilities.shape[1]).all():
            resampled.append(classification_metrics(labels[rows], probabilities[rows]))
    return {
        name: np.percentile([scores[name] for scores in resampled], [2.5, 97.5]).tolist()
        for name in (resampled[0] if resampled else ())
    }
