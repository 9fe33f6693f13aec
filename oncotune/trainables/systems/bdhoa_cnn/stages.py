"""Scaling, the neuro-fuzzy filter, and what each branch takes from its result."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.utils import vector_to_parameters

from oncotune.trainables.imaging import filters
from oncotune.trainables.imaging.batches import to_grey, to_images, to_pixels
from oncotune.trainables.imaging.neuro_fuzzy import Sugeno
from oncotune.trainables.imaging.scalers import stretched
from oncotune.trainables.imaging.texture import haar_features, texture_features
from oncotune.trainables.networks.compute import device
from oncotune.trainables.stages import SharedStage


@dataclass(frozen=True)
class Scale(SharedStage):
    size: int

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return to_pixels(stretched(to_images(batch, self.size)))


@dataclass(frozen=True)
class Denoise(SharedStage):
    weights: tuple[float, ...]

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        system = Sugeno().to(device())
        vector_to_parameters(torch.tensor(self.weights, device=device()), system.parameters())
        return to_pixels(system.denoise(to_images(batch, batch.shape[1])))


@dataclass(frozen=True)
class Texture:
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return texture_features(to_grey(batch))


@dataclass(frozen=True)
class Wavelets:
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return haar_features(to_grey(to_pixels(filters.median(to_images(batch, batch.shape[1])))))
