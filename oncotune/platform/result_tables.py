"""A comparison as tables: cells for people to read, and files in three formats."""

import csv
import io
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from oncotune.data.outputs import refuse_foreign, write_own
from oncotune.data.table import as_text
from oncotune.errors import UserError

Comparison = dict[str, Any]
LATEX_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # At a row's start, \\ would take them as options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Table(NamedTuple):
    title: str
    rows: list[list[str]]
    """The first holds the headings."""


def cells(metrics: Sequence[str], values: dict, intervals: dict, sign: str = "") -> list[str]:
    def cell(name: str) -> str:
        ends = " to ".join(f"{end:{sign}.3f}" for end in intervals.get(name, ()))
        return f"{values[name]:{sign}.3f}" + (f" ({ends})" if ends else "")

    return ["" if values.get(name) is None else cell(name) for name in metrics]


def tables(comparison: Comparison) -> list[Table]:
    metrics, rows, baseline = comparison["metrics"], comparison["rows"], comparison["baseline"]
    scores = [[row["name"], *cells(metrics, row["test"], row["intervals"])] for row in rows]
    scores.append([baseline["name"], *cells(metrics, baseline["test"], {})])
    gaps = [
        [row["name"], *cells(metrics, gap["metrics"], gap["intervals"], "+")]
        for row in rows
        if (gap := row["difference"])
    ]
    own = [name for name in metrics if name in next(iter(rows[0]["per_class"].values()), {})]
    by_class = [
        [row["name"], label, *cells(own, values, {})]
        for row in rows
        for label, values in row["per_class"].items()
    ]
    every = [
        Table("Test scores, with 95% intervals", [["model", *metrics], *scores]),
        Table(f"Paired differences from {comparison['reference']}", [["model", *metrics], *gaps]),
        Table("Test scores of each class", [["model", "class", *own], *by_class]),
    ]
    return [table for table in every if table.rows[1:]]


def to_csv(comparison: Comparison) -> str:
    """Every metric in full precision, one to a row."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    scores = "test", "low", "high", "difference", "difference_low", "difference_high"
    table.writerow(["model", "class", "metric", *scores, "same_test_split", "caveats"])
    for row in comparison["rows"]:
        name, gap = as_text(row["name"]), row["difference"] or {"metrics": {}, "intervals": {}}
        notes = row["same_test_split"], as_text(" ".join(row["caveats"]))
        for metric, value in row["test"].items():
            ends, gap_ends = (part["intervals"].get(metric, [None] * 2) for part in (row, gap))
            table.writerow(
                [name, "", metric, value, *ends, gap["metrics"].get(metric), *gap_ends, *notes]
            )
        for label, values in row["per_class"].items():
            table.writerows(
                [name, as_text(label), *pair, *[""] * 5, *notes] for pair in values.items()
            )
    baseline = comparison["baseline"]
    table.writerows([baseline["name"], "", *pair, *[""] * 7] for pair in baseline["test"].items())
    return text.getvalue()


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&~$#]|(?<![^\W_])_)", r"\\\1", " ".join(text.split()))


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    top, *rest = (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)
    return "\n".join([top, "|---" * len(rows[0]) + "|", *rest])


def to_markdown(comparison: Comparison) -> str:
    parts = [
        f"{markdown_text(title)}\n\n{markdown_table(rows)}" for title, rows in tables(comparison)
    ]
    return "\n\n".join([*parts, *map(markdown_text, comparison["caveats"])]) + "\n"


def to_latex(comparison: Comparison) -> str:
    def plain(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(LATEX_ESCAPES))

    def line(row: Sequence[str]) -> str:
        return " & ".join(map(plain, row)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,adjustbox}"]
    for title, (top, *rest) in tables(comparison):
        caption = plain(" ".join([f"{title}.", *comparison["caveats"]]))
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        lines += [r"\begin{adjustbox}{max width=\linewidth}"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(top)}}}", r"\toprule", line(top), r"\midrule"]
        lines += [*map(line, rest), r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}"]
        lines += [r"\end{table}", ""]
    return "\n".join(lines)


FORMATS: dict[str, Callable[[Comparison], str]] = {
    ".csv": to_csv,
    ".md": to_markdown,
    ".tex": to_latex,
}


def write_tables(comparison: Comparison, files: Sequence[Path]) -> None:
    """Checks every file before it writes any."""
    contents = {}
    for file in files:
        if file.suffix.lower() not in FORMATS:
            raise UserError(f"Cannot tell the format of {file}. End it with .csv, .md or .tex.")
        contents[file] = os.fsencode(FORMATS[file.suffix.lower()](comparison))
        refuse_foreign(file, contents[file], "comparison", "--out")
    for file, content in contents.items():
        write_own(file, content, "comparison")
