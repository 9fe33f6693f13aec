"""Splits by group, so that no patient or copied scan is on two sides."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from oncotune.data.sample import Sample, Split
from oncotune.errors import UserError, some

SHARES = {Split.TRAIN: 0.6, Split.VALIDATION: 0.2, Split.TEST: 0.2}


def join_groups(samples: Sequence[Sample], contents: Sequence[bytes]) -> list[Sample]:
    """Give every sample a group: its stated one, joined with any that holds the same pixels."""
    names = [sample.group or sample.name for sample in samples]
    joined = {name: name for name in names}

    def root(name: str) -> str:
        while joined[name] != name:
            name = joined[name]
        return name

    first_holder: dict[bytes, str] = {}
    for name, content in zip(names, contents, strict=True):
        low, high = sorted((root(name), root(first_holder.setdefault(content, name))))
        joined[high] = low
    return [replace(sample, group=root(name)) for sample, name in zip(samples, names, strict=True)]


def by_group(samples: Sequence[Sample]) -> dict[str | None, list[Sample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.group].append(sample)
    return groups


def deal(samples: Sequence[Sample], shares: Mapping[Split, float], seed: int) -> list[Sample]:
    """Deal whole groups, rarest class first, each to the part that most lacks its classes."""
    totals, groups = Counter(sample.label for sample in samples), by_group(samples)
    counts = {name: Counter(sample.label for sample in group) for name, group in groups.items()}
    held: dict[Split, Counter[str]] = {part: Counter() for part in shares}

    def turn(name: str | None) -> tuple[int, bytes]:
        rarity = min(totals[label] for label in counts[name])
        return rarity, hashlib.sha256(f"{seed} {name}".encode()).digest()

    def need(part: Split, count: Counter[str]) -> tuple[int, float]:
        absent = sum(not held[part][label] for label in count)
        fullness = sum(
            images * (held[part][label] + images / 2) / (totals[label] * shares[part])
            for label, images in count.items()
        )
        return absent, -fullness

    dealt = []
    for name in sorted(groups, key=turn):
        _, part = max((need(part, counts[name]), part) for part in shares)
        held[part] += counts[name]
        dealt += [replace(sample, split=part) for sample in groups[name]]
    return dealt


def refuse_leaks(samples: Sequence[Sample]) -> None:
    leaks = []
    for name, group in by_group(samples).items():
        if len(sides := {sample.split: sample.name for sample in group}) > 1:
            places = ", ".join(f"{image} is in {split}" for split, image in sides.items())
            leaks.append(f"  {name}: {places}")
    if leaks:
        listed = some(leaks, most=10, separator="\n")
        raise UserError(
            f"These groups, or copies of one image, cross the given split:\n{listed}\n"
            "Move each to one side, or remove the split column to have a split made."
        )


def refuse_empty_classes(samples: Sequence[Sample]) -> None:
    labels = sorted({sample.label for sample in samples})
    if len(labels) < 2:
        raise UserError(f"Every image is labelled {labels[0]!r}. Add a second class.")
    present = {(sample.label, sample.split) for sample in samples}
    for label in labels:
        if empty := [part for part in Split if (label, part) not in present]:
            own = [sample for sample in samples if sample.label == label]
            raise UserError(
                f"The class {label!r} has no {' or '.join(empty)} images (in all: {len(own)} "
                f"images, {len(by_group(own))} groups). Each class needs a group in each of train, "
                "validation and test. Add images of it, merge it with another, or remove its rows."
            )


def split_samples(samples: Sequence[Sample], seed: int) -> list[Sample]:
    """Keep a given split, making the part that it lacks, or else make all three parts."""
    refuse_leaks(samples)
    given = {sample.split for sample in samples}
    if given <= {None, Split.TRAIN}:
        samples = deal(samples, SHARES, seed)
    elif given in ({Split.TRAIN, Split.TEST}, {Split.TRAIN, Split.VALIDATION}):
        held_out = [replace(s, split=Split.TEST) for s in samples if s.split != Split.TRAIN]
        training = [sample for sample in samples if sample.split == Split.TRAIN]
        shares = {Split.TRAIN: 0.75, Split.VALIDATION: 0.25}
        samples = held_out + deal(training, shares, seed)
    refuse_empty_classes(samples)
    return sorted(samples, key=lambda sample: sample.name)
