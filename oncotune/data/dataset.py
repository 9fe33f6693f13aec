"""An audited dataset, decoded for training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oncotune.data.audit import Audit
from oncotune.data.images import stack
from oncotune.data.sample import Sample, Split


@dataclass(frozen=True)
class Dataset:
    samples: Sequence[Sample]
    pixels: dict[Split, np.ndarray]
    """uint8, shaped (images, side, side, 1 or 3). Three channels if any image has colour."""

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({sample.label for sample in self.samples}))

    def part(self, split: Split) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == split]

    def labels(self, split: Split) -> np.ndarray:
        return np.array([self.classes.index(sample.label) for sample in self.part(split)])


def to_dataset(audit: Audit) -> Dataset:
    """Takes the pixels out of an audit that was given a `side`, so that they are held only once."""
    squares = audit.survey.squares
    channels = max(square.shape[2] for square in squares.values())
    pixels = {
        split: stack([squares.pop(s.image) for s in audit.samples if s.split == split], channels)
        for split in Split
    }
    return Dataset(audit.samples, pixels)
