"""Writes an audited dataset as a table, which reads back as the same dataset."""

import csv
import hashlib
import io
import os
from pathlib import Path

from oncotune.data import memo
from oncotune.data.audit import Audit
from oncotune.data.sample import Split
from oncotune.data.table import MOST_BYTES, as_text
from oncotune.data.tree import Tree
from oncotune.errors import UserError

SPLIT_CELLS = {Split.TRAIN: "train", Split.VALIDATION: "val", Split.TEST: "test", None: ""}


def receipt(content: bytes) -> str:
    return f"manifest {hashlib.sha256(content).hexdigest()}"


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
    try:
        if file.exists():
            old = file.read_bytes() if file.is_file() and file.stat().st_size <= MOST_BYTES else b""
            if old == content:
                return
            if any(map(file.samefile, audit.inventory.tables)):
                raise UserError(f"{file} is the table being read. Give --manifest another name.")
            if memo.recall(receipt(old)) is None:
                raise UserError(f"{file} exists. Remove it, or give --manifest another name.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Choose another name.") from None
    memo.remember(receipt(content))
