"""From a dataset to what trials are given."""

import numpy as np

from oncotune.data.dataset import Dataset
from oncotune.data.sample import Sample, Split
from oncotune.data.splits import deal_folds
from oncotune.trainables.stages import Images
from oncotune.trainables.system import Task


def group_numbers(samples: list[Sample]) -> np.ndarray:
    return np.unique([str(sample.group) for sample in samples], return_inverse=True)[1]


def images_of(dataset: Dataset, split: Split) -> Images:
    return Images(dataset.pixels[split], dataset.labels[split], group_numbers(dataset.part(split)))


def training_and_validation(dataset: Dataset, task: Task) -> tuple[Images, Images]:
    """With folds, both are the two splits together."""
    splits = Split.TRAIN, Split.VALIDATION
    if not task.folds:
        return images_of(dataset, Split.TRAIN), images_of(dataset, Split.VALIDATION)
    samples = [sample for split in splits for sample in dataset.part(split)]
    folds = np.array(deal_folds(samples, task.folds, task.seed))
    order = folds.argsort(kind="stable")
    pixels, labels = (
        np.concatenate([arrays[split] for split in splits])[order]
        for arrays in (dataset.pixels, dataset.labels)
    )
    pool = Images(pixels, labels, group_numbers(samples)[order], tuple(np.bincount(folds).tolist()))
    return pool, pool
