"""DICOM images, as a viewer shows them."""

import warnings
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, pixel_array

from oncotune.data.pixels import Decoded, full_scale, refuse_oversize, to_unit_range

# Real archives are full of tags that bend the standard, and none of those change the picture.
warnings.filterwarnings("ignore", module="pydicom")


def decode_dicom(path: Path) -> Decoded:
    file = pydicom.dcmread(path, force=True, defer_size="1 MB")
    if "Rows" not in file:
        raise ValueError("it is a DICOM file that holds no image")
    refuse_oversize(file.Columns, file.Rows, int(file.get("NumberOfFrames") or 1))
    if "TransferSyntaxUID" not in file.file_meta:  # Old files have no header to name it.
        implicit = file.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        file.file_meta.TransferSyntaxUID = syntax
    stored = decompress(file)
    if file.PhotometricInterpretation == "PALETTE COLOR":
        shown = to_bytes(apply_color_lut(stored, file)[..., :3])
    elif file.SamplesPerPixel > 1:
        shown = to_bytes(stored)
    else:
        shown = to_grey(stored, file)
        if stored.itemsize == 1:  # It then equals its twin in any other format.
            shown = (shown * 255).round().astype(np.uint8)
    patient, exam = (str(file.get(tag) or "").strip() for tag in ("PatientID", "StudyInstanceUID"))
    return Decoded(Image.fromarray(shown), f"{file.get('BitsStored', 32)}-bit DICOM", patient, exam)


def decompress(file: pydicom.Dataset) -> np.ndarray:
    syntax = file.file_meta.TransferSyntaxUID
    # Pillow is quicker than GDCM at mammograms' JPEG 2000, and lets other threads run meanwhile.
    by_pillow = syntax in (uid.JPEG2000, uid.JPEG2000Lossless) and file.SamplesPerPixel == 1
    try:
        stored = pixel_array(file, decoding_plugin="pillow" if by_pillow else "")
    except RuntimeError as error:
        raise ValueError(
            f"its pixels ({syntax.name}) are damaged, or need a decoder that is not installed, "
            f"such as pylibjpeg-libjpeg for 12-bit JPEG ({' '.join(str(error).split())})"
        ) from None
    if stored.ndim > 2 + (file.SamplesPerPixel > 1):  # Frames that the header did not declare.
        refuse_oversize(file.Columns, file.Rows, len(stored))
    return stored


def to_bytes(colour: np.ndarray) -> np.ndarray:
    return (colour >> max(0, int(colour.max()).bit_length() - 8)).astype(np.uint8)


def to_grey(stored: np.ndarray, file: pydicom.Dataset) -> np.ndarray:
    """float32 from 0 to 1: rescaled, windowed, and with dense tissue white."""
    if stored.itemsize > 2:
        shown = to_unit_range(stored)
    else:
        # Transforming each possible value once spares a mammogram several float64 copies.
        values = possible_values(stored, file)
        tones = apply_modality_lut(values, file)
        if file.get("VOILUTSequence"):
            tones = apply_voi_lut(tones.astype(np.int64), file)
        elif has_window(file):
            tones = apply_voi_lut(tones, file)
        tones = tones.astype(np.float64) - tones.min()
        table = np.zeros(2**16, np.float32)
        table[values] = tones / (tones.max() or 1)  # Negative values count from the end.
        shown = table[stored]
    # These two tags state one inversion, so a file with both is inverted once.
    inverse = file.get("PresentationLUTShape") == "INVERSE"
    return 1 - shown if inverse or file.PhotometricInterpretation == "MONOCHROME1" else shown


def has_window(file: pydicom.Dataset) -> bool:
    return file.get("WindowCenter") is not None and bool(file.get("WindowWidth"))


def possible_values(stored: np.ndarray, file: pydicom.Dataset) -> np.ndarray:
    if file.BitsStored < 16 or has_window(file) or file.get("VOILUTSequence"):
        levels = 2**file.BitsStored
        return np.arange(levels) - (levels // 2 if file.PixelRepresentation else 0)
    darkest = min(int(stored.min()), 0)  # Many writers declare 16 bits whatever they store.
    return np.arange(full_scale(int(stored.max()) - darkest) + 1) + darkest
