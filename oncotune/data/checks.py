"""Faults that do not change the split: in masks, in the balance of classes, in the files."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path

import numpy as np

from oncotune.data.findings import Finding, Level, bullets, count, option
from oncotune.data.sample import Sample, gather
from oncotune.data.survey import Survey
from oncotune.errors import some

IMBALANCE = 3
MOST_LESION, FILLED = 0.9, "cover nearly the whole image"
LESION_FREE = re.compile(
    r"normal|healthy|negative|control|no[ _-]?(lesion|tumou?r|finding)s?", re.I
)
TELLING = 0.85
"""A balanced accuracy, from a file's size or format alone, that is worth a warning."""
FEWEST_TO_TELL = 5
SIZE_BINS = 8


def check_masks(
    samples: Sequence[Sample], survey: Survey, name: Callable[[Path], str], level: Level
) -> Iterator[Finding]:
    """`level` is for the faults that make masks unusable."""
    faults: dict[tuple[str, str], dict[str, str]] = {}

    def add(cause: str, fix: str, file: str, detail: str = "") -> None:
        faults.setdefault((cause, fix), {})[file] = f"{file}{detail and ': '}{detail}"

    for sample in samples:
        scan = survey.scans[sample.image]
        for mask in sample.masks:
            outline = survey.outlines.get(mask)
            if outline is None:
                fix = "Repair or replace each."
                add("cannot be read", fix, name(mask), survey.faults[mask])
            elif outline[:2] != scan[:2]:
                fix = "Masks are never stretched. Save each at its image's size."
                sizes = f"{outline.width} x {outline.height}, for {scan.width} x {scan.height}"
                add("differ from their image in size", fix, name(mask), sizes)
            elif not outline.two_toned:
                add("look like pictures", "Check that these files are masks.", name(mask))
            elif outline.lesion > MOST_LESION:
                fix = "Lesions should be white on black. Invert each that is not."
                add(FILLED, fix, name(mask))
    marked = sum(outline.lesion > 0 for outline in survey.outlines.values())
    for (cause, fix), lines in faults.items():
        message = f"Masks that {cause} ({len(lines):,}):{bullets(lines.values())}{fix}"
        few = cause == FILLED and len(lines) <= marked / 2  # These may be tight crops.
        yield Finding(Level.WARNING if few else level, "masks", message, list(lines))


def check_lesions(samples: Sequence[Sample], survey: Survey) -> Iterator[Finding]:
    """Images whose mask disagrees with most of their class about there being a lesion."""

    def has_lesion(sample: Sample) -> bool:
        return any(mask in survey.faults or survey.outlines[mask].lesion for mask in sample.masks)

    for label, own in sorted(gather(samples, lambda sample: sample.label).items()):
        if len(sides := gather(own, has_lesion)) == 2:
            lesions_are_odd = len(sides[True]) < len(sides[False]) / 4
            names = [sample.name for sample in sides[lesions_are_odd]]
            cause = "a lesion in their mask" if lesions_are_odd else "no mask, or an empty one"
            message = (
                f"{len(names):,} of {count(len(own), 'image')} labelled {label!r} have "
                f"{cause}: {some(names, 3)}. Check their masks and labels."
            )
            yield Finding(Level.WARNING, "masks", message, names)


def check_unmarked(samples: Sequence[Sample]) -> Iterator[Finding]:
    """Segmenting takes an image without a mask for normal, which is wrong if it was overlooked."""
    for label, own in sorted(gather(samples, lambda sample: sample.label).items()):
        names = [sample.name for sample in own if not sample.masks]
        if 0 < len(names) < len(own):
            message = (
                f"{len(names):,} of {count(len(own), 'image')} labelled {label!r} have no mask: "
                f"{some(names, 3)}. Give each a mask, or remove it. If they have no lesion, give "
                "them an empty mask, or a class of their own such as 'normal'."
            )
            yield Finding(Level.ERROR, "masks", message, names)
        elif 0 < len(names) < len(samples) and not LESION_FREE.fullmatch(label):
            message = (
                f"No image labelled {label!r} has a mask. Add their masks. If they have no lesion, "
                f"say so with {option(f'labels.{label}', 'normal')}."
            )
            yield Finding(Level.ERROR, "masks", message, names)


def check_blanks(samples: Sequence[Sample], survey: Survey) -> Iterator[Finding]:
    if names := [sample.name for sample in samples if not survey.thumbnails[sample.image].any()]:
        message = f"Nothing shows in {some(names)}. Export each again, or remove it."
        yield Finding(Level.WARNING, "blank", message, names)


def check_balance(samples: Sequence[Sample]) -> Iterator[Finding]:
    counts = Counter(sample.label for sample in samples).most_common()
    (common, most), (rare, fewest) = counts[0], counts[-1]
    if most >= IMBALANCE * fewest:
        message = (
            f"The classes are imbalanced: {most:,} {common!r} to {fewest:,} {rare!r}. Always "
            f"answering {common!r} is {most / len(samples):.0%} accurate, so judge models by AUC "
            "or balanced accuracy."
        )
        yield Finding(Level.WARNING, "imbalance", message)


def telling(values: Sequence[Hashable], members: np.ndarray) -> float:
    """The balanced accuracy of guessing each image's class from the others that share its value."""
    numbers = {value: number for number, value in enumerate(set(values))}
    codes = np.array([numbers[value] for value in values])
    inside, outside = (
        (np.bincount(codes, side)[codes] - side) / (side.sum() - side)
        for side in (members, ~members)
    )
    credit = (1 + np.sign(inside - outside) * np.where(members, 1, -1)) / 2
    return float(credit[members].mean() + credit[~members].mean()) / 2


def check_shortcuts(samples: Sequence[Sample], survey: Survey) -> Iterator[Finding]:
    """Classes from different sources differ in size or format, which a network can learn."""
    # One image for each group and class, or a patient's scans would vouch for each other.
    chosen = list({(sample.group, sample.label): sample for sample in samples}.values())
    scans = [survey.scans[sample.image] for sample in chosen]
    labels = np.array([sample.label for sample in chosen])
    width, height = np.array([scan[:2] for scan in scans]).T
    bins = max(1, min(SIZE_BINS, len(chosen) // FEWEST_TO_TELL))
    edges = np.arange(1, bins) * len(chosen) // bins
    binned = [
        np.digitize(side, np.sort(side)[edges]).tolist() for side in (width, height, width / height)
    ]
    traits: dict[str, list[Sequence[Hashable]]] = {
        "size": [[scan[:2] for scan in scans], *binned],
        "format": [[scan.format for scan in scans]],
    }
    classes = [
        label
        for label, images in sorted(Counter(labels.tolist()).items())
        if FEWEST_TO_TELL <= images <= len(chosen) - FEWEST_TO_TELL
    ]
    for trait, views in traits.items():
        scores = {label: max(telling(view, labels == label) for view in views) for label in classes}
        if told := [label for label, score in scores.items() if score >= TELLING]:
            message = (
                f"Image {trait} gives the class away: alone, it tells {some(map(repr, told))} from "
                f"the rest with {max(scores.values()):.0%} balanced accuracy. A model may learn "
                "the source instead of the disease. Export every class in the same way."
            )
            yield Finding(Level.WARNING, "shortcut", message)
