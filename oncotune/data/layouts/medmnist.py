"""A MedMNIST archive: arrays of images and labels for train, val and test."""

import zipfile
from dataclasses import replace
from pathlib import Path

from oncotune.data.arrays import read_array, refuse_volume
from oncotune.data.layouts.listing import Listing, Source
from oncotune.data.sample import SPLIT_NAMES, Sample
from oncotune.errors import UserError, some

BREAST_CLASSES = {"0": "malignant", "1": "normal or benign"}


def read_part(source: Source, archive: Path, part: str) -> list[Sample]:
    images, labels = (read_array(archive, f"{part}_{kind}") for kind in ("images", "labels"))
    refuse_volume(images.shape[1:])
    if labels.size != len(images):
        raise ValueError(f"{part}_labels does not hold one label for each image")
    split = SPLIT_NAMES[part]
    return [
        replace(source.sample(archive / f"{part}_images/{row}", str(label)), split=split)
        for row, label in enumerate(labels.ravel().tolist())
    ]


def read(source: Source) -> Listing | None:
    archives = source.named(r".*\.npz")
    if not archives or (not source.file and source.tree.images):
        return None
    archive, *others = archives
    if others:
        raise UserError(f"{source.tree.root} holds {some(a.name for a in archives)}. Give one.")
    try:
        with zipfile.ZipFile(archive) as members:
            parts = [part for part in SPLIT_NAMES if f"{part}_images.npy" in members.namelist()]
        if not parts:
            raise ValueError("it has no train_images")
        samples = [sample for part in parts for sample in read_part(source, archive, part)]
    except Exception as error:  # zipfile, zlib and NumPy each have their own.
        raise UserError(
            f"Cannot read {archive}: {error}. Give a 2-D MedMNIST file, with arrays such as "
            "train_images and train_labels."
        ) from None
    classes = BREAST_CLASSES if archive.name.lower().startswith("breastmnist") else {}
    return Listing("MedMNIST", samples, archives, classes)
