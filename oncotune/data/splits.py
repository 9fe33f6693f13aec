"""Splits by group, so that no patient or copied scan is on two sides."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from oncotune.data.findings import Finding, Level, about_sets, bullets, count, option
from oncotune.data.sample import Sample, Split, by_group, gather
from oncotune.data.settings import DECLINED
from oncotune.errors import UserError, some

SHARES = {Split.TRAIN: 0.6, Split.VALIDATION: 0.2, Split.TEST: 0.2}
TRAINING_SHARES = {Split.TRAIN: 0.75, Split.VALIDATION: 0.25}
LEAK_CAVEAT = (
    "The split leaks (data.leaks=keep): patients or copied scans are on both sides, so the scores "
    "are too high. Use them only to compare with figures published on the same split."
)


def deal_groups[Part: (Split, int)](
    samples: Sequence[Sample], shares: Mapping[Part, float], seed: int, pinned: Collection = ()
) -> dict[str | None, Part]:
    """Deal whole groups, rarest class first, each to the part that most lacks its classes.

    The groups named in `pinned` go to the first part.
    """
    totals, groups = Counter(sample.label for sample in samples), by_group(samples)
    counts = {name: Counter(sample.label for sample in group) for name, group in groups.items()}
    groups_with = Counter(label for labels in counts.values() for label in labels)
    held: dict[Part, Counter[str]] = {part: Counter() for part in shares}

    def turn(name: str | None) -> tuple[bool, int, bytes]:
        rarity = min(groups_with[label] for label in counts[name])
        return name not in pinned, rarity, hashlib.sha256(os.fsencode(f"{seed} {name}")).digest()

    def need(part: Part, labels: Counter[str]) -> tuple[float, float]:
        absent = sum(1 / groups_with[label] for label in sorted(labels) if not held[part][label])
        fullness = sum(
            images * (held[part][label] + images / 2) / (totals[label] * shares[part])
            for label, images in sorted(labels.items())
        )
        return absent, -fullness

    dealt = {}
    for name in sorted(groups, key=turn):
        _, part = max((need(part, counts[name]), part) for part in shares)
        part = next(iter(shares)) if name in pinned else part
        held[part] += counts[name]
        dealt[name] = part
    return dealt


def deal(
    samples: Sequence[Sample], shares: Mapping[Split, float], seed: int, pinned: Collection = ()
) -> list[Sample]:
    parts = deal_groups(samples, shares, seed, pinned)
    return [replace(sample, split=parts[sample.group]) for sample in samples]


def deal_evenly(samples: Sequence[Sample], folds: int, seed: int) -> list[int]:
    """Each sample's fold."""
    parts = deal_groups(samples, dict.fromkeys(range(folds), 1 / folds), seed)
    return [parts[sample.group] for sample in samples]


def deal_folds(samples: Sequence[Sample], folds: int, seed: int) -> list[int]:
    """Refuses to leave a fold empty, or a class in only one."""
    dealt = deal_evenly(samples, folds, seed)
    homes = Counter(label for label, _ in set(zip((s.label for s in samples), dealt, strict=True)))
    if min(homes.values()) < 2 or len(set(dealt)) < folds:
        own = gather(samples, lambda sample: sample.label)
        counts = some(f"{label!r} has {len(by_group(own[label]))}" for label in sorted(own))
        raise UserError(
            f"The groups outside the test split ({counts}) cannot fill {folds} folds so that "
            "every class is in two. Use fewer folds, or none."
        )
    return dealt


def crossing(samples: Sequence[Sample]) -> list[list[Sample]]:
    return [group for group in by_group(samples).values() if len({s.split for s in group}) > 1]


def describe_leak(group: Sequence[Sample]) -> str:
    sides = gather(group, lambda sample: sample.split)
    places = "; ".join(
        f"{some((s.name for s in sides[part]), 2)} in {part}" for part in Split if part in sides
    )
    return f"{f'patient {group[0].group}' if group[0].has_patient else 'copies'}: {places}"


def settle_leaks(samples: Sequence[Sample], policy: str) -> tuple[list[Sample], list[Finding]]:
    if not (leaks := crossing(samples)):
        return list(samples), []
    cause = (
        f"The given split leaks, with {count(len(leaks), 'group')} on more than one side:"
        f"{bullets(map(describe_leak, leaks), 10)}"
    )
    level, fix = {
        "refuse": (
            Level.ERROR,
            f"Add {option('leaks', 'move')} to move them out of the held-out side. Only to compare "
            f"with published figures, {option('leaks', 'keep')} keeps the leak and says so.",
        ),
        "keep": (Level.WARNING, f"The leak is kept. {option('leaks', 'move')} would repair it."),
        "move": (
            Level.WARNING,
            "Each group was moved out of the held-out side, which ends the leak.",
        ),
    }[policy]
    if policy == "move":
        homes = {
            group[0].group: next(part for part in Split if any(s.split == part for s in group))
            for group in leaks
        }
        samples = [replace(s, split=homes.get(s.group, s.split)) for s in samples]
    sets = [[sample.name for sample in group] for group in leaks]
    return list(samples), [about_sets(level, "leaks", cause + fix, sets)]


def split_samples(
    samples: Sequence[Sample], seed: int, leaks: str, pinned: Collection = ()
) -> tuple[list[Sample], list[Finding]]:
    """Keep a given split, making the part that it lacks, or else make all three parts."""
    given, note = {sample.split for sample in samples}, ""
    if len(given) > 1 and (None in given or Split.TRAIN not in given):
        outside = some(sample.name for sample in samples if not sample.split)
        fault = f"leaves out {outside}" if outside else "has no training part"
        raise UserError(
            f"The given split {fault}. Complete it, or have a split made: "
            f"{option('columns.split', DECLINED)}."
        )
    samples, findings = settle_leaks(samples, leaks)
    if len(given) == 1:
        if only := given.pop():
            note = f"Every image is marked {only}, so a new split was made."
        samples = deal(samples, SHARES, seed, pinned)
    elif len(given) == 2:
        note = "The given split has no validation part, so that is a quarter of its training part."
        if Split.TEST not in given:
            note = (
                "The given split has no test part, so its validation part is the test, "
                "and a quarter of its training part is the validation."
            )
        training = [sample for sample in samples if sample.split == Split.TRAIN]
        held_out = [replace(s, split=Split.TEST) for s in samples if s.split != Split.TRAIN]
        samples = held_out + deal(training, TRAINING_SHARES, seed, pinned)
    findings += [Finding(Level.INFO, "split", note)] if note else []
    return sorted(samples, key=lambda sample: sample.name), findings


def small_classes(samples: Sequence[Sample], level: Level) -> Iterator[Finding]:
    for label, own in sorted(gather(samples, lambda sample: sample.label).items()):
        if empty := [part for part in Split if all(sample.split != part for sample in own)]:
            message = (
                f"The class {label!r} has no {' or '.join(empty)} images: in all it has "
                f"{count(len(own), 'image')} in {count(len(by_group(own)), 'group')}, and it needs "
                "a group in each of train, validation and test. Add images, merge it with "
                f"{option(f'labels.{label}', 'OTHER')}, or use {option(f'labels.{label}', 'drop')}."
            )
            yield Finding(level, "small_class", message, [sample.name for sample in own])
