"""Results as people read them in a terminal."""

import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rich.console import (
    Console,
    ConsoleOptions,
    Group,
    OverflowMethod,
    RenderableType,
    RenderResult,
)
from rich.table import Table
from rich.text import Text

from oncotune.errors import clock, short

Result = dict[str, Any]
MOST_ROWS = 40
LEVEL_STYLES = {"warning": "yellow", "info": "dim"}


def console(stderr: bool = False) -> Console:
    """Prints users' text as it is, never as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@dataclass
class Unwrapped:
    """Left for the terminal to wrap, so that paths and commands can be copied whole."""

    text: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from self.text.render(console, end="\n")


def finding(level: str, message: str) -> Unwrapped:
    return Unwrapped(Text.assemble((f"{level.capitalize()}: ", LEVEL_STYLES[level]), message))


def caveats(result: Result) -> list[Unwrapped]:
    notices = [finding("info", notice) for notice in result.get("notices", [])]
    return notices + [finding("warning", caveat) for caveat in result.get("caveats", [])]


def plain_table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def trial_table(trials: Iterable[Result], metric: str, one_line_each: bool = False) -> Table:
    table = plain_table("trial", "state", metric, "steps", "time", "configuration")
    for column in table.columns[:-1]:
        column.no_wrap = True
    overflow: OverflowMethod = "ellipsis" if one_line_each else "fold"
    for trial in trials:
        values = (f"{name}={short(value)}" for name, value in trial["config"].items())
        config = " ".join([trial["system"], *values])
        cause = trial["error"].strip().splitlines()[-1:] if trial["error"] else []
        table.add_row(
            f"{trial['id']}{' (default)' * trial['default']}",
            trial["state"],
            "" if trial["score"] is None else f"{trial['score']:.4f}",
            f"{len(trial['curve'])}/{trial['planned']}" if trial["planned"] else "",
            f"{trial['seconds']:.1f} s" if trial["curve"] else "",
            Text("\n".join([config, *cause]), no_wrap=one_line_each, overflow=overflow),
        )
    return table


def tally(states: Iterable[str]) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(states).items()) or "no trials"


def status(study: Result) -> Group:
    trials, metric = study["trials"], study["metric"]
    shown = trials[-MOST_ROWS:]
    states = tally(trial["state"] for trial in trials)
    lines = [f"Search {study['state']} after {clock(study['seconds'])}: {states}."]
    if study["best"] is not None:
        leader = trials[study["best"]]
        shown = shown if leader in shown else [leader, *shown]
        lines.append(f"Best validation {metric}: {leader['score']:.4f}, by trial {leader['id']}.")
    if len(shown) < len(trials):
        lines.append(f"The latest {MOST_ROWS} trials and the best are shown. --json lists all.")
    return Group(trial_table(shown, metric), "", *lines, *caveats(study))


def comparison(result: Result) -> Group:
    from oncotune.platform.result_tables import tables

    parts: list[RenderableType] = []
    for title, (headings, *rows) in tables(result):
        table = plain_table(*headings)
        for name, *cells in rows:  # An interval's ends go under its score, to fit a terminal.
            table.add_row(name, *(c.replace(" (", "\n(").replace(" to ", ",\n ") for c in cells))
        parts += [title, table, ""]
    written = (Unwrapped(Text(f"Wrote {file}")) for file in result["files"])
    return Group(*parts, *caveats(result), *written)


def parameter_row(name: str, parameter: Result) -> list[str]:
    if "choices" in parameter:
        values = ", ".join(map(short, parameter["choices"]))
    else:
        values = f"{short(parameter['low'])} to {short(parameter['high'])}"
        values += " (log)" * parameter["log"]
    values += f"; on request {', '.join(map(short, parameter['also']))}" * bool(parameter["also"])
    needs = (f"{key} {' or '.join(map(short, own))}" for key, own in parameter["when"].items())
    return [name, short(parameter["default"]), values, " ".join(needs)]


def systems(listed: list[Result]) -> Group:
    parts: list[RenderableType] = []
    for system in listed:
        table = plain_table("parameter", "default", "searched", "only with")
        for name, parameter in system["space"].items():
            table.add_row(*parameter_row(name, parameter))
        title = Text.assemble(
            (system["name"], "bold"), f" ({system['task']}). {system['summary']}."
        )
        parts += [title, table, ""]
    return Group(*parts, "These are the spaces for ten minutes on 800 images, on this machine.")


def fetched(result: Result) -> RenderableType:
    if "weights" in result:
        names = (f"  {name}" for name in result["weights"])
        return Group("Ready for offline use:", *names, *caveats(result))
    return Unwrapped(
        Text(
            f"Please cite: {result['citation']}\n"
            f"Ready. Next: oncotune check {shlex.quote(result['folder'])}"
        )
    )


def audit(result: Result) -> Group:
    counts = plain_table("class", "images", *result["splits"])
    for column in counts.columns[1:]:
        column.justify = "right"
    for label, images in result["classes"].items():
        parts = (part.get(label, 0) for part in result["splits"].values())
        counts.add_row(label, *(f"{number:,}" for number in (images, *parts)))
    smallest, median, largest = (
        f"{width} x {height}" for width, height in result["sizes"].values()
    )
    sizes = median if smallest == largest else f"{smallest} to {largest}, median {median}"
    formats = ", ".join(f"{images:,} {name}" for name, images in result["formats"].items())
    lines: list[RenderableType] = [
        f"Layout:  {result['layout']}",
        f"Images:  {formats}",
        f"Masks:   {result['masks']:,}",
        f"Sizes:   {sizes}",
        f"Groups:  {result['groups']:,}, of which the largest holds {result['largest_group']:,}",
        "",
        counts,
        "",
    ]
    # The command ends with the errors, on standard error.
    notes = [note for note in result["findings"] if note["level"] != "error"]
    for note in reversed(notes):
        lines += [finding(note["level"], note["message"]), ""]
    if result["manifest"]:
        lines.append(Unwrapped(Text(f"Wrote {result['manifest']}")))
    verdict = "Ready" if notes == result["findings"] else "Not ready"
    lines.append(f"{verdict} to search {result['images']:,} images. --json lists every file.")
    return Group(*lines)
