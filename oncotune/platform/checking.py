"""The audit as a verb. It imports nothing that trains, so that a repeated check is instant."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from oncotune.data.audit import run_audit, take_inventory
from oncotune.data.manifest import write_manifest
from oncotune.data.settings import Data, TaskName
from oncotune.data.survey import Progress
from oncotune.platform.study import Location
from oncotune.platform.study_file import gather, to_settings
from oncotune.sections import Section, validated


class AuditSettings(Section):
    data: Data
    task: TaskName | None = None
    seed: int = Field(0, ge=0)


def check(
    data: Location,
    *,
    manifest: Location | None = None,
    task: str | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = lambda done, total: None,
) -> dict[str, Any]:
    """Audit a dataset, or a study file's, as a search with the same seed would.

    Faults come back under `findings`, and one of level `error` would stop that search. `manifest`
    names a CSV file to write. `overrides` takes dotted keys, as `--set` does.
    """
    options = {key: value for key, value in (("task", task), ("seed", seed)) if value is not None}
    given = gather(Path(data), {**(overrides or {}), **options})
    own = {key: value for key, value in given.items() if key in AuditSettings.model_fields}
    if own != given:  # The rest do not change the audit, but a misspelt one must not pass.
        task_of_system = to_settings(given).task
        own |= {"task": task_of_system} if "system" in given else {}
    settings = validated(AuditSettings, own)
    inventory = take_inventory(settings.data, settings.task)
    cores = os.process_cpu_count() or 1  # Importing joblib for its exact count would cost more.
    audit = run_audit(inventory, seed=settings.seed, threads=cores, progress=progress)
    file = Path(manifest).expanduser().resolve() if manifest else None
    if file:
        write_manifest(audit, file)
    return audit.summary() | {"manifest": file and str(file)}
