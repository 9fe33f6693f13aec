"""The one reader of images, for the audit, training and deployment alike."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from oncotune.data.arrays import archive_of, decode_row
from oncotune.data.pixels import MOST_PIXELS, Decoded, refuse_oversize, to_unit_range
from oncotune.errors import UserError
from oncotune.spool import joined

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM")
SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|BM.{4}\0{4}|II[*+]\0|MM\0[*+]|P[1-6]\s+[#\d]", re.S)
DICOM_SIGNATURE = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x18]\0", re.S)
VOLUMES = (".nii", ".nii.gz", ".nrrd", ".mha", ".mhd", ".avi", ".mp4", ".mov")
# Files named so are meant as images: one that cannot be read is a fault, not a stray file.
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".dcm", ".dicom"),
    *(".gif", ".webp", ".heic", ".jp2", *VOLUMES),
)


class UnreadableError(UserError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"Cannot read {self.path}: {self.reason}."


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(132)


def is_image(path: Path) -> bool:
    if path.name.lower().endswith(SUFFIXES):
        return True
    try:
        head = first_bytes(path) if path.is_file() else b""
    except OSError:
        return True  # The audit then names it, with the reason.
    return bool(SIGNATURE.match(head) or DICOM_SIGNATURE.match(head))


def decode_picture(path: Path) -> Decoded:
    with Image.open(path, formats=FORMATS) as image:
        # A camera's JPEG may carry a preview as its second frame.
        refuse_oversize(*image.size, 1 if image.format == "MPO" else getattr(image, "n_frames", 1))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    stored_as = {"PPM": "PGM", "MPO": "JPEG"}.get(str(image.format), str(image.format))
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255.
        bits = 32 if image.mode == "F" else 16
        return Decoded(Image.fromarray(to_unit_range(np.asarray(image))), f"{bits}-bit {stored_as}")
    return Decoded(image, stored_as)


def decode(path: Path) -> Decoded:
    """The format is told by content, whatever the file is called."""
    try:
        if archive := archive_of(path):
            return decode_row(archive, path)
        if DICOM_SIGNATURE.match(first_bytes(path)):
            from oncotune.data.dicom import decode_dicom

            return decode_dicom(path)
        return decode_picture(path)
    except UnidentifiedImageError:
        reason = "it is not a PNG, JPEG, BMP, TIFF, PGM or DICOM image"
        if path.name.lower().endswith(VOLUMES):
            reason = "it is a volume or a clip; export single images"
    except Image.DecompressionBombError:
        reason = f"it is over the limit of {MOST_PIXELS:,} pixels"
    except Exception as error:  # Decoders meet damaged bytes with almost any type of error.
        reason = getattr(error, "strerror", None) or str(error) or "it is damaged"
    raise UnreadableError(path, reason.rstrip("."))


def plain(image: Image.Image) -> Image.Image:
    """In mode L, RGB or F. Grey that was stored as colour comes back as grey."""
    if image.mode in ("L", "F"):
        return image
    if image.mode in ("1", "LA"):
        return image.convert("L")
    colour = (image.convert("RGBA") if image.mode == "P" else image).convert("RGB")
    red, green, blue = colour.split()
    return red if red.tobytes() == green.tobytes() == blue.tobytes() else colour


def read_image(path: str | PathLike[str]) -> np.ndarray:
    """float32 in [0, 1], shaped (height, width) if grey and (height, width, 3) if colour."""
    image = plain(decode(Path(path)).image)
    pixels = np.array(image, dtype=np.float32)
    return pixels if image.mode == "F" else pixels / 255


def to_square(image: Image.Image, side: int) -> np.ndarray:
    """A plain image as models get it: uint8, shaped (side, side, 1 or 3)."""
    pixels = np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))
    pixels = pixels.reshape(side, side, -1)
    return (pixels * 255).round().astype(np.uint8) if image.mode == "F" else pixels


def stack(squares: Sequence[np.ndarray], channels: int) -> np.ndarray:
    """One array, in which grey images fill every channel."""
    filled = (np.broadcast_to(own, (1, *own.shape[:2], channels)) for own in squares)
    return joined(filled, len(squares))
