from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from oncotune.platform.predictions import Predictions
from oncotune.trainables.scoring.classes import classification_metrics
from oncotune.trainables.scoring.intervals import intervals


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(0, 60), st.integers(2, 50))
def test_scores_agree_with_scikit_learn(seed, classes, extra, levels):
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(classes), rng.integers(classes, size=extra))
    coarse = rng.integers(1, levels + 1, (len(labels), classes))  # Few levels make many ties.
    probabilities = coarse / coarse.sum(1, keepdims=True)
    predicted = probabilities.argmax(1)
    accuracy = metrics.accuracy_score(labels, predicted)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        labels, predicted, average="macro", zero_division=0
    )
    specificities = [metrics.recall_score(labels != c, predicted != c) for c in range(classes)]
    cosines = metrics.pairwise.cosine_similarity(np.eye(classes)[labels], probabilities).diagonal()
    assert classification_metrics(labels, probabilities) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(np.eye(classes)[labels], probabilities),
            "accuracy": accuracy,
            "sensitivity": recall,
            "specificity": np.mean(specificities),
            "precision": precision,
            "iou": metrics.jaccard_score(labels, predicted, average="macro"),
            "kappa": metrics.cohen_kappa_score(labels, predicted),
            "cosine": cosines.mean(),
            "fitness": (accuracy + precision + recall) / 3,
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted),
            "f1": metrics.f1_score(labels, predicted, average="macro"),
            "brier": metrics.brier_score_loss(labels, probabilities, scale_by_half=False),
            "calibration_error": mock.ANY,
            "log_loss": metrics.log_loss(labels, probabilities),
        }
    )


def test_copies_within_a_group_do_not_narrow_the_interval():
    labels, groups = np.arange(40) % 2, np.arange(40)
    probabilities = np.random.default_rng(0).dirichlet([1, 1], 40)
    rows = groups.repeat(5)
    plain = Predictions(
        {"label": labels, "probabilities": probabilities, "predicted": probabilities.argmax(1)}
    )
    copied = Predictions({name: array[rows] for name, array in plain.arrays.items()})
    once = intervals(plain.metrics, groups, 0)["auc"]
    assert intervals(copied.metrics, rows, 0)["auc"] == pytest.approx(once)
    assert once[0] < 0.5 < once[1]
