"""From the labels that a dataset has to the classes that a study wants."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from oncotune.data.sample import gather
from oncotune.data.settings import DROP
from oncotune.data.tree import fold
from oncotune.errors import UserError, unknown

BLANK = "blank"
"""Stands for an empty cell, so that it can be mapped or dropped like any label."""


def essence(text: str) -> str:
    """The same for spellings of one value, such as `Benign` and `benign`."""
    return " ".join(fold(text).split()).rstrip(".")


def usual_spellings(values: Iterable[str]) -> dict[str, str]:
    """Each value's commonest spelling."""
    counts = Counter(values)
    return {
        value: min(twins, key=lambda twin: (-counts[twin], len(twin), twin))
        for twins in gather(counts, essence).values()
        for value in twins
    }


def names_for(label: str) -> list[str]:
    """What a setting may call this label, most exact first. BI-RADS 4 covers 4a."""
    exact = essence(label)
    grade = re.fullmatch(r"0*(\d+) ?[abc]?", exact)
    return [exact, grade[1]] if grade else [exact]


def look_up(mapping: Mapping[str, str], *labels: str) -> str | None:
    entries = {essence(old): new for old, new in mapping.items()}
    names = (name for label in labels for name in names_for(label))
    return next((entries[name] for name in names if name in entries), None)


def choose_classes(
    labels: Iterable[str], published: Mapping[str, str], wanted: Mapping[str, str] | list[str]
) -> dict[str, str | None]:
    """Each label's class, or None to drop it. `wanted` may name a label or its published class."""
    spellings = usual_spellings(labels)
    usual = {label: look_up(published, label) or spellings[label] for label in spellings}
    known = sorted({*spellings.values(), *usual.values()})
    names = {name for label in known for name in names_for(label)}
    absent = [label for label in wanted if essence(label) not in names]
    for label in absent:
        # A scale may list grades that this dataset lacks. Any other stranger is a typing mistake.
        if not label[:1].isdigit() or len(absent) == len(wanted):
            raise UserError(f"In data.labels: {unknown('label', label, known)}")

    def class_of(label: str) -> str | None:
        if isinstance(wanted, list):
            listed = look_up(dict.fromkeys(wanted, "kept"), label, usual[label])
            return usual[label] if listed else None
        new = look_up(wanted, label, usual[label]) or usual[label]
        return None if new == DROP else new

    classes = {label: class_of(label) for label in usual}
    respelt = usual_spellings(filter(None, classes.values()))
    return {label: new and respelt[new] for label, new in classes.items()}
