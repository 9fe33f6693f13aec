"""Between stored pixels and the tensors that networks take."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from oncotune.trainables.networks.compute import device


def to_images(pixels: np.ndarray, size: int) -> Tensor:
    """uint8 (batch, side, side, channels) to float (batch, channels, size, size) in [0, 1]."""
    images = torch.tensor(pixels, device=device()).permute(0, 3, 1, 2) / 255
    if images.shape[2:] == (size, size):
        return images
    return functional.interpolate(images, size, mode="bilinear", antialias=True)


def to_masks(masks: np.ndarray, size: int) -> Tensor:
    """Class numbers (batch, side, side) to float (batch, 1, size, size)."""
    numbers = torch.tensor(masks, device=device())[:, None].float()
    return functional.interpolate(numbers, size, mode="nearest-exact")


def to_tensor(rows: np.ndarray) -> Tensor:
    """Cached features, which may be stored in half precision."""
    layout = torch.channels_last if rows.ndim == 4 else torch.contiguous_format
    return torch.from_numpy(rows).to(device(), torch.float32, memory_format=layout)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 0] if pixels.shape[3] == 1 else pixels.mean(3).round().astype(np.uint8)


def to_pixels(images: Tensor) -> np.ndarray:
    return (images.permute(0, 2, 3, 1) * 255).round().byte().cpu().numpy()
