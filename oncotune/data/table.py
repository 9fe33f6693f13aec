"""Rows of text from a table, however it was saved."""

import csv
import io
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from oncotune.errors import UserError
from oncotune.files import read_text

MOST_BYTES = 256_000_000
SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 20


def heading(cell: str) -> str:
    return cell.strip().casefold()


def read_table(path: Path, required: Collection[str]) -> dict[int, dict[str, str]]:
    """Rows by line number, under the first row that has the required headings."""
    text = read_text(path, MOST_BYTES)
    try:
        for separator in SEPARATORS:
            lines = io.StringIO(text, newline=None)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            for cells in islice(reader, MOST_TITLE_ROWS):
                headings = [heading(cell) for cell in cells]
                if set(required) <= set(headings):
                    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
                    return name_cells(path, headings, dict(rows))
    except csv.Error as error:
        raise UserError(f"{path} is not a table ({error}). Save it as CSV.") from None
    raise UserError(
        f"{path} has no row of headings with {' and '.join(map(repr, required))}. It starts with "
        f"{text.strip().splitlines()[0][:80] if text.strip() else ''!r}. Name the columns so."
    )


def name_cells(
    path: Path, headings: list[str], rows: dict[int, list[str]]
) -> dict[int, dict[str, str]]:
    if repeated := {name for name in headings if name and headings.count(name) > 1}:
        raise UserError(f"{path} has two columns named {min(repeated)!r}. Rename one.")
    named = {}
    for line, cells in rows.items():
        if any(cells[len(headings) :]):
            raise UserError(
                f"Line {line} of {path} has more cells than headings. "
                "Put quotes around a cell that holds the separator."
            )
        if any(cells) and list(map(heading, cells)) != headings:
            named[line] = dict.fromkeys(headings, "") | dict(zip(headings, cells, strict=False))
    return named
