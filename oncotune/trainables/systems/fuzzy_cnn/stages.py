"""From a scan to the texture, shape and colour of its brightest region."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from oncotune.trainables.imaging import filters, regions, texture
from oncotune.trainables.imaging.batches import to_grey, to_images, to_pixels
from oncotune.trainables.imaging.clustering import fuzzy_c_means
from oncotune.trainables.imaging.scalers import divided, stretched
from oncotune.trainables.stages import SharedStage

# Three centres are found as well from a ninth of the pixels.
SAMPLE_STRIDE = 3
BINS = 32
# With this margin, even one pixel in a corner has four blocks that hold a 3 x 3 neighbourhood.
MARGIN = 5


def brightest_cluster(images: Tensor, weighted: bool) -> np.ndarray:
    grey = images.mean(1, keepdim=True)
    mean, variance = filters.local_moments(grey)
    x = torch.cat([grey, mean, variance.sqrt()], 1)
    x = divided(x - x.mean((2, 3), True), x.std((2, 3), keepdim=True))
    clusters = fuzzy_c_means(x[..., ::SAMPLE_STRIDE, ::SAMPLE_STRIDE].flatten(2), weighted)
    nearest = clusters.gaps(x.flatten(2)).min(1).indices
    brightest = clusters.v[..., 0].argmax(1, keepdim=True)
    return (nearest == brightest).view_as(grey[:, 0]).cpu().numpy()


def region_features(pixels: np.ndarray, region: np.ndarray) -> np.ndarray:
    box = to_grey(pixels[regions.padded_box(region, MARGIN)][None])
    blocks = [part for half in np.array_split(box, 2, 1) for part in np.array_split(half, 2, 2)]
    matrices = np.concatenate([texture.cross_diagonal_matrix(block) for block in blocks])
    colours = texture.histograms(pixels[region].T // (256 // BINS), BINS)
    shape = regions.centre_distances(region)
    return np.concatenate([texture.haralick(matrices).ravel(), shape, colours.ravel()])


@dataclass(frozen=True)
class RegionFeatures(SharedStage):
    size: int
    weighted: bool

    def _regions(self, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        images = stretched(filters.bilateral(to_images(batch, self.size)))
        found = map(regions.largest_component, brightest_cluster(images, self.weighted))
        return to_pixels(images), np.array(list(found))

    def pictures(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        smooth, found = self._regions(batch)
        return {"Bilateral filter": smooth, "Brightest region": smooth * found[..., None]}

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return np.array(list(map(region_features, *self._regions(batch))))
