"""The commands for a search that runs as a job on a cluster."""

import shlex
import time
from pathlib import Path
from typing import Annotated

import typer

import oncotune
from oncotune.cli.options import AsJson, Assignments, overrides_from, print_json

SECONDS_BETWEEN_LOOKS = 2

app = typer.Typer()
Job = Annotated[str, typer.Argument(help="What `submit` printed.")]
JobsAddress = Annotated[str, typer.Option(help="The Jobs API, like http://127.0.0.1:8265.")]


@app.command()
def submit(
    study_file: Annotated[Path, typer.Argument(metavar="STUDY.yaml")],
    address: JobsAddress,
    out: Annotated[
        str | None, typer.Option(help="A shared path or a bucket. [default: ~/studies/NAME there]")
    ] = None,
    sets: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Start a search on a cluster, where it goes on without this machine."""
    started = oncotune.submit(study_file, address, out=out, overrides=overrides_from(sets))
    if as_json:
        return print_json(started)
    named = shlex.join([started["job"], "--address", address])
    print(f"It searches into {started['out']}.")
    print(f"  oncotune logs {named} --follow\n  oncotune stop {named}")


@app.command()
def logs(
    job: Job,
    address: JobsAddress,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until it ends.")] = False,
) -> None:
    """Show what a submitted search has printed."""
    shown = 0
    while True:
        found = oncotune.job_logs(job, address)
        print(found["logs"][shown:], end="", flush=True)
        shown = len(found["logs"])
        if not follow or found["state"] not in ("pending", "running"):
            break
        time.sleep(SECONDS_BETWEEN_LOOKS)
    print(f"The job's state is {found['state']}.")
    raise typer.Exit(found["state"] == "failed")


@app.command()
def stop(job: Job, address: JobsAddress) -> None:
    """Stop a submitted search. Submitting it again resumes it."""
    stopped = oncotune.stop_job(job, address)
    print("Stopping. Submit it again to resume." if stopped else "It had already ended.")
