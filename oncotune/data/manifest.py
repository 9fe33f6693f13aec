"""Writes an audited dataset as a table, which reads back as the same dataset."""

import csv
import io
import os
from pathlib import Path

from oncotune.data.audit import Audit
from oncotune.data.outputs import content_of, refuse_foreign, write_own
from oncotune.data.sample import Split
from oncotune.data.table import as_text
from oncotune.data.tree import Tree
from oncotune.errors import UserError

SPLIT_CELLS = {Split.TRAIN: "train", Split.VALIDATION: "val", Split.TEST: "test", None: ""}


def to_csv(audit: Audit, folder: Path) -> bytes:
    name, text = Tree(folder).name, io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["image", "label", "mask", "group", "split"])
    for sample in audit.samples:
        masks = ";".join(map(name, sample.masks))
        row = name(sample.image), sample.label, masks, sample.group, SPLIT_CELLS[sample.split]
        table.writerow(as_text(str(cell)) for cell in row)
    return os.fsencode(text.getvalue())


def write_manifest(audit: Audit, file: Path) -> None:
    """Paths are relative to the file. Only a manifest written here, and unedited, is replaced."""
    content = to_csv(audit, file.parent)
    if (old := content_of(file)) == content:
        return
    if old is not None and any(map(file.samefile, audit.inventory.tables)):
        raise UserError(f"{file} is the table being read. Give --manifest another name.")
    refuse_foreign(file, content, "manifest", "--manifest")
    write_own(file, content, "manifest")
