"""Masks as class numbers: 0 is background, and each tone or colour that is a class has its own."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from oncotune.data.findings import option
from oncotune.data.images import decode
from oncotune.data.masks import MOST_CLASSES, lesion_of, tones_of
from oncotune.errors import UserError, some

ONE_CLASS = ("lesion",)
GREY = 0x010101


def shrunk(numbers: np.ndarray, side: int) -> np.ndarray:
    """A mask with a lesion keeps one, however small."""
    if not numbers.any():
        return np.zeros((side, side), np.uint8)
    layers = (Image.fromarray(np.float32(numbers == n + 1)) for n in range(numbers.max()))
    cover = np.array([layer.resize((side, side), Image.Resampling.BILINEAR) for layer in layers])
    total = cover.sum(0)
    return ((total > total.max() / 2) * (cover.argmax(0) + 1)).astype(np.uint8)


class Regions(NamedTuple):
    numbers: np.ndarray
    """uint8. Number n stands for `values[n - 1]`."""
    values: tuple[str, ...]
    """Tones like `128`, and colours like `#ff0000`."""
    mixed: bool
    """Whether one file holds several values."""

    def shrink(self, side: int) -> "Regions":
        return self._replace(numbers=shrunk(self.numbers, side))

    def as_classes(self, classes: Sequence[str]) -> np.ndarray:
        one = tuple(classes) == ONE_CLASS
        if not one and (strangers := [value for value in self.values if value not in classes]):
            raise UserError(
                f"A mask has the class {some(strangers)}, and the model knows {some(classes, 20)}. "
                "Draw the masks in the tones that it was trained on."
            )
        table = [0, *(1 if one else classes.index(value) + 1 for value in self.values)]
        return np.array(table, np.uint8)[self.numbers]


def colours_of(image: Image.Image) -> np.ndarray:
    """Each pixel as one integer, 0xRRGGBB."""
    if image.mode == "F":  # Deep pixels were scaled to 1, which hides only a class number of 1.
        tones = np.asarray(image)
        return np.ceil(tones * (1 if tones.max() == 1 else 255) - 1e-3).astype(np.uint32) * GREY
    if image.mode not in ("1", "L") and (colour := image.convert("RGB")).getbbox():
        return np.asarray(colour) @ np.array([1 << 16, 1 << 8, 1], np.uint32)
    return np.asarray(tones_of(image), np.uint32) * GREY


def name_of(colour: int) -> str:
    return f"#{colour:06x}" if colour % GREY else str(colour // GREY)


def paint_of(path: Path) -> dict[str, np.ndarray]:
    """Where each value lies in one file."""
    decoded = decode(path)
    lesion = lesion_of(decoded.image)
    if not lesion.any():
        return {}
    if decoded.format == "JPEG":
        return {"255": lesion}
    colours = colours_of(decoded.image)
    values, counts = np.unique(colours[lesion], return_counts=True)
    commonest = {name_of(int(values[counts.argmax()])): lesion}
    if not 1 < len(values) <= MOST_CLASSES:
        return commonest
    from scipy import ndimage

    # A value without an interior comes from smoothing an edge, and joins its nearest neighbour.
    solid = [int(value) for value in values if ndimage.binary_erosion(colours == value).any()]
    if len(solid) < 2:
        return commonest
    nearest = ndimage.distance_transform_edt(~np.isin(colours, solid), None, False, True)
    colours = colours[tuple(nearest)]
    return {name_of(value): lesion & (colours == value) for value in solid}


def read_regions(paths: Sequence[Path], shape: tuple[int, int]) -> Regions:
    """All of one image's masks, which the audit has found to be of its shape."""
    numbers, values, mixed = np.zeros(shape, np.uint8), [], False
    for paint in map(paint_of, paths):
        mixed |= len(paint) > 1
        for value, area in paint.items():
            values += [value] * (value not in values)
            numbers[area] = values.index(value) + 1
    return Regions(numbers, tuple(values), mixed)


def mask_classes(masks: Collection[Regions], policy: str) -> tuple[str, ...]:
    """Tells classes from one kind of lesion that was saved in several ways."""
    values = sorted({v for mask in masks for v in mask.values}, key=lambda v: (len(v), v))
    tones = {int(value) for value in values if value.isdigit()}
    colours = len(values) - len(tones)
    if policy == "merge" or len(values) < 2:
        return ONE_CLASS
    numbered, coloured = not colours and max(tones) <= MOST_CLASSES, not tones
    if policy == "keep" or numbered or coloured or any(mask.mixed for mask in masks):
        if len(values) <= MOST_CLASSES:
            return tuple(values)
    elif tones <= {1, 255} and colours < 2:
        return ONE_CLASS
    raise UserError(
        f"The masks are painted with {some(values, 8)}. If these all mean a lesion, add "
        f"{option('mask_classes', 'merge')}. If they are classes (at most {MOST_CLASSES}), add "
        f"{option('mask_classes', 'keep')}."
    )
