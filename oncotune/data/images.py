"""The one reader of images."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from oncotune.errors import UserError, some

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM")
MOST_PIXELS = 80_000_000


def to_unit_range(values: np.ndarray) -> np.ndarray:
    """Scale deep pixels by the bits that they use: 12-bit scans are stored in 16."""
    if not np.isfinite(values).all():
        raise ValueError("some pixels are not numbers")
    values = values.astype(np.float32) - min(float(values.min()), 0)
    brightest = float(values.max())
    return values if brightest <= 1 else values / (2 ** max(8, int(brightest).bit_length()) - 1)


def decode(path: Path) -> Image.Image:
    with Image.open(path, formats=FORMATS) as file:
        if file.width * file.height > MOST_PIXELS:
            raise ValueError(f"it is over the limit of {MOST_PIXELS:,} pixels")
        if (frames := getattr(file, "n_frames", 1)) > 1 and file.format != "MPO":
            raise ValueError(f"it has {frames} frames, and only single images are read")
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255.
        return Image.fromarray(to_unit_range(np.asarray(image)))
    if image.mode in ("1", "L", "LA"):
        return image.convert("L")
    colour = image.convert("RGB")
    red, green, blue = colour.split()
    return red if red.tobytes() == green.tobytes() == blue.tobytes() else colour


def open_image(path: Path) -> Image.Image:
    """Upright, in mode L, RGB or F (0 to 1). Grey stored as colour comes back as grey."""
    try:
        return decode(path)
    except UnidentifiedImageError:
        reason = "it is not a PNG, JPEG, BMP, TIFF or PGM image"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or str(error)
    raise UserError(f"Cannot read {path}: {reason}")


def read_image(path: str | PathLike[str]) -> np.ndarray:
    """float32 in [0, 1], shaped (height, width) if grey and (height, width, 3) if colour."""
    image = open_image(Path(path))
    pixels = np.array(image, dtype=np.float32)
    return pixels if image.mode == "F" else pixels / 255


def read_square(path: Path, side: int) -> np.ndarray:
    """uint8, shaped (side, side, 1 or 3)."""
    image = open_image(path).resize((side, side), Image.Resampling.BILINEAR)
    pixels = np.asarray(image).reshape(side, side, -1)
    return (pixels * 255).round().astype(np.uint8) if image.mode == "F" else pixels


def read_squares(paths: Sequence[Path], side: int, threads: int) -> list[np.ndarray]:
    """Read all, or name every one that cannot be read."""
    with ThreadPoolExecutor(threads) as pool:
        readings = [pool.submit(read_square, path, side) for path in paths]
    if faults := [error for reading in readings if (error := reading.exception())]:
        listed = some(faults, separator="\n")
        raise UserError(f"{listed}\nRepair or replace these files, or remove their rows.")
    return [reading.result() for reading in readings]


def stack(squares: Sequence[np.ndarray]) -> np.ndarray:
    """One array, with three channels only if some image has colour."""
    return np.ascontiguousarray(np.stack(np.broadcast_arrays(*squares)))
