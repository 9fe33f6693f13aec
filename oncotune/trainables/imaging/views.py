"""Stages that give one of a fixed pool of augmented copies."""

import zlib
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from oncotune.trainables.imaging.augmentation import Distortion, augment_pair, augmentation
from oncotune.trainables.imaging.batches import to_images, to_masks, to_pixels
from oncotune.trainables.networks.compute import seeded


@dataclass(frozen=True)
class View:
    """The same pixels and number give the same copy."""

    preset: str | Distortion
    number: int
    size: int
    title = "Augmented, as in training"

    def repeatable(self, batch: np.ndarray) -> AbstractContextManager:
        return seeded(zlib.crc32(batch.tobytes(), self.number))

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        with self.repeatable(batch):
            return to_pixels(augmentation(self.preset)(to_images(batch, self.size)))


@dataclass(frozen=True)
class PairedView(View):
    """Only the pixels seed it, so masks can follow later."""

    preset: str

    def with_masks(self, batch: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with self.repeatable(batch):
            pair = augment_pair(
                self.preset, to_images(batch, self.size), to_masks(masks, self.size)
            )
        return to_pixels(pair[0]), pair[1][:, 0].byte().cpu().numpy()

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self.with_masks(batch, np.zeros(batch.shape[:3], np.uint8))[0]
