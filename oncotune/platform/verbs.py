"""The verbs that do work, as Python and the command line both call them."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oncotune.data.phantoms import write_phantoms
from oncotune.errors import UserError
from oncotune.platform.launch import Watcher, plan_space, run_study
from oncotune.platform.study import Location, Study
from oncotune.platform.study_file import gather_settings, is_study_file
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.system import Task
from oncotune.trainables.systems import SYSTEMS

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
    """Search a manifest or a study file, into the folder `out`. Call it again to resume or extend.

    `settings` are a study file's keys, such as `trials=20`, `time="3m"` or `space={"epochs": 4}`.
    `overrides` takes dotted keys, as `--set` does. `watch` is called with the study several times
    a second. `began` is the `time.monotonic()` from which the budget counts: by default, now.
    """
    began = began or time.monotonic()
    given = {key: value for key, value in settings.items() if value is not None}
    checked = gather_settings(Path(data), {**(overrides or {}), **given})
    return run_study(checked, Path(out).expanduser().absolute(), began, watch)


def demo(out: Location = "studies/demo", **options: Any) -> Study:
    """Search generated phantoms. It takes the options of `search`."""
    budget = DEMO if options.get("trials") is None and options.get("time") is None else {}
    with tempfile.TemporaryDirectory() as folder:
        return search(write_phantoms(Path(folder)), out, **(options | budget))


def fetch(study_file: Location, *, overrides: Mapping[str, Any] | None = None) -> list[str]:
    """Download the weights that a study can need, on any hardware and budget, and name them."""
    if not is_study_file(Path(study_file)):
        raise UserError(f"{study_file} is not a study file. Give one that ends in .yaml.")
    settings = gather_settings(Path(study_file), {**(overrides or {}), "trials": 1, "time": None})
    widest = plan_space(settings, Task(classes=(), images=1), Hardware(cores=1, gpus=1, workers=1))
    return SYSTEMS[settings.system].fetch(widest)
