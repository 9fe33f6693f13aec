"""Kernel PCA, and a swarm's choice among its components."""

from collections.abc import Callable

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import KernelPCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from oncotune.searchers.catalogue import SWARMS
from oncotune.searchers.feature_masks import select_features
from oncotune.searchers.space import Config
from oncotune.trainables.learners.extreme import MOST_KERNEL_ROWS, sample_rows

BIRDS, NEIGHBOURS = 20, 5
# Every mask costs the square of this.
MOST_JUDGED_ROWS = 600


def neighbour_error(
    rows: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> Callable[[np.ndarray], float]:
    """For a mask, the error of nearest neighbours from other groups. Classes count alike."""
    rows, counts = rows.astype(np.float32), np.bincount(labels).clip(1)
    votes = (np.eye(len(counts)) / counts)[labels]
    barred = np.where(groups[:, None] == groups, np.float32(np.inf), np.float32(0))
    count = min(NEIGHBOURS, len(rows))

    def error_of(mask: np.ndarray) -> float:
        kept = rows[:, mask]
        distances = kept @ (-2 * kept.T) + np.square(kept).sum(1) + barred
        nearest = distances.argpartition(count - 1, 1)[:, :count]
        wrong = votes[nearest].sum(1).argmax(1) != labels
        return float(np.average(wrong, weights=1 / counts[labels]))

    return error_of


def fit_reduction(
    rows: np.ndarray, labels: np.ndarray, groups: np.ndarray, config: Config, seed: int
) -> Pipeline:
    kept = sample_rows(len(rows), MOST_KERNEL_ROWS, seed)
    rows, labels, groups = rows[kept], labels[kept], groups[kept]
    # Centring leaves one direction fewer than there are distinct rows.
    count = max(min(config["components"], len(np.unique(rows, axis=0)) - 1), 1)
    kernel_pca = KernelPCA(count, kernel="rbf", random_state=seed)
    reduction = make_pipeline(StandardScaler(), kernel_pca, StandardScaler())
    components, mask = reduction.fit_transform(rows), np.ones(count, bool)
    if config["selection"] in SWARMS:
        judged = sample_rows(len(rows), MOST_JUDGED_ROWS, seed)
        mask = select_features(
            neighbour_error(components[judged], labels[judged], groups[judged]),
            count,
            budget=BIRDS * (1 + 2 * config["generations"]),
            population=BIRDS,
            seed=seed,
            algorithm=SWARMS[config["selection"]],
        )
    selection = ColumnTransformer([("kept", "passthrough", np.flatnonzero(mask).tolist())])
    return make_pipeline(reduction, selection.fit(components))
