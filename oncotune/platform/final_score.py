"""The only use of the test split: scoring the best trial of each system."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from oncotune.data.audit import MOST_THREADS
from oncotune.data.dataset import Dataset
from oncotune.data.sample import Sample, Split
from oncotune.platform.conductor import Conductor
from oncotune.platform.journal import Record
from oncotune.platform.predictions import Predictions
from oncotune.platform.problems import images_of
from oncotune.platform.trial import Trial
from oncotune.trainables.runner import predictor
from oncotune.trainables.scoring import classes, masks
from oncotune.trainables.scoring.decision import Decision
from oncotune.trainables.scoring.intervals import intervals
from oncotune.trainables.system import Task

# What one core needs to read, draw and compare a mask.
SECONDS_PER_MEGAPIXEL = 0.08

Scores = tuple[dict[str, np.ndarray], Record]
"""Arrays with a row for each test image, and more for the record."""


def comparing_seconds(task: Task, dataset: Dataset) -> float:
    """What scoring will take one core, beyond predicting."""
    scans = (dataset.scans[sample.image] for sample in dataset.part(Split.TEST))
    pixels = sum(scan.height * scan.width for scan in scans)
    return SECONDS_PER_MEGAPIXEL * pixels / 1e6 if task.name == "segment" else 0


def case_of(dataset: Dataset, sample: Sample, truth: bytes) -> np.uint64:
    content = hashlib.sha256(dataset.scans[sample.image].digest.encode() + truth).digest()
    return np.frombuffer(content, np.uint64)[0]


def score_classes(probabilities: np.ndarray, dataset: Dataset) -> Scores:
    labels, names = dataset.labels[Split.TEST], dataset.classes
    per_class = classes.class_metrics(labels, probabilities)
    shares = np.bincount(dataset.labels[Split.TRAIN]) / len(dataset.labels[Split.TRAIN])
    more = {
        "per_class": {
            name: {metric: float(values[number]) for metric, values in per_class.items()}
            for number, name in enumerate(names)
        },
        "confusion": classes.confusion(labels, probabilities).tolist(),
        "majority": classes.classification_metrics(labels, np.tile(shares, (len(labels), 1))),
    }
    cases = [case_of(dataset, s, s.label.encode()) for s in dataset.part(Split.TEST)]
    return {"case": np.array(cases), "label": labels, "probabilities": probabilities}, more


def measure_at_own_size(
    dataset: Dataset, decision: Decision, sample: Sample, maps: np.ndarray
) -> dict:
    truth = dataset.own_mask(sample)
    measures = masks.measure(truth, *decision.apply(maps, truth.shape), distance=True)
    return measures | {"case": case_of(dataset, sample, truth.tobytes())}


def score_masks(maps: np.ndarray, dataset: Dataset, decision: Decision, threads: int) -> Scores:
    with ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
        measure = partial(measure_at_own_size, dataset, decision)
        measures = masks.stack(list(pool.map(measure, dataset.part(Split.TEST), maps)))
    more = {
        "empty_mask": masks.mask_metrics(masks.if_left_empty(measures)),
        "confusion": masks.confusion(measures["marked"].sum(0), measures["histogram"].sum(0)),
    }
    return dict(measures), more


def score_trial(trial: Trial, conductor: Conductor, task: Task, dataset: Dataset) -> None:
    study, cores = conductor.recorder.study, conductor.hardware.cores
    system, step = conductor.plans[trial.system].system, trial.best_step
    test = images_of(dataset, Split.TEST)
    system.warm_up(cores)
    predict = predictor(system, trial.config, task, study.weights(trial) / str(step["step"]))
    if task.name == "segment":
        decision = Decision(**step["decision"])
        arrays, more = score_masks(decision.maps(predict, test), dataset, decision, cores)
    else:
        arrays, more = score_classes(predict(test), dataset)
    predictions = Predictions(arrays | {"group": test.group_numbers})
    predictions.save(study.predictions(trial))
    conductor.recorder.record(
        "tested",
        trial=trial.id,
        step=step["step"],
        metrics=predictions.metrics(),
        intervals=intervals(predictions.metrics, test.group_numbers, conductor.settings.seed),
        **more,
    )


def score_champions(conductor: Conductor, task: Task, dataset: Dataset) -> None:
    """Validation has already chosen among them. One that has been scored is not scored again."""
    study = conductor.recorder.study
    for trial in study.champions():
        if not study.test_of(trial):
            score_trial(trial, conductor, task, dataset)
