"""From a dataset to what trials are given."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oncotune.data.dataset import Dataset
from oncotune.data.sample import Sample, Split
from oncotune.data.splits import deal_evenly, deal_folds
from oncotune.spool import joined, taken
from oncotune.trainables.stages import Images
from oncotune.trainables.system import RERUNS, Task


def group_numbers(samples: list[Sample]) -> np.ndarray:
    return np.unique([str(sample.group) for sample in samples], return_inverse=True)[1]


def images_of(dataset: Dataset, split: Split) -> Images:
    return Images(dataset.pixels[split], dataset.labels[split], group_numbers(dataset.part(split)))


def in_folds(
    dataset: Dataset, splits: list[Split], deal: Callable[[list], list[int]]
) -> tuple[Images, list[Sample]]:
    samples = [sample for split in splits for sample in dataset.part(split)]
    folds = np.array(deal(samples))
    order, sizes = folds.argsort(kind="stable"), np.unique(folds, return_counts=True)[1]
    pixels, labels = (
        taken(joined((arrays[split] for split in splits), len(samples)), order)
        for arrays in (dataset.pixels, dataset.labels)
    )
    images = Images(pixels, labels, group_numbers(samples)[order], tuple(sizes.tolist()))
    return images, [samples[number] for number in order]


def training_and_validation(
    dataset: Dataset, task: Task, all_data: bool = False
) -> tuple[Images, Images, list[Sample]]:
    """With the samples of the second, in its order.

    The training images lie in folds from the start, so that reruns find their stages cached.
    """
    splits = [Split.TRAIN, *[Split.TEST] * all_data]
    if task.folds:
        deal = partial(deal_folds, folds=task.folds, seed=task.seed)
        pool, samples = in_folds(dataset, [*splits, Split.VALIDATION], deal)
        return pool, pool, samples
    train, _ = in_folds(dataset, splits, partial(deal_evenly, folds=RERUNS, seed=task.seed))
    return train, images_of(dataset, Split.VALIDATION), dataset.part(Split.VALIDATION)
