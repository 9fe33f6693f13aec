"""Between stored pixels and the tensors that networks take."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from oncotune.trainables.networks.compute import device


def to_images(pixels: np.ndarray, size: int) -> Tensor:
    """uint8 (batch, side, side, channels) to float (batch, channels, size, size) in [0, 1]."""
    images = torch.tensor(pixels, device=device()).permute(0, 3, 1, 2) / 255
    if images.shape[-1] == size:
        return images
    return functional.interpolate(images, size, mode="bilinear", antialias=True)


def to_masks(masks: np.ndarray, size: int) -> Tensor:
    """Class numbers (batch, side, side) to float (batch, 1, size, size)."""
    numbers = torch.tensor(masks, device=device())[:, None].float()
    return functional.interpolate(numbers, size, mode="nearest-exact")


def to_pixels(images: Tensor) -> np.ndarray:
    return (images.permute(0, 2, 3, 1) * 255).round().byte().cpu().numpy()
