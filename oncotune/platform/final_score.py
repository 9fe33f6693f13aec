"""The only use of the test split: scoring a study's winner."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from oncotune.data.audit import MOST_THREADS
from oncotune.data.dataset import Dataset
from oncotune.data.sample import Sample, Split
from oncotune.platform.conductor import Conductor
from oncotune.platform.journal import Record
from oncotune.trainables.runner import predictor
from oncotune.trainables.scoring import Metrics, masks
from oncotune.trainables.scoring.classes import classification_metrics
from oncotune.trainables.scoring.decision import Decision
from oncotune.trainables.scoring.intervals import intervals
from oncotune.trainables.stages import Images
from oncotune.trainables.system import Task

# What one core needs to read, draw and compare a mask.
SECONDS_PER_MEGAPIXEL = 0.08

Scores = tuple[Callable[[np.ndarray], Metrics], Record]
"""The metrics of the test images with these numbers, and more for the record."""


def images_of(dataset: Dataset, split: Split) -> Images:
    return Images(dataset.pixels[split], dataset.labels[split])


def comparing_seconds(task: Task, dataset: Dataset) -> float:
    """What scoring will take one core, beyond predicting."""
    pixels = sum(int(np.prod(dataset.shapes[s.image])) for s in dataset.part(Split.TEST))
    return SECONDS_PER_MEGAPIXEL * pixels / 1e6 if task.name == "segment" else 0


def score_classes(probabilities: np.ndarray, labels: np.ndarray) -> Scores:
    def metrics_of(rows: np.ndarray) -> Metrics:
        complete = len(np.unique(labels[rows])) == probabilities.shape[1]
        return classification_metrics(labels[rows], probabilities[rows]) if complete else {}

    return metrics_of, {}


def measure_at_own_size(
    dataset: Dataset, decision: Decision, sample: Sample, maps: np.ndarray
) -> dict:
    truth = dataset.own_mask(sample)
    return masks.measure(truth, *decision.apply(maps, truth.shape), distance=True)


def score_masks(maps: np.ndarray, dataset: Dataset, decision: Decision, threads: int) -> Scores:
    with ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
        measure = partial(measure_at_own_size, dataset, decision)
        measures = masks.stack(list(pool.map(measure, dataset.part(Split.TEST), maps)))
    more = {
        "empty_mask": masks.mask_metrics(masks.if_left_empty(measures)),
        "confusion": masks.confusion(measures["marked"].sum(0), measures["histogram"].sum(0)),
    }
    return lambda rows: masks.mask_metrics({k: v[rows] for k, v in measures.items()}), more


def score_winner(conductor: Conductor, task: Task, dataset: Dataset) -> None:
    """A winner that has been scored is not scored again."""
    study, cores = conductor.recorder.study, conductor.hardware.cores
    winner = next(iter(study.ranking()), None)
    if winner is None or study.test_of(winner):
        return
    step, test = winner.best_step, images_of(dataset, Split.TEST)
    conductor.system.warm_up(cores)
    weights = study.weights(winner) / str(step["step"])
    predict = predictor(conductor.system, winner.config, task, weights)
    if task.name == "segment":
        decision = Decision(**step["decision"])
        metrics_of, more = score_masks(decision.maps(predict, test), dataset, decision, cores)
    else:
        metrics_of, more = score_classes(predict(test), test.labels)
    groups = np.array([sample.group for sample in dataset.part(Split.TEST)])
    conductor.recorder.record(
        "tested",
        trial=winner.id,
        step=step["step"],
        metrics=metrics_of(np.arange(len(groups))),
        intervals=intervals(metrics_of, groups, conductor.settings.seed),
        **more,
    )
