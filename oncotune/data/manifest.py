"""A manifest: a table with `image` and `label`, and perhaps `mask`, `group` and `split`."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from oncotune.data.sample import Sample, Split
from oncotune.data.table import read_table
from oncotune.errors import UserError, some

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


def read_manifest(path: Path) -> list[Sample]:
    """Samples in order of name. Paths in the table are relative to its folder."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give a CSV file with image and label columns.")
    rows = read_table(path, required=("image", "label"))
    if not rows:
        raise UserError(f"{path} has no rows below its headings. Add a row for each image.")
    samples = {line: to_sample(row, path, line) for line, row in rows.items()}
    first_line: dict[Path, int] = {}
    for line, sample in samples.items():
        if (earlier := first_line.setdefault(sample.image, line)) != line:
            raise UserError(
                f"Lines {earlier} and {line} of {path} both list {sample.name}. Keep one."
            )
    refuse_near_twins("label", (sample.label for sample in samples.values()))
    refuse_near_twins("group", (sample.group for sample in samples.values() if sample.group))
    return sorted(samples.values(), key=lambda sample: sample.name)


def to_sample(row: dict[str, str], table: Path, line: int) -> Sample:
    def locate(name: str) -> Path:
        return Path(os.path.normpath(table.parent / name.strip().replace("\\", "/")))

    for column in ("image", "label", "group", "split"):
        if row.get(column) == "":
            raise UserError(
                f"Line {line} of {table} has no {column}. Fill it in or remove the row."
            )
    if "split" in row and row["split"].casefold() not in SPLIT_NAMES:
        raise UserError(
            f"Line {line} of {table} has the split {row['split']!r}. Use train, val or test."
        )
    return Sample(
        name=row["image"].replace("\\", "/"),
        image=locate(row["image"]),
        label=row["label"],
        masks=tuple(locate(name) for name in row.get("mask", "").split(";") if name.strip()),
        group=row.get("group"),
        split=SPLIT_NAMES.get(row.get("split", "").casefold()),
    )


def refuse_near_twins(column: str, values: Iterable[str]) -> None:
    """`Benign` and `benign` may or may not be one thing, and a guess would be silent."""
    spellings = defaultdict(set)
    for value in values:
        spellings[" ".join(value.casefold().split())].add(value)
    if twins := [sorted(found) for found in spellings.values() if len(found) > 1]:
        listed = some(" and ".join(map(repr, found)) for found in twins)
        raise UserError(f"The {column}s {listed} differ only in case or spacing. Spell them alike.")
