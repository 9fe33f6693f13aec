"""An audited dataset, decoded for training."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oncotune.data.audit import MOST_THREADS, Audit
from oncotune.data.images import stack
from oncotune.data.regions import mask_classes, read_regions
from oncotune.data.sample import Sample, Split
from oncotune.data.survey import Scan
from oncotune.errors import UserError
from oncotune.spool import joined, taken


@dataclass(frozen=True)
class Dataset:
    samples: Sequence[Sample]
    classes: tuple[str, ...]
    pixels: dict[Split, np.ndarray]
    """uint8, shaped (images, side, side, 1 or 3). Three channels if any image has colour."""
    labels: dict[Split, np.ndarray]
    """Each image's class number or, for segmenting, its mask at the side of the pixels."""
    scans: Mapping[Path, Scan]

    def part(self, split: Split) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == split]

    def own_mask(self, sample: Sample) -> np.ndarray:
        """At the image's own size."""
        scan = self.scans[sample.image]
        return read_regions(sample.masks, (scan.height, scan.width)).as_classes(self.classes)

    @property
    def label_digest(self) -> str:
        digest = hashlib.sha256()
        for labels in self.labels.values():
            digest.update(labels.data)
        return digest.hexdigest()[:16]


def to_dataset(audit: Audit, threads: int = 1) -> Dataset:
    """Takes the pixels out of an audit that was given a `side`, so that they are held only once."""
    samples, squares = audit.samples, audit.survey.squares
    shapes = {path: (scan.height, scan.width) for path, scan in audit.survey.scans.items()}
    side, _, channels = max(square.shape for square in squares.values())
    pixels = {
        split: stack([squares.pop(s.image) for s in samples if s.split == split], channels)
        for split in Split
    }
    if audit.inventory.segments:
        with ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
            masks = list(
                pool.map(lambda s: read_regions(s.masks, shapes[s.image]).shrink(side), samples)
            )
        classes = mask_classes(masks, audit.inventory.data.mask_classes)
        every = joined((mask.as_classes(classes)[None] for mask in masks), len(masks))
    else:
        classes = tuple(sorted({sample.label for sample in samples}))
        every = np.array([classes.index(sample.label) for sample in samples])
    labels = {
        split: taken(every, np.flatnonzero([s.split == split for s in samples])) for split in Split
    }
    if bare := [split for split in Split if audit.inventory.segments and not labels[split].any()]:
        raise UserError(
            f"No {' or '.join(bare)} image has a lesion in its mask, so Dice is undefined. "
            "Add images with lesions, or give a split that has some in every part."
        )
    return Dataset(samples, classes, pixels, labels, audit.survey.scans)
