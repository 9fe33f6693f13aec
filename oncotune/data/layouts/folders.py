"""Class folders, perhaps under split folders, with masks beside them or in a sibling folder.

BUSI is published in this layout.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from oncotune.data.layouts.listing import Listing, Source
from oncotune.data.sample import UNLABELLED, Sample, Split, gather, split_named
from oncotune.data.tree import MASK_FOLDER, MASK_STEM, Tree, fold, shared_start
from oncotune.errors import UserError, some

IMAGE_FOLDER = re.compile(r"(?:(.*)[ _-])?(?:images?|imgs?)", re.IGNORECASE)
NUMBERED_CASE = re.compile(r"(?:case|patient|subject|study|p)[ _-]?(?:id)?[ _-]?\d+", re.IGNORECASE)
MOST_CLASSES = 8
"""More folders than this, with fewer kinds of folder inside, are patients above classes."""


class Place(NamedTuple):
    split: Split | None
    folders: tuple[str, ...]
    """Without those that name a split, or only say `images` or `masks`."""


@lru_cache(maxsize=1024)
def read_folders(*names: str) -> Place:
    split, folders = None, []
    for folder in names:
        if kind := MASK_FOLDER.fullmatch(folder) or IMAGE_FOLDER.fullmatch(folder):
            folder = kind[1] or ""
        if named := split_named(folder):
            split = named
        elif folder:
            folders.append(folder)
    return Place(split, tuple(folders))


def place_of(tree: Tree, file: Path) -> Place:
    return read_folders(*tree.folders(file))


def pair_masks(tree: Tree) -> dict[Path, list[Path]]:
    """A mask goes to the one image of its name that lies in the same class, patient and split."""
    by_stem = gather(tree.scans, lambda image: fold(image.stem))
    places = {image: place_of(tree, image) for image in tree.scans}
    by_place = gather(tree.scans, lambda image: (places[image], fold(image.stem)))
    telling = {fold(folder) for place in set(places.values()) for folder in place.folders}
    paired = defaultdict(list)
    for mask in sorted(tree.masks, key=str):
        marked = MASK_STEM.fullmatch(mask.stem)
        stem = fold(marked[1] or marked[2] if marked else mask.stem)
        place = place_of(tree, mask)
        needed = telling.intersection(map(fold, place.folders))
        owners = by_place.get((place, stem)) or [
            image
            for image in by_stem.get(stem, ())
            if place.split in (None, places[image].split)
            and needed <= set(map(fold, places[image].folders))
        ]
        beside = [image for image in owners if image.parent == mask.parent]
        if len(owners := beside or owners) == 1:
            paired[owners[0]].append(mask)
    return paired


def with_masks(tree: Tree, samples: Sequence[Sample]) -> list[Sample]:
    paired = pair_masks(tree) if tree.masks else {}
    return [replace(sample, masks=tuple(paired.get(sample.image, ()))) for sample in samples]


def look_like_patients(folders: set[str]) -> bool:
    return len(folders) > (0 if all(map(NUMBERED_CASE.fullmatch, folders)) else MOST_CLASSES)


def from_folders(source: Source, images: Sequence[Path], masked: bool) -> list[Sample]:
    """Each image with the split, the class and the patient that its folders give, if any."""
    tree = source.tree
    places = [place_of(tree, image) for image in images]
    wrappers = shared_start([place.folders for place in places if place.folders])
    paths = [place.folders[wrappers:] for place in places]
    outer, inner = ({path[level] for path in paths if path[level:]} for level in (0, 1))
    if all(len(path) > 1 for path in paths) and len(outer) > max(MOST_CLASSES, len(inner)):
        paths = [(path[1], path[0]) for path in paths]
    elif look_like_patients(outer) and (source.task == "segment" if source.task else masked):
        paths = [(UNLABELLED, *path[:1]) for path in paths]
    return [
        Sample(
            name=tree.name(image),
            image=image,
            label=path[0] if path else UNLABELLED,
            group=path[1] if path[1:] else None,
            split=place.split,
        )
        for image, place, path in zip(images, places, paths, strict=True)
    ]


def read(source: Source) -> Listing:
    tree = source.tree
    if not (images := tree.scans):
        held = f"only {some(map(tree.name, tree.files))}" if tree.files else "no files"
        raise UserError(
            f"{tree.root} has no images: it holds {held}. Give a folder that has a folder of "
            "images for each class, or a table. Unpack an archive first."
        )
    samples = from_folders(source, images, bool(tree.masks))
    # A figure beside the README has no class or split, and is reported as unused.
    if any(sample.label != UNLABELLED for sample in samples):
        samples = [s for s in samples if s.label != UNLABELLED or s.split]
    return Listing("folders", with_masks(tree, samples), patient_folders=True)
