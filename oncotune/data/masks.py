"""Which pixels of a mask are lesion, however it was saved."""

from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from oncotune.data.images import decode
from oncotune.errors import UserError

MOST_CLASSES = 16
"""More tones than this come from smoothing or compression, not from classes."""
FEW_CLASSES = 6
"""So few tones in a lossless file are all meant, even 1 beside 255."""


def tones_of(image: Image.Image) -> Image.Image:
    """In mode L, with the background darkest, however the mask was saved."""
    if image.mode in ("1", "L"):
        return image.convert("L")
    if image.mode == "F":
        values = np.asarray(image)
        return Image.fromarray(np.ceil(values / (values.max() or 1) * 255).astype(np.uint8))
    red, green, blue, alpha = image.convert("RGBA").split()
    tones = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    if alpha.getextrema()[0] == 0:  # Painted on a transparent layer, perhaps in black.
        painted = ImageChops.darker(tones, alpha)
        return painted if painted.getbbox() else alpha
    if image.mode == "P" and not tones.getbbox():  # Class numbers, with no colours assigned.
        return Image.fromarray(np.asarray(image))
    return tones


def background_limit(histogram: np.ndarray, lossy: bool) -> int:
    """The brightest tone that is not lesion."""
    used = np.flatnonzero(histogram)
    if len(used) == 1:
        return int(used[0]) if MOST_CLASSES < used[0] < 128 else 0  # A colour map's background.
    halfway = (used[0] + used[-1]) // 2
    ringing = used[1] - used[0] < 8 and used[-1] > 128 and (lossy or len(used) > FEW_CLASSES)
    return int(halfway if len(used) > MOST_CLASSES or ringing else used[0])


def lesion_of(image: Image.Image) -> np.ndarray:
    tones = tones_of(image)
    return np.asarray(tones) > background_limit(np.array(tones.histogram()), image.format == "JPEG")


def measure_mask(image: Image.Image) -> tuple[float, bool]:
    """The share of the image that is lesion, and whether it looks like a mask at all."""
    histogram = np.array(tones_of(image).histogram()) / (image.width * image.height)
    used = np.flatnonzero(histogram)
    extremes = histogram[:16].sum() + histogram[-16:].sum()
    lesion = histogram[background_limit(histogram, image.format == "JPEG") + 1 :].sum()
    return float(lesion), bool(len(used) <= MOST_CLASSES or extremes > 0.85)


def read_mask(*paths: str | PathLike[str], shape: tuple[int, int] | None = None) -> np.ndarray:
    """The union of an image's masks: bool, shaped (height, width). It is never stretched.

    Given the image's `shape`, a mask of another shape is refused, and no paths give an empty mask.
    """
    union = None if shape is None else np.zeros(shape, bool)
    for path in paths:
        lesion = lesion_of(image := decode(Path(path)).image)
        if union is not None and union.shape != lesion.shape:
            raise UserError(
                f"The mask {path} is {image.width} x {image.height}, not {union.shape[1]} x "
                f"{union.shape[0]}. Save it at its image's size."
            )
        union = lesion if union is None else union | lesion
    if union is None:
        raise TypeError("read_mask needs a path or a shape")
    return union
