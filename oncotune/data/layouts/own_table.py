"""Someone's own table of images, with labels, masks, patients and splits in any columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from oncotune.data import columns
from oncotune.data.findings import Finding, Level, option
from oncotune.data.labels import BLANK, essence
from oncotune.data.layouts.folders import from_folders
from oncotune.data.layouts.listing import Listing, Source
from oncotune.data.sample import UNLABELLED, Sample, split_named
from oncotune.data.settings import DECLINED
from oncotune.data.table import SUFFIXES, Table, is_blank, read_headings, read_table
from oncotune.data.tree import Tree
from oncotune.errors import UserError, some


def lists_images(source: Source, file: Path) -> bool:
    try:
        headings = read_headings(file, columns.known_headings(source.columns))
    except UserError:
        return False
    roles = {
        role
        for role in columns.USUAL
        if any(columns.could_be(role, heading, source.columns) for heading in headings)
    }
    keyed = "image" in roles or any(heading.casefold() == "id" for heading in headings)
    return keyed and bool(roles - {"image"})


def find_tables(source: Source) -> list[Path]:
    """A table in the folder outranks the folders themselves, since it may hold the patients."""
    near = [f for f in source.files if len(source.tree.folders(f)) < 2]
    tables = [f for f in near if f.suffix.lower() in SUFFIXES and lists_images(source, f)]
    if len(tables) > 1 and not all(split_named(table.stem) for table in tables):
        raise UserError(
            f"{source.tree.root} has several tables of images: "
            f"{some(map(source.tree.name, tables))}. Give the one that you mean, or a folder "
            "of class folders without them."
        )
    return tables


def choose_columns(source: Source, table: Table) -> tuple[dict[str, int], list[Finding]]:
    found, findings = columns.candidates(table, source.columns), []
    used = {number for numbers in found.values() for number in numbers}
    for role in columns.USUAL:
        if len(found[role]) > 1:
            message = columns.ambiguity(table, role, found.pop(role))
            if role != "mask" or source.task == "segment":
                raise UserError(message)
            findings.append(Finding(Level.WARNING, "masks", f"No masks were read. {message}"))
    if not found["image"]:
        raise columns.missing(table, "image")
    if not found["group"] and not source.columns.group:
        columns.refuse_unused_ids(table, used)
    return {role: numbers[0] for role, numbers in found.items() if numbers}, findings


def locate_masks(tree: Tree, cell: str, hints: Sequence[str]) -> tuple[Path, ...]:
    """Several may share a cell, also as a Python list. A file's own name may hold a comma."""
    readings = []
    for separators in (r"[;|\n]", r"[;|\n,]", r"\n"):
        names = [name.strip(" []'\"") for name in re.split(separators, cell)]
        written = [name for name in names if not is_blank(name) and name.casefold() != "none"]
        readings.append(tuple(tree.locate(name, mask=True, hints=hints) for name in written))
        if all(map(Path.is_file, readings[-1])):
            return readings[-1]
    return readings[0]


def to_sample(tree: Tree, cells: dict[str, str], where: str) -> Sample:
    for role in ("image", "group", "split"):
        if role in cells and is_blank(cells[role]):
            decline = f", or go without: {option(f'columns.{role}', DECLINED)}" * (role != "image")
            raise UserError(f"{where} has no {role}. Fill it in or remove the row{decline}.")
    split = split_named(cells.get("split", ""))
    if "split" in cells and not split:
        raise UserError(
            f"{where} has the split {cells['split']!r}. Use train, val or test, "
            f"or have a split made: {option('columns.split', DECLINED)}."
        )
    label = cells.get("label", UNLABELLED)
    hints = [cells[role] for role in ("label", "group", "split") if role in cells]
    image = tree.locate(cells["image"], hints=hints)
    return Sample(
        name=tree.name(image),
        image=image,
        label=BLANK if is_blank(label) else label,
        masks=locate_masks(tree, cells.get("mask", ""), hints),
        group=cells.get("group"),
        split=split,
    )


def read_one(source: Source, file: Path) -> tuple[list[Sample], list[Finding], bool]:
    """With whether the groups come from folders."""
    table = read_table(file, columns.known_headings(source.columns))
    chosen, findings = choose_columns(source, table)
    samples = [
        to_sample(
            source.tree, {role: row[n] for role, n in chosen.items()}, f"Line {line} of {file}"
        )
        for line, row in zip(table.lines, table.rows, strict=True)
    ]
    # What the table leaves out, the images' folders may say.
    placed = from_folders(source, [sample.image for sample in samples], "mask" in chosen)
    if "split" not in chosen and all(p.split for p in placed):
        samples = [replace(s, split=p.split) for s, p in zip(samples, placed, strict=True)]
    if "label" not in chosen and (source.task == "classify" or "mask" not in chosen):
        unused = len(chosen) < len(table.headings)
        if unused or any(p.label == UNLABELLED for p in placed):
            raise columns.missing(table, "label")
        samples = [replace(s, label=p.label) for s, p in zip(samples, placed, strict=True)]
    pairs = list(zip(samples, placed, strict=True))
    if "group" in chosen or any(essence(s.label) != essence(p.label) for s, p in pairs):
        return samples, findings, False
    return [replace(s, group=p.group) for s, p in pairs], findings, True


def read(source: Source) -> Listing | None:
    if not (tables := [source.file] if source.file else find_tables(source)):
        return None
    samples, findings, by_folders = [], [], True
    for file in tables:
        rows, found, guessed = read_one(source, file)
        by_folders &= guessed
        if len(tables) > 1:  # train.csv and test.csv
            rows = [replace(row, split=row.split or split_named(file.stem)) for row in rows]
        samples += rows
        findings += found
    layout = f"table ({some(table.name for table in tables)})"
    return Listing(
        layout,
        samples,
        tables,
        roles=columns.USUAL.keys(),
        findings=findings,
        patient_folders=by_folders,
    )
