"""One row of a manifest."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


@dataclass(frozen=True)
class Sample:
    name: str
    """The image as the manifest names it, which does not change when the dataset moves."""
    image: Path
    label: str
    masks: tuple[Path, ...] = ()
    group: str | None = None
    split: Split | None = None
