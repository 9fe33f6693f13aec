"""Rows of text from a table, however it was saved."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from oncotune.errors import UserError, some, unknown
from oncotune.files import read_text

MOST_BYTES = 256_000_000
MOST_ROWS = 500_000
MOST_TITLE_ROWS = 30
SEPARATORS = ",;\t|"
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}
FORMULA_STARTS = ("=", "+", "-", "@")

Line = tuple[int, list[str]]
"""A row's number in its file, and its cells."""


def simple(heading: str) -> str:
    """`Patient ID`, `patient_id` and `PatientId` are one heading."""
    return re.sub(r"[\W_]", "", heading.casefold())


def is_blank(cell: str) -> bool:
    return cell.casefold() in BLANKS


def as_text(cell: str) -> str:
    """Marked so that a spreadsheet will not run it as a formula. `tidy` removes the mark."""
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell


def tidy(cell: str) -> str:
    cell = cell.replace("\ufeff", "").replace("\u200b", "").strip()
    if cell.startswith('="') and cell.endswith('"'):  # How exports keep an id's leading zeros.
        return cell[2:-1]
    if cell.endswith((".0", ",0")) and cell[:-2].isdigit():  # A whole number that became a float.
        return cell[:-2]
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


@dataclass(frozen=True)
class Table:
    path: Path
    headings: list[str]
    lines: list[int]
    rows: list[list[str]]

    def find(self, heading: str) -> int:
        """The number of the column with this heading."""
        for spelling in (str, simple):
            found = [n for n, own in enumerate(self.headings) if spelling(own) == spelling(heading)]
            if len(found) > 1:
                raise UserError(f"{self.path} has two columns named {heading!r}. Rename one.")
            if found:
                return found[0]
        raise UserError(
            f"In {self.path}: {unknown('column', heading, filter(None, self.headings))}"
        )

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def __getitem__(self, heading: str) -> list[str]:
        return self.cells(self.find(heading))


def text_readings(path: Path) -> list[Iterator[Line]]:
    """The file's lines under each separator."""
    text = read_text(path, MOST_BYTES)

    def lines(separator: str) -> Iterator[Line]:
        reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        try:
            yield from ((reader.line_num, cells) for cells in reader)
        except csv.Error as error:
            raise UserError(f"{path} is not a table ({error}). Save it as CSV or XLSX.") from None

    return [lines(separator) for separator in SEPARATORS]


def shown(cell: Any) -> str:
    """A spreadsheet's cell as its user sees it: 7 under the format 000 is the id 007."""
    if type(cell.value) in (int, float) and cell.value == int(cell.value):
        padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(cell.value)).zfill(padded.end() if padded else 0)
    return "" if cell.value is None else str(cell.value)


def sheet_readings(path: Path) -> dict[str, list[Line]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as members:
            if sum(member.file_size for member in members.infolist()) > MOST_BYTES:
                raise ValueError(f"it unpacks to over the limit of {MOST_BYTES:,} bytes")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some writers misstate them, which would hide rows.
                lines = enumerate(([shown(cell) for cell in row] for row in sheet.rows), 1)
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = list(islice(filled(lines), MOST_ROWS + MOST_TITLE_ROWS))
            return sheets
    except Exception as error:  # The XML parser's errors have no common type.
        raise UserError(f"Cannot read {path}: {error}. Save it again, as XLSX or CSV.") from None


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    tidied = ((number, [tidy(cell) for cell in cells]) for number, cells in lines)
    return (line for line in tidied if any(line[1]))


def from_headings(lines: Iterable[Line], known: Collection[str]) -> tuple[int, int, Iterator[Line]]:
    """The lines from the likeliest row of headings on, after its known and its filled cells."""
    rest = filled(lines)
    top = list(islice(rest, MOST_TITLE_ROWS))
    fits = [
        (sum(simple(cell) in known for cell in cells), sum(map(bool, cells))) for _, cells in top
    ]
    best = max(fits, default=(0, 0))
    return *best, chain(top[fits.index(best) :] if fits else [], rest)


def open_table(path: Path, known: Collection[str]) -> Iterator[Line]:
    """The row that holds most of the `known` headings, and the lines below it."""
    known = {simple(heading) for heading in known} - {""}
    if zipfile.is_zipfile(path):
        sheets = {name: from_headings(rows, known) for name, rows in sheet_readings(path).items()}
        if len(rivals := [name for name, reading in sheets.items() if reading[0] > 1]) > 1:
            raise UserError(
                f"The sheets {some(map(repr, rivals))} of {path} could each be the table. "
                "Save the one that you mean as a file of its own."
            )
        readings = list(sheets.values())
    else:
        readings = [from_headings(lines, known) for lines in text_readings(path)]
    return max(readings, key=lambda reading: reading[:2])[2]


def read_headings(path: Path, known: Collection[str]) -> Sequence[str]:
    return next(open_table(path, known), (0, []))[1]


def read_table(path: Path, known: Collection[str]) -> Table:
    lines = open_table(path, known)
    _, headings = next(lines, (0, []))
    table = Table(path, headings, [], [])
    for number, cells in lines:
        if any(cells[len(headings) :]):
            raise UserError(
                f"Line {number} of {path} has more cells than there are headings. "
                "Add a heading, or put quotes around a cell that holds the separator."
            )
        if len(table.rows) == MOST_ROWS:
            raise UserError(f"{path} is over the limit of {MOST_ROWS:,} rows. Use a part of it.")
        if cells != headings:  # Joined files repeat their headings.
            table.lines.append(number)
            table.rows.append(cells + [""] * (len(headings) - len(cells)))
    if not table.rows:
        raise UserError(f"{path} has no rows below its headings. Add a row for each image.")
    return table
