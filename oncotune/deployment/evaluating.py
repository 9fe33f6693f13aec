"""Scores a bundle on labelled data from anywhere."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from oncotune.data.audit import Audit, Inventory, run_audit, take_inventory
from oncotune.data.findings import Level, count, option
from oncotune.data.images import decode, plain
from oncotune.data.labels import essence
from oncotune.data.regions import read_regions
from oncotune.data.sample import Sample, split_named
from oncotune.data.settings import Data
from oncotune.data.survey import Progress
from oncotune.deployment.bundle import BATCH, Bundle, load_bundle
from oncotune.deployment.description import salted
from oncotune.errors import UserError, some
from oncotune.platform.predictions import Predictions
from oncotune.platform.problems import group_numbers
from oncotune.platform.study import Location
from oncotune.platform.study_file import gather
from oncotune.sections import validated
from oncotune.trainables.scoring import masks
from oncotune.trainables.scoring.calibration import ClassRule
from oncotune.trainables.scoring.decision import Decision

# These stop training, but not scoring: a class may be rare here, or the only one.
HARMLESS = "small_class", "classes"


def only_part(inventory: Inventory, split: str | None) -> Inventory:
    """Without their splits, which mean nothing to a model that is already trained."""
    wanted = split_named(split) if split else None
    samples = [s for s in inventory.samples if not split or (wanted and s.split == wanted)]
    if not samples:
        raise UserError(f"No image is in a split named {split!r}. Leave out --split to score all.")
    return replace(inventory, samples=[replace(sample, split=None) for sample in samples])


def class_numbers(samples: Sequence[Sample], classes: Sequence[str]) -> dict[str, int]:
    known = {essence(name): number for number, name in enumerate(classes)}
    labels = sorted({sample.label for sample in samples})
    if strangers := [label for label in labels if essence(label) not in known]:
        rename, drop = (option(f"labels.{strangers[0]}", new) for new in ("CLASS", "drop"))
        raise UserError(
            f"The bundle has no class {some(map(repr, strangers))}. It knows {some(classes, 20)}. "
            f"Match a label to one with {rename}, or leave it out with {drop}."
        )
    return {label: known[essence(label)] for label in labels}


def outputs_for(bundle: Bundle, samples: Sequence[Sample], progress: Progress) -> Iterator:
    for number, batch in enumerate(batched(samples, BATCH, strict=False)):
        yield from bundle.outputs([bundle.square(plain(decode(s.image).image)) for s in batch])
        progress(number * BATCH + len(batch), len(samples))


def score_each(bundle: Bundle, audit: Audit, progress: Progress) -> dict[str, np.ndarray]:
    samples, decision = audit.samples, bundle.about["decision"]
    outputs = outputs_for(bundle, samples, progress)
    if bundle.task == "classify":
        numbers = class_numbers(samples, bundle.classes)
        probabilities = np.array(list(outputs), float)
        labels = np.array([numbers[sample.label] for sample in samples])
        predicted = ClassRule(**decision).classify(probabilities)
        return {"label": labels, "probabilities": probabilities, "predicted": predicted}
    measures = []
    for sample, maps in zip(samples, outputs, strict=True):
        scan = audit.survey.scans[sample.image]
        truth = read_regions(sample.masks, (scan.height, scan.width)).as_classes(bundle.classes)
        measures.append(masks.measure(truth, *Decision(**decision).apply(maps, truth.shape), True))
    return dict(masks.stack(measures))


def evaluate(
    bundle: Location,
    data: Location,
    *,
    split: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = lambda done, total: None,
) -> dict[str, Any]:
    """Score every image of a dataset, or those of one `split` that its table names.

    Classes are matched by name. `overrides` takes dotted `data.` keys, as `--set` does.
    """
    model, given = load_bundle(bundle), overrides or {}
    if strays := [key for key in given if key.partition(".")[0] != "data"]:
        raise UserError(f"Only data settings apply here. Leave out {some(strays)}.")
    source = validated(Data, gather(Path(data), given).get("data", {}))
    inventory = only_part(take_inventory(source, model.about["task"]), split)
    if model.task == "classify":
        class_numbers(inventory.samples, model.classes)
    audit = run_audit(inventory, threads=os.process_cpu_count() or 1)
    faults = [f for f in audit.findings if f.level is Level.ERROR and f.kind not in HARMLESS]
    replace(audit, findings=faults).refuse_errors()
    samples, salt, known = audit.samples, model.about["salt"], set(model.about["seen"])
    arrays = score_each(model, audit, progress) | {"group": group_numbers(list(samples))}
    predictions = Predictions(arrays, model.about["decision"].get("positive"))
    seen = np.array([salted(salt, audit.survey.scans[s.image].digest) in known for s in samples])
    # Copies of a training image, and its patient's other scans, are not new either.
    related = np.isin(arrays["group"], arrays["group"][seen])
    present = set(arrays.get("label", range(len(model.classes))))
    absent = [name for number, name in enumerate(model.classes) if number not in present]
    caveats = [f.message for f in audit.findings if f.kind == "unreadable"]
    if absent:
        caveats.append(f"No image here is {some(absent)}, so the means are over the other classes.")
    if seen.any():
        caveats.append(
            f"The bundle was trained on {count(int(seen.sum()), 'image')} of these, which flatters "
            "the scores." + " Quote those of the unseen images." * (not related.all())
        )
    new = predictions.only(~related) if seen.any() and not related.all() else None
    return predictions.report(model.classes, seed=0) | {
        "images": len(samples),
        "absent_classes": absent,
        "trained_on": [sample.name for sample, own in zip(samples, seen, strict=True) if own],
        "unseen": new and {"images": len(new), **new.report(model.classes, seed=0)},
        "caveats": caveats,
    }
