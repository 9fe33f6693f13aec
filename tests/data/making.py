"""Small datasets for the tests."""

import csv
import zlib

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid

from oncotune.data.audit import run_audit, take_inventory
from oncotune.data.phantoms import smooth_noise
from oncotune.data.settings import Data


def scan(seed, side=64):
    """A picture that is like no other seed's. Text is a seed too."""
    rng = np.random.default_rng(zlib.crc32(str(seed).encode()))
    tissue = sum(smooth_noise(rng, side, (cells, cells)) for cells in (5, 10, 20))
    return (128 + 25 * tissue).clip(0, 255).astype(np.uint8)


def blob(left=10, side=64):
    mask = np.zeros((side, side), np.uint8)
    mask[10:20, left : left + 10] = 255
    return mask


def save(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = scan("/".join(path.parts[-4:])) if pixels is None else pixels
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def dicom(pixels, photometric="MONOCHROME2", bits=None, **tags):
    file = pydicom.Dataset()
    file.SOPClassUID = uid.SecondaryCaptureImageStorage
    file.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    file.SOPInstanceUID = "1.2.3"
    file.update(tags)
    return file


def save_dicom(path, content=None, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = scan("/".join(path.parts[-4:])) if content is None else content
    file = content if isinstance(content, pydicom.Dataset) else dicom(content, **tags)
    file.save_as(path, enforce_file_format=True)
    return path


def class_folders(root, each=5, classes=("benign", "malignant")):
    for label in classes:
        for number in range(each):
            save(root / label / f"{label[0]}{number}.png")
    return root


def write_table(path, rows, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def listed(path, task=None, **settings):
    return take_inventory(Data(path=path, **settings), task)


def audited(path, task=None, seed=0, side=None, **settings):
    return run_audit(listed(path, task, **settings), seed=seed, side=side, threads=2)


def found(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


def column(result, field):
    return {sample.name: getattr(sample, field) for sample in result.samples}
