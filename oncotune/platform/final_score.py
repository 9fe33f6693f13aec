"""The only use of the test split: scoring a model that has already been chosen."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from oncotune.data.audit import MOST_THREADS
from oncotune.data.dataset import Dataset
from oncotune.data.sample import Sample, Split
from oncotune.platform.journal import Record
from oncotune.platform.predictions import Predictions
from oncotune.platform.problems import images_of
from oncotune.platform.recorder import Recorder
from oncotune.platform.settings import Settings
from oncotune.platform.stored_model import stored_ensemble
from oncotune.platform.study import model_name
from oncotune.trainables.runner import save_arrays
from oncotune.trainables.scoring import masks
from oncotune.trainables.scoring.calibration import ClassRule, plain_rule
from oncotune.trainables.scoring.classes import classification_metrics
from oncotune.trainables.scoring.decision import Decision
from oncotune.trainables.scoring.verdicts import small_maps
from oncotune.trainables.system import Task

# What one core needs to read, draw and compare a mask.
SECONDS_PER_MEGAPIXEL = 0.08


def comparing_seconds(task: Task, dataset: Dataset) -> float:
    """What scoring will take one core, beyond predicting."""
    scans = (dataset.scans[sample.image] for sample in dataset.part(Split.TEST))
    pixels = sum(scan.height * scan.width for scan in scans)
    return SECONDS_PER_MEGAPIXEL * pixels / 1e6 if task.name == "segment" else 0


def case_of(dataset: Dataset, sample: Sample, truth: bytes) -> np.uint64:
    content = hashlib.sha256(dataset.scans[sample.image].digest.encode() + truth).digest()
    return np.frombuffer(content, np.uint64)[0]


def score_classes(raw: np.ndarray, dataset: Dataset, rule: ClassRule) -> dict[str, np.ndarray]:
    probabilities = rule.calibrate(raw)
    return {
        "case": np.array([case_of(dataset, s, s.label.encode()) for s in dataset.part(Split.TEST)]),
        "label": dataset.labels[Split.TEST],
        "probabilities": probabilities,
        "predicted": rule.classify(probabilities),
    }


def majority(dataset: Dataset) -> Record:
    known, labels = dataset.labels[Split.TRAIN], dataset.labels[Split.TEST]
    shares = np.tile(np.bincount(known) / len(known), (len(labels), 1))
    return {"majority": classification_metrics(labels, shares)}


def measure_at_own_size(
    dataset: Dataset, decision: Decision, sample: Sample, maps: np.ndarray
) -> dict:
    truth = dataset.own_mask(sample)
    measures = masks.measure(truth, *decision.apply(maps, truth.shape), distance=True)
    return measures | {"case": case_of(dataset, sample, truth.tobytes())}


def score_masks(maps: np.ndarray, dataset: Dataset, decision: Decision, threads: int) -> dict:
    with ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
        measure = partial(measure_at_own_size, dataset, decision)
        return dict(masks.stack(list(pool.map(measure, dataset.part(Split.TEST), maps))))


def score_model(
    model: Record, recorder: Recorder, settings: Settings, dataset: Dataset, cores: int
) -> None:
    """One that has been scored is not scored again."""
    study, test, decision = recorder.study, images_of(dataset, Split.TEST), model["decision"]
    if study.test_of(model):
        return
    for member in model["members"]:
        settings.system[member["system"]].warm_up(cores)
    raw = stored_ensemble(study, model, list(settings.system.values())).predict(test.pixels)
    if settings.task == "segment":
        arrays, more = score_masks(raw, dataset, Decision(**decision), cores), {}
        save_arrays(small_maps(raw), study.explained(model, Split.TEST))
    else:
        rule = ClassRule(**decision) if decision else plain_rule(len(dataset.classes))
        arrays, more = score_classes(raw, dataset, rule), majority(dataset)
    predictions = Predictions(arrays | {"group": test.group_numbers}, decision.get("positive"))
    save_arrays(predictions.arrays, study.predictions(model))
    report = predictions.report(dataset.classes, settings.seed)
    recorder.record("tested", model=model_name(model), **report, **more)
