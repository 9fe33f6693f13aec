"""Cleaning, and the backbone's maps for the epochs in which it is frozen."""

from dataclasses import dataclass

import numpy as np

from oncotune.searchers.space import Config
from oncotune.trainables.imaging import filters
from oncotune.trainables.imaging.augmentation import Distortion
from oncotune.trainables.imaging.batches import to_images, to_pixels
from oncotune.trainables.imaging.scalers import stretched
from oncotune.trainables.imaging.views import View
from oncotune.trainables.learners.on_trunk import Maps, trunk_chains
from oncotune.trainables.parameters import NO_BACKBONE
from oncotune.trainables.stages import Chain, SharedStage

AUGMENTATION = Distortion(rotation=20, zoom=0.15, horizontal_flip=True)
MOST_VIEWS = 5


@dataclass(frozen=True)
class Clean(SharedStage):
    """Normalises, denoises, and removes bright specks by opening."""

    size: int

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        pixels = to_pixels(filters.median(stretched(to_images(batch, self.size))))
        return filters.dilate(filters.erode(pixels, 1), 1)


def views(config: Config) -> int:
    return min(max(config["frozen_epochs"], 1), MOST_VIEWS) if config["augment"] else 1


def chains(config: Config) -> dict[str, Chain]:
    size = config["size"]
    before = (Clean(size),) if config["preprocessing"] else ()
    if config["backbone"] == NO_BACKBONE:
        return {"pixels": before}
    copies = [View(AUGMENTATION, number, size) for number in range(1, views(config))]
    return trunk_chains(before, copies, Maps(config["backbone"], size))
