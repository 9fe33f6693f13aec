"""Recognises how a dataset is laid out, and lists its images. Each layout has one module."""

from dataclasses import replace
from pathlib import Path

from oncotune.data.findings import Finding, Level, count, option
from oncotune.data.images import is_image
from oncotune.data.layouts import (
    breakhis,
    bus_bra,
    cbis_ddsm,
    folders,
    inbreast,
    medmnist,
    mias,
    mini_ddsm,
    own_table,
)
from oncotune.data.layouts.listing import Listing, Source
from oncotune.data.layouts.patients import with_patients
from oncotune.data.settings import DECLINED, Data, TaskName
from oncotune.data.tree import MASK_STEM, STRAY, Tree
from oncotune.errors import UserError, some

# Asked in this order. Class folders are what is left.
LAYOUTS = (medmnist, mias, inbreast, cbis_ddsm, bus_bra, mini_ddsm, own_table, breakhis)
ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar")


def open_source(data: Data, task: TaskName | None) -> Source:
    for path in filter(None, (data.path, data.root)):
        if not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
    if data.path.is_dir():
        if data.root:
            raise UserError("data.root goes with a table. Give the table's file, or remove it.")
        return Source(Tree(data.path.resolve()), None, data.columns, task)
    if data.path.suffix.lower() in ARCHIVES:
        raise UserError(f"{data.path} is an archive. Unpack it, and give the folder.")
    if data.path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UserError(f"{data.path} is in a format that is not read. Save it as XLSX or CSV.")
    if is_image(data.path):
        raise UserError(f"{data.path} is one image. Give a folder of class folders, or a table.")
    file = data.path.parent.resolve() / data.path.name
    return Source(Tree((data.root or file.parent).resolve()), file, data.columns, task)


def unused_files(source: Source, listing: Listing) -> list[Finding]:
    tree = source.tree
    used = {file for sample in listing.samples for file in (sample.image, *sample.masks)}
    if source.file:  # A table may sit anywhere, so look only beside what it lists.
        beside = {folder for folder in {file.parent for file in used} if folder.is_dir()}
        near = [f for folder in beside for f in folder.glob("*") if not STRAY.fullmatch(f.name)]
    else:
        near = tree.files
    spare = set(near) - used - {*listing.explained, *listing.tables}
    images = set(filter(is_image, spare))
    masks = {f for f in images if (MASK_STEM.fullmatch(f.stem) if source.file else f in tree.masks)}
    has_masks = any(sample.masks for sample in listing.samples)
    kinds: list[tuple[Level, set[Path], str, str]] = [
        (Level.WARNING, images - masks, "image", "List each in the table, or in a class folder."),
        (
            Level.WARNING if has_masks else Level.INFO,
            masks,
            "mask",
            "Name each after one image, like scan_mask.png, or list it in the table.",
        ),
        (Level.INFO, set() if source.file else spare - images, "other file", "None is an image."),
    ]
    return [
        Finding(
            level, "unused", f"Left out {count(len(names), noun)}: {some(names, 3)}. {fix}", names
        )
        for level, files, noun, fix in kinds
        if (names := sorted(map(tree.name, files)))
    ]


def list_dataset(source: Source) -> Listing:
    listings = (layout.read(source) for layout in LAYOUTS)
    listing = next(filter(None, listings), None) or folders.read(source)
    for role, heading in source.columns.model_dump().items():
        if heading and heading != DECLINED and role not in listing.roles:
            raise UserError(
                f"{source.tree.root} is read as {listing.layout}, which has no {role} column to "
                f"choose. Leave out {option(f'columns.{role}', heading)}, or give a table's file."
            )
    samples, assumed = with_patients(listing, declined=source.columns.group == DECLINED)
    if source.columns.split == DECLINED:
        samples = [replace(sample, split=None) for sample in samples]
    if source.columns.mask == DECLINED:
        samples = [replace(sample, masks=()) for sample in samples]
    findings = [*listing.findings, *assumed, *unused_files(source, listing)]
    return replace(listing, samples=samples, findings=findings)
