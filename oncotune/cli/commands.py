"""The commands. Each imports what it needs when it runs, so that all start quickly."""

import atexit
import io
import json
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import oncotune
from oncotune.errors import some

LAUNCHED = time.monotonic()

app = typer.Typer(
    help="Hyperparameter search for breast imaging.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's folder.")]
Dataset = Annotated[Path, typer.Argument(help="A folder, a table, an .npz or a study file (YAML).")]
Out = Annotated[Path, typer.Option(help="The study's folder. Name it again to resume or extend.")]
Task = Annotated[str | None, typer.Option(help="classify or segment.")]
System = Annotated[
    str | None,
    typer.Option(help="How to train: one name, A,B or all. [default: transfer or segmenter]"),
]
Searcher = Annotated[str | None, typer.Option(help="aquila, bdhoa, chicken, optuna or random.")]
Trials = Annotated[int | None, typer.Option(help="Finished trials, in total.")]
Time = Annotated[str | None, typer.Option(help="Time in total, like 90s or 1h. [default: 10m]")]
Seed = Annotated[int | None, typer.Option(help="Seeds the split, the searcher and training.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting, like space.epochs=4."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


def show(result: Any, as_json: bool, view: str) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        from oncotune.cli import views

        views.console().print(getattr(views, view)(result), crop=False)


def overrides_from(assignments: list[str] | None) -> dict[str, Any]:
    from oncotune.platform.study_file import parse_assignments

    return parse_assignments(assignments or [])


def run(verb: Callable[..., Any], sets: list[str] | None, as_json: bool, **options: Any) -> None:
    from oncotune.cli.progress import watching

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with watching(to_stderr=as_json) as watch:
            study = verb(overrides=overrides_from(sets), watch=watch, began=LAUNCHED, **options)
    except (KeyboardInterrupt, SystemExit):  # Ray turns SIGTERM into the second.
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        raise typer.Exit(130) from None
    show(study.best(), as_json, "best")


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(help="The study's folder. [default: studies/demo]")
    ] = None,
    task: Task = None,
    system: System = None,
    searcher: Searcher = None,
    trials: Trials = None,
    time: Time = None,
    seed: Seed = None,
    sets: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Search generated phantoms, end to end."""
    options = {"out": out, "searcher": searcher, "trials": trials, "time": time, "seed": seed}
    run(oncotune.demo, sets, as_json, task=task, system=system, **options)


@app.command()
def check(
    data: Dataset,
    manifest: Annotated[
        Path | None, typer.Option(help="Write image,label,mask,group,split to this CSV file.")
    ] = None,
    task: Task = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the split.")] = None,
    sets: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Audit a dataset for leaks, copies and faults."""
    from oncotune.cli.progress import measuring

    overrides = overrides_from(sets)
    with measuring("Reading") as progress:
        audit = oncotune.check(
            data, manifest=manifest, task=task, seed=seed, overrides=overrides, progress=progress
        )
    show(audit, as_json, "audit")
    if errors := [f["message"] for f in audit["findings"] if f["level"] == "error"]:
        raise oncotune.UserError(some(errors, most=8, separator="\n"))


@app.command()
def search(
    data: Dataset,
    out: Out,
    task: Task = None,
    system: System = None,
    searcher: Searcher = None,
    trials: Trials = None,
    time: Time = None,
    seed: Seed = None,
    sets: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Find the best model for a dataset."""
    options = {"out": out, "searcher": searcher, "trials": trials, "time": time, "seed": seed}
    run(oncotune.search, sets, as_json, data=data, task=task, system=system, **options)


@app.command()
def status(study: StudyFolder, as_json: AsJson = False) -> None:
    """Show a study's trials so far."""
    show(oncotune.status(study), as_json, "status")


@app.command()
def best(study: StudyFolder, as_json: AsJson = False) -> None:
    """Show the winning configuration and its scores."""
    show(oncotune.best(study), as_json, "best")


@app.command()
def compare(
    studies: Annotated[list[Path], typer.Argument(metavar="STUDY...", help="Studies' folders.")],
    out: Annotated[
        list[Path] | None, typer.Option(help="Also write a .csv, .md or .tex file. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Set the test scores of studies, and of their systems, side by side."""
    show(oncotune.compare(*studies, out=out or []), as_json, "comparison")


@app.command()
def systems(
    names: Annotated[list[str] | None, typer.Argument(help="Show only these.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the systems, with their search spaces."""
    show(oncotune.systems(*names or []), as_json, "systems")


@app.command()
def fetch(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME|STUDY.yaml", help="busi, bus-bra, breastmnist or a study file."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="A dataset's folder. [default: data/NAME]")
    ] = None,
    sets: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Download a public dataset, or a study's weights for offline use."""
    from oncotune.cli.progress import measuring

    with measuring("Downloading") as progress:
        fetched = oncotune.fetch(name, out=out, overrides=overrides_from(sets), progress=progress)
    show(fetched, as_json, "fetched")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="oncotune")
    except (oncotune.UserError, oncotune.SearchError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, oncotune.UserError) else 1)


def script() -> None:
    """`main`, without the second or two that Python would take to collect torch's objects."""
    code = 1

    @atexit.register  # The first to be registered runs last, after Ray's own clean-up.
    def leave() -> None:
        for stream in sys.stdout, sys.stderr:
            stream.flush()
        os._exit(code)

    try:
        main()
    except SystemExit as ended:
        code = int(ended.code or 0)
        raise
