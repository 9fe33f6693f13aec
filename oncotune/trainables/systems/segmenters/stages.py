"""What the frozen levels of an encoder compute once, for all trials."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch

from oncotune.trainables.imaging.augmentation import augment_pair
from oncotune.trainables.imaging.batches import to_images, to_masks, to_pixels
from oncotune.trainables.networks.compute import seeded
from oncotune.trainables.networks.frozen import Frozen
from oncotune.trainables.networks.pyramid import first_levels, to_rows


@dataclass(frozen=True)
class PairedView:
    """One of a fixed pool of augmented copies. The pixels seed it, so masks can follow later."""

    preset: str
    number: int
    size: int

    def with_masks(self, batch: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with seeded(zlib.crc32(batch.tobytes(), self.number)):
            pair = augment_pair(
                self.preset, to_images(batch, self.size), to_masks(masks, self.size)
            )
        return to_pixels(pair[0]), pair[1][:, 0].byte().cpu().numpy()

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self.with_masks(batch, np.zeros(batch.shape[:3], np.uint8))[0]


@dataclass(frozen=True)
class Levels(Frozen):
    count: int

    @torch.inference_mode()
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        levels = first_levels(self.network, to_images(batch, self.size), self.count)
        return to_rows(levels).half().cpu().numpy()
