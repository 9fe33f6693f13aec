"""The commands. Each imports what it needs when it runs, so that all start quickly."""

import atexit
import io
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

import typer

import oncotune
from oncotune.cli import job_commands
from oncotune.cli.options import (
    Address,
    AsJson,
    Assignments,
    BundleFolder,
    Dataset,
    Out,
    Searcher,
    Seed,
    Studies,
    StudyFolder,
    System,
    Task,
    Time,
    Trials,
    overrides_from,
    show,
)
from oncotune.errors import some

LAUNCHED = time.monotonic()

app = typer.Typer(
    help="Hyperparameter search for breast imaging.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def measuring(verb: str) -> AbstractContextManager[Callable[[int, int], None]]:
    from oncotune.cli import progress

    return progress.measuring(verb)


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
    address: Address = None,
    sets: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Find the best model for a dataset."""
    options = {"out": out, "searcher": searcher, "trials": trials, "time": time, "seed": seed}
    run(
        oncotune.search,
        sets,
        as_json,
        data=data,
        task=task,
        system=system,
        address=address,
        **options,
    )


@app.command()
def status(study: StudyFolder, as_json: AsJson = False) -> None:
    """Show a study's trials so far."""
    show(oncotune.status(study), as_json, "status")


@app.command()
def best(
    study: StudyFolder,
    top: Annotated[int, typer.Option(min=0, help="Also list this many leading trials.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="Write the recipe for `train`, as .yaml or .json.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the final model and its scores."""
    show(oncotune.best(study, top=top, out=out), as_json, "best")


@app.command()
def train(
    recipe: Annotated[Path, typer.Argument(metavar="CONFIG.yaml", help="What `best --out` wrote.")],
    out: Annotated[Path, typer.Option(help="A new folder, which becomes a study.")],
    all_data: Annotated[
        bool,
        typer.Option("--all-data", help="Train on the test split too, and have no test score."),
    ] = False,
    sets: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Make a final model again, without searching."""
    overrides = overrides_from(sets)
    with measuring("Training") as progress:
        study = oncotune.train(
            recipe, out, all_data=all_data, overrides=overrides, progress=progress
        )
    show(study.best(), as_json, "best")


@app.command()
def export(
    study: StudyFolder,
    out: Annotated[Path, typer.Option(help="A new folder for the bundle.")],
    trial: Annotated[
        int | None, typer.Option(help="One trial, in place of the final model.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the final model as a bundle, with its card and an ONNX file."""
    show(oncotune.export(study, out, trial=trial), as_json, "exported")


@app.command()
def predict(
    bundle: BundleFolder,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images and folders.")],
    out: Annotated[Path, typer.Option(help="A .csv file or, for masks, a new folder.")],
    segmenter: Annotated[
        Path | None, typer.Option(help="A segmenter's bundle, to add a mask to each class.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Classify or segment images with a bundle."""
    with measuring("Predicting") as progress:
        result = oncotune.predict(bundle, *paths, out=out, segmenter=segmenter, progress=progress)
    show(result, as_json, "predicted")


@app.command()
def evaluate(
    bundle: BundleFolder,
    data: Dataset,
    split: Annotated[str | None, typer.Option(help="Score only this part of a table.")] = None,
    sets: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Score a bundle on labelled data."""
    overrides = overrides_from(sets)
    with measuring("Scoring") as progress:
        result = oncotune.evaluate(
            bundle, data, split=split, overrides=overrides, progress=progress
        )
    show(result, as_json, "evaluated")


@app.command()
def compare(
    studies: Studies,
    out: Annotated[
        list[Path] | None, typer.Option(help="Also write a .csv, .md or .tex file. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Set the test scores of studies, and of their systems, side by side."""
    show(oncotune.compare(*studies, out=out or []), as_json, "comparison")


@app.command()
def report(
    studies: Studies,
    out: Annotated[Path, typer.Option(help="An .html file.")],
    images: Annotated[bool, typer.Option("--images", help="Include patients' images.")] = False,
) -> None:
    """Write one self-contained page about studies, to send to a colleague."""
    print(f"Wrote {oncotune.report(*studies, out=out, images=images)}")


@app.command()
def dashboard(
    folder: Annotated[str, typer.Argument(help="A study, or a folder or bucket of them.")],
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8501,
    address: Annotated[
        str, typer.Option(help="Any but loopback needs ONCOTUNE_PASSWORD.")
    ] = "127.0.0.1",
) -> None:
    """Watch trials, compare results and look at masks in a browser."""
    oncotune.serve_dashboard(folder, port=port, address=address)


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
    with measuring("Downloading") as progress:
        fetched = oncotune.fetch(name, out=out, overrides=overrides_from(sets), progress=progress)
    show(fetched, as_json, "fetched")


app.add_typer(job_commands.app)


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
