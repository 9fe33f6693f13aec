"""Draws masks, errors and heat maps on images."""

import numpy as np
from PIL import Image, ImageColor

from oncotune.dashboard.palette import GREEN, ORANGE, PURPLE, RED, SKY, YELLOW

TRUTH, PREDICTION = SKY, ORANGE
OUTLINES = {"truth": TRUTH, "prediction": PREDICTION}
MASK_CLASSES = ORANGE, SKY, GREEN, PURPLE, YELLOW, RED
ERRORS = {"found": GREEN, "missed": SKY, "wrongly marked": ORANGE}
LINE = 3


def tinted(image: Image.Image, share: np.ndarray, colour: str) -> Image.Image:
    veil = Image.new("RGB", image.size, ImageColor.getrgb(colour))
    return Image.composite(veil, image.convert("RGB"), Image.fromarray(np.uint8(255 * share)))


def edge(region: np.ndarray) -> np.ndarray:
    from scipy.ndimage import binary_erosion  # Slow to import, and the first page needs none.

    return region & ~binary_erosion(region, iterations=LINE)


def masked(image: Image.Image, mask: np.ndarray, colours: list[str], opacity: float) -> Image.Image:
    """Each class is outlined, and filled with that opacity."""
    for number in np.unique(mask[mask > 0]).tolist():
        region = mask == number
        share = np.maximum(opacity * region, edge(region))
        image = tinted(image, share, colours[(number - 1) % len(colours)])
    return image


def errors(image: Image.Image, truth: np.ndarray, found: np.ndarray, opacity: float) -> Image.Image:
    right = (truth > 0) & (truth == found)
    regions = right, (truth > 0) & (found == 0), (found > 0) & ~right
    for region, colour in zip(regions, ERRORS.values(), strict=True):
        image = tinted(image, opacity * region, colour)
    return image


def heated(image: Image.Image, heat: np.ndarray) -> Image.Image:
    """`heat` runs from 0 to 1, on any grid."""
    grid = Image.fromarray(heat.astype(np.float32)).resize(image.size, Image.Resampling.BICUBIC)
    share = np.asarray(grid).clip(0, 1)
    return tinted(tinted(image, 0.65 * share, RED), 0.6 * share**4, YELLOW)
