"""The verbs that do work, as Python and the command line both call them."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oncotune.data.downloads import download_dataset, find_download
from oncotune.data.phantoms import write_phantoms
from oncotune.data.survey import Progress
from oncotune.errors import UserError
from oncotune.platform.launch import Watcher, run_study
from oncotune.platform.planning import fetch_backbones, plan_spaces
from oncotune.platform.study import Location, Study
from oncotune.platform.study_file import gather_settings, is_study_file
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.networks.pretrained import source
from oncotune.trainables.system import Task

DEMO: dict[str, Any] = {"trials": 16, "time": "60s"}


def search(
    data: Location,
    out: Location,
    *,
    overrides: Mapping[str, Any] | None = None,
    watch: Watcher = lambda study: None,
    began: float | None = None,
    **settings: Any,
) -> Study:
    """Search a dataset or a study file, into the folder `out`. Call it again to resume or extend.

    `settings` are a study file's keys, such as `trials=20`, `time="3m"` or `space={"epochs": 4}`.
    `overrides` takes dotted keys, as `--set` does. `watch` is called with the study several times
    a second. `began` is the `time.monotonic()` from which the budget counts: by default, now.
    """
    began = began or time.monotonic()
    given = {key: value for key, value in settings.items() if value is not None}
    checked = gather_settings(Path(data), {**(overrides or {}), **given})
    return run_study(checked, out, began, watch)


def demo(out: Location | None = None, **options: Any) -> Study:
    """Search generated phantoms. It takes the options of `search`."""
    out = out or ("studies/demo-segment" if options.get("task") == "segment" else "studies/demo")
    budget = DEMO if options.get("trials") is None and options.get("time") is None else {}
    with tempfile.TemporaryDirectory() as folder:
        return search(write_phantoms(Path(folder)), out, **(options | budget))


def fetch(
    name: Location,
    *,
    out: Location | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = lambda done, total: None,
) -> dict[str, Any]:
    """Download a public dataset into `out` (by default data/NAME), or a study file's weights."""
    if is_study_file(Path(name)):
        if out:
            raise UserError("Weights go to the Hugging Face cache. Leave out --out.")
        return fetch_weights(Path(name), overrides or {})
    if overrides:
        raise UserError("A dataset's download has no settings. Leave out --set.")
    known, download = find_download(str(name))
    folder = Path(out or f"data/{known}").expanduser().absolute()
    download_dataset(download, folder, progress)
    return {"dataset": known, "folder": str(folder), "citation": download.citation}


def fetch_weights(study_file: Path, overrides: Mapping[str, Any]) -> dict[str, list[str]]:
    """All that the study can need, on any hardware and budget."""
    settings = gather_settings(study_file, {**overrides, "trials": 1, "time": None})
    widest = plan_spaces(settings, Task(classes=(), images=1), Hardware(cores=1, gpus=1, workers=1))
    notices = fetch_backbones(settings, widest)
    backbones = {b for name, own in settings.system.items() for b in own.backbones(widest[name])}
    return {"weights": [source(backbone) for backbone in sorted(backbones)], "notices": notices}
