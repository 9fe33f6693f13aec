"""What every decoder shares: the limits, and the scaling of deep pixels."""

from typing import NamedTuple

import numpy as np
from PIL import Image

MOST_PIXELS = 80_000_000
# Fractions within this span, such as z-scores, are not grey levels.
WIDEST_STANDARDISED = 32


class Decoded(NamedTuple):
    image: Image.Image
    """Upright, and in any of Pillow's modes. Mode F runs from 0 to 1."""
    format: str
    patient: str = ""
    exam: str = ""


def refuse_oversize(width: int, height: int, frames: int = 1) -> None:
    """Called with a file's header, before any pixel is decoded."""
    if width * height > MOST_PIXELS:
        raise ValueError(f"{width} x {height} is over the limit of {MOST_PIXELS:,} pixels")
    if frames > 1:
        raise ValueError(f"it is a volume or a clip of {frames} frames; export single images")


def full_scale(brightest: float) -> int:
    """White, judged by the bits in use: 12-bit scans are stored in 16, and would be near black."""
    return 2 ** max(8, int(brightest).bit_length()) - 1


def to_unit_range(values: np.ndarray) -> np.ndarray:
    values = values.astype(np.float32)
    darkest, brightest = min(float(values.min()), 0), float(values.max())
    if not np.isfinite(brightest - darkest):
        raise ValueError("some pixels are not numbers")
    values -= darkest
    if (span := brightest - darkest) > 1:
        standardised = span < WIDEST_STANDARDISED and (values % 1).any()
        values /= span if standardised else full_scale(np.ceil(span))
    return values
