"""The options that commands share, and how they print a result."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

StudyFolder = Annotated[str, typer.Argument(metavar="STUDY", help="A folder, or in a bucket.")]
Studies = Annotated[list[str], typer.Argument(metavar="STUDY...", help="Folders, or in buckets.")]
BundleFolder = Annotated[Path, typer.Argument(metavar="BUNDLE", help="What `export` wrote.")]
Dataset = Annotated[Path, typer.Argument(help="A folder, a table, an .npz or a study file (YAML).")]
Out = Annotated[str, typer.Option(help="A folder, or in a bucket. Name it again to resume.")]
Address = Annotated[str | None, typer.Option(help="Join this Ray cluster: HOST:PORT, or auto.")]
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


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def show(result: Any, as_json: bool, view: str) -> None:
    if as_json:
        print_json(result)
    else:
        from oncotune.cli import model_views, views

        draw = getattr(model_views, view, None) or getattr(views, view)
        views.console().print(draw(result), crop=False)


def overrides_from(assignments: list[str] | None) -> dict[str, Any]:
    from oncotune.platform.study_file import parse_assignments

    return parse_assignments(assignments or [])
