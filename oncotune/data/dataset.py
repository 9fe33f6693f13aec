"""A manifest, decoded and split."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oncotune.data.images import read_squares, stack
from oncotune.data.sample import Sample, Split
from oncotune.data.splits import join_groups, split_samples


@dataclass(frozen=True)
class Dataset:
    samples: list[Sample]
    pixels: dict[Split, np.ndarray]
    fingerprint: str
    """Changes with any pixel, label, group or split, and not when the dataset moves."""

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({sample.label for sample in self.samples}))

    def part(self, split: Split) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == split]

    def labels(self, split: Split) -> np.ndarray:
        return np.array([self.classes.index(sample.label) for sample in self.part(split)])


def load_dataset(listed: list[Sample], side: int, seed: int, threads: int) -> Dataset:
    squares = read_squares([sample.image for sample in listed], side, threads)
    contents = [hashlib.sha256(square.tobytes()).digest() for square in squares]
    samples = split_samples(join_groups(listed, contents), seed)
    rows = list(zip(samples, squares, contents, strict=True))
    facts = [
        (content, sample.label, sample.group, str(sample.split)) for sample, _, content in rows
    ]
    pixels = {
        split: stack([square for sample, square, _ in rows if sample.split == split])
        for split in Split
    }
    return Dataset(samples, pixels, hashlib.sha256(repr(facts).encode()).hexdigest()[:16])
