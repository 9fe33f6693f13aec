"""One image of a dataset, and what is known about it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

UNLABELLED = "unlabelled"
NO_PATIENT = "scan:"
"""Starts the name of a group that no patient id stands behind."""


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


@dataclass(frozen=True)
class Sample:
    name: str
    """The image's path within the dataset, which does not change when the dataset moves."""
    image: Path
    label: str
    masks: tuple[Path, ...] = ()
    group: str | None = None
    split: Split | None = None

    @property
    def has_patient(self) -> bool:
        return self.group is not None and not self.group.startswith(NO_PATIENT)


def split_named(text: str) -> Split | None:
    """The split that a folder or a cell names: `Train`, `val`, `test_set`, `training data`."""
    word = text.casefold().removesuffix("set").removesuffix("data").rstrip(" _-")
    return SPLIT_NAMES.get(word)


def gather[Item, Key: Hashable](
    items: Iterable[Item], key: Callable[[Item], Key]
) -> dict[Key, list[Item]]:
    gathered = defaultdict(list)
    for item in items:
        gathered[key(item)].append(item)
    return dict(gathered)


def by_group(samples: Iterable[Sample]) -> dict[str | None, list[Sample]]:
    return gather(samples, lambda sample: sample.group)
