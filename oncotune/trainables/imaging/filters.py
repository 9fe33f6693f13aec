"""Smoothing and morphology, on whole batches."""

import math

import numpy as np
import torch
from kornia import filters
from torch import Tensor

RANGE_SIGMA, SPATIAL_SIGMA = 0.1, 2.0


def median(images: Tensor) -> Tensor:
    return filters.median_blur(images, 3, "reflect")


def gaussian(images: Tensor) -> Tensor:
    return filters.gaussian_blur2d(images, 7, (1.0, 1.0))


def bilateral(images: Tensor) -> Tensor:
    return filters.bilateral_blur(images, 5, RANGE_SIGMA, (SPATIAL_SIGMA, SPATIAL_SIGMA))


def local_moments(images: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of each 5 x 5 window."""
    mean, of_squares = (filters.box_blur(x, 5, separable=True) for x in (images, images.square()))
    return mean, (of_squares - mean.square()).clamp(min=0)


def wiener(images: Tensor) -> Tensor:
    """Takes the noise's variance to be the mean of the local ones."""
    mean, variance = local_moments(images)
    noise = variance.mean((2, 3), keepdim=True)
    signal = (variance - noise).clamp(min=0) / torch.maximum(variance, noise).clamp(min=1e-9)
    return mean + signal * (images - mean)


def dilate(pixels: np.ndarray, radius: int) -> np.ndarray:
    """uint8 (batch, height, width, channels), by a disk.

    A disk is a stack of runs, so this takes time in proportion to its radius, not its area.
    """
    runs, result, reach = pixels.copy(), np.zeros_like(pixels), 0
    for rise in range(radius, -1, -1):
        while reach < math.isqrt(radius**2 - rise**2):
            reach += 1
            raise_by_shifts(runs, pixels, reach, axis=2)
        raise_by_shifts(result, runs, rise, axis=1)
    return result


def raise_by_shifts(target: np.ndarray, source: np.ndarray, shift: int, axis: int) -> None:
    target, source = target.swapaxes(0, axis), source.swapaxes(0, axis)
    ahead, behind = slice(shift, None), slice(max(len(target) - shift, 0))
    for here, there in (ahead, behind), (behind, ahead):
        np.maximum(target[here], source[there], out=target[here])


def erode(pixels: np.ndarray, radius: int) -> np.ndarray:
    return ~dilate(~pixels, radius)


def top_hat_enhanced(pixels: np.ndarray, radius: int) -> np.ndarray:
    """Adds the bright details that opening removes, and takes away those that closing fills."""
    opened, closed = dilate(erode(pixels, radius), radius), erode(dilate(pixels, radius), radius)
    return (3 * pixels.astype(np.int16) - opened - closed).clip(0, 255).astype(np.uint8)
