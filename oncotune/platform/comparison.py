"""Test scores side by side, across studies and across the systems of one study."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from oncotune.errors import UserError
from oncotune.platform.journal import Record
from oncotune.platform.predictions import Predictions
from oncotune.platform.result_tables import write_tables
from oncotune.platform.study import BASELINES, Location, Study, alone, load_study
from oncotune.trainables.scoring import Metrics
from oncotune.trainables.scoring.intervals import intervals

SHOWN = {
    "classify": ("auc", "accuracy", "sensitivity", "specificity", "precision", "f1", "kappa"),
    "segment": ("dice", "iou", "false_findings", "missed", "hd95", "pixel_accuracy"),
}


@dataclass(frozen=True)
class Entry:
    name: str
    study: Study
    model: Record
    predictions: Predictions

    def shares_split(self, other: "Entry") -> bool:
        return np.array_equal(self.predictions.arrays["case"], other.predictions.arrays["case"])


def entries_of(studies: Sequence[Study]) -> list[Entry]:
    """Each study's final model and, if it has several systems, the best trial of each."""
    entries, namesakes = [], Counter(study.folder.name for study in studies)
    for study in studies:
        if study.header.get("all_data"):
            raise UserError(f"{study.place} was trained on all its data, so it has no test score.")
        champions = study.champions()
        several = len(study.header["spaces"]) > 1
        models = {"final model" if several else "": study.model()}
        models |= {trial.system: alone(trial) for trial in champions if several}
        if not all(map(study.test_of, models.values())):
            raise UserError(
                f"{study.place} has no test scores yet. Let its search end, or resume it."
            )
        place = study.folder.name if namesakes[study.folder.name] == 1 else study.place
        for name, model in models.items():
            name = name or model["members"][0]["system"]
            predictions = Predictions.load(study.predictions(model)).by_case()
            entries.append(
                Entry(f"{place}: {name}" if studies[1:] else name, study, model, predictions)
            )
    return entries


def paired_difference(own: Predictions, reference: Predictions) -> dict[str, Any]:
    """Both are scored on each resample, so that what is luck of the images cancels."""

    def differences(rows: Any) -> Metrics:
        ours, theirs = own.metrics(rows), reference.metrics(rows)
        pairs = ((name, value, theirs[name]) for name, value in ours.items())
        return {name: None if a is None or b is None else a - b for name, a, b in pairs}

    groups = min(own.arrays["group"], reference.arrays["group"], key=lambda g: len(np.unique(g)))
    ends = intervals(differences, groups, 0) if own.can_resample and reference.can_resample else {}
    return {"metrics": differences(slice(None)), "intervals": ends}


def row_of(entry: Entry, reference: Entry, paired: bool) -> dict[str, Any]:
    test = entry.study.test_of(entry.model)
    assert test
    lead = entry.model["members"][0]
    paired &= entry is not reference and entry.shares_split(reference)
    return {
        "name": entry.name,
        "study": entry.study.place,
        "system": lead["system"],
        "searcher": entry.study.header["settings"]["searcher"],
        "trial": lead["trial"],
        "config": lead["config"],
        "images": len(entry.predictions),
        "validation": entry.study.trials[lead["trial"]].best_step["metrics"],
        "test": test["metrics"],
        "intervals": test["intervals"],
        "per_class": test.get("per_class", {}),
        "caveats": entry.study.caveats["caveats"],
        "same_test_split": entry.shares_split(reference),
        "difference": paired_difference(entry.predictions, reference.predictions)
        if paired
        else None,
    }


def comparison_of(opened: Sequence[Study], paired: bool = True) -> dict[str, Any]:
    """`paired` adds the differences, whose resampling takes a moment for each row."""
    tasks = {study.header["settings"]["task"] for study in opened}
    if len(tasks) != 1:
        raise UserError("Give one or more studies that all classify, or all segment.")
    (task,), entries = tasks, entries_of(opened)
    reference = entries[0]
    notes = [
        f"{entry.name} does not share a test split with {reference.name}: their images or labels "
        "differ, so a gap between them may come from the data, and none is given."
        for entry in entries
        if not entry.shares_split(reference)
    ]
    for caveat in dict.fromkeys(own for study in opened for own in study.caveats["caveats"]):
        names = (study.folder.name for study in opened if caveat in study.caveats["caveats"])
        notes.append(f"{', '.join(names)}: {caveat}")
    test = reference.study.test_of(reference.model) or {}
    return {
        "task": task,
        "metrics": SHOWN[task],
        "reference": reference.name,
        "rows": [row_of(entry, reference, paired) for entry in entries],
        "baseline": next({"name": n, "test": test[k]} for k, n in BASELINES.items() if k in test),
        "caveats": notes,
    }


def compare(*studies: Location, out: Location | Sequence[Location] = ()) -> dict[str, Any]:
    """Studies' final models and their systems' best trials, beside the first study's model.

    `out` names files to write, which end in .csv, .md or .tex.
    """
    opened = {os.path.realpath(own.place): own for own in map(load_study, studies)}
    comparison = comparison_of(list(opened.values()))
    files = [
        Path(file).expanduser() for file in ([out] if isinstance(out, str | PathLike) else out)
    ]
    write_tables(comparison, files)
    return comparison | {"files": [str(file) for file in files]}
