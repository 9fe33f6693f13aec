"""Between stored pixels and the tensors that networks take."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from oncotune.trainables.networks.compute import device

Rows = np.ndarray | Tensor
"""Arrays in training, and tensors while a graph is traced."""


def are_pixels(rows: Rows) -> bool:
    return rows.dtype == (torch.uint8 if isinstance(rows, Tensor) else np.uint8)


def resampling(before: int, after: int) -> Tensor:
    """The matrix of a bilinear resize with antialiasing."""
    sources, targets = (torch.arange(n, device=device()) + 0.5 for n in (before, after))
    scale = (sources.amax(0) + 0.5) / after  # As a tensor, so that a graph takes any size.
    weights = (1 - (sources - scale * targets[:, None]).abs() / scale.clamp(min=1)).relu()
    return weights / weights.sum(1, keepdim=True)


def resized(images: Tensor, size: int) -> Tensor:
    if images.shape[2:] == (size, size):
        return images
    if torch.compiler.is_exporting():  # Runtimes differ in how they antialias.
        return resampling(images.shape[2], size) @ images @ resampling(images.shape[3], size).T
    return functional.interpolate(images, size, mode="bilinear", antialias=True)


def to_images(pixels: Rows, size: int) -> Tensor:
    """uint8 (batch, side, side, channels) to float (batch, channels, size, size) in [0, 1]."""
    levels = pixels if isinstance(pixels, Tensor) else torch.tensor(pixels, device=device())
    return resized(levels.permute(0, 3, 1, 2).float() / 255, size)


def to_masks(masks: np.ndarray, size: int) -> Tensor:
    """Class numbers (batch, side, side) to float (batch, 1, size, size)."""
    numbers = torch.tensor(masks, device=device())[:, None].float()
    return functional.interpolate(numbers, size, mode="nearest-exact")


def to_tensor(rows: Rows) -> Tensor:
    """Cached features, which may be stored in half precision."""
    layout = torch.channels_last if rows.ndim == 4 else torch.contiguous_format
    return torch.as_tensor(rows).to(device(), torch.float32, memory_format=layout)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 0] if pixels.shape[3] == 1 else pixels.mean(3).round().astype(np.uint8)


def to_pixels(images: Tensor) -> np.ndarray:
    return (images.permute(0, 2, 3, 1) * 255).round().byte().cpu().numpy()
