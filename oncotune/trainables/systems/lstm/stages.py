"""From a scan to the feature maps of its enhanced region."""

from dataclasses import dataclass

import numpy as np

from oncotune.searchers.space import Config
from oncotune.trainables.imaging import filters, regions
from oncotune.trainables.imaging.augmentation import Distortion
from oncotune.trainables.imaging.batches import to_grey, to_images, to_pixels
from oncotune.trainables.imaging.scalers import stretched
from oncotune.trainables.imaging.views import View
from oncotune.trainables.learners.on_trunk import Maps, trunk_chains
from oncotune.trainables.stages import Chain, SharedStage

DISK_RADIUS, TOLERANCE = 15, 0.1
# Of the image's side, all round. A region is often a few bright pixels, which say little alone.
PADDING = 0.25
TURNS = Distortion(horizontal_flip=True, vertical_flip=True, eighth_turns=True)


@dataclass(frozen=True)
class Enhance(SharedStage):
    size: int

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        smooth = filters.bilateral(filters.gaussian(filters.median(to_images(batch, self.size))))
        pixels = to_pixels(stretched(smooth))
        inside = np.array([regions.breast(grey) for grey in to_grey(pixels)])
        return filters.top_hat_enhanced(pixels * inside[..., None], DISK_RADIUS)


@dataclass(frozen=True)
class CropToRegion(SharedStage):
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        side = batch.shape[1]
        grown = (regions.grow_region(grey / 255, TOLERANCE) for grey in to_grey(batch))
        boxes = (regions.padded_box(region, round(PADDING * side)) for region in grown)
        crops = (pixels[box][None] for pixels, box in zip(batch, boxes, strict=True))
        return np.concatenate([to_pixels(to_images(crop, side)) for crop in crops])


def chains(config: Config) -> dict[str, Chain]:
    size = config["size"]
    before: dict[str, Chain] = {
        "region": (Enhance(size), CropToRegion()),
        "enhanced": (Enhance(size),),
        "none": (),
    }
    copies = [View(TURNS, number, size) for number in range(1, config["views"])]
    return trunk_chains(before[config["preprocessing"]], copies, Maps(config["backbone"], size))
