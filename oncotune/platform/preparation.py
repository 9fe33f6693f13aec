"""What searching and training both do before the first step: audit, decode and divide the data."""

from dataclasses import dataclass, replace
from pathlib import Path

from oncotune.data.audit import Audit, Inventory, run_audit
from oncotune.data.dataset import Dataset, to_dataset
from oncotune.data.sample import Sample
from oncotune.platform.journal import FORMAT, Record
from oncotune.platform.problems import training_and_validation
from oncotune.platform.settings import Settings
from oncotune.platform.stored_data import anonymous, describe_data, with_stored_split
from oncotune.trainables.cache import StageCache
from oncotune.trainables.runner import Problem
from oncotune.trainables.system import Task
from oncotune.trainables.systems.own.system import OWN_KINDS


@dataclass(frozen=True)
class Prepared:
    audit: Audit
    dataset: Dataset
    problems: dict[str, Problem]
    header: Record
    held_out: list[Sample]
    """What trials are scored on, in the order of their predictions."""

    @property
    def problem(self) -> Problem:
        """Any one of them, for the task and images that they share."""
        return next(iter(self.problems.values()))


def task_for(settings: Settings, inventory: Inventory) -> Task:
    settings.model.positive_number(inventory.classes)
    images, folds = len(inventory.samples), settings.folds or 0
    return Task(inventory.classes, images, settings.metric, settings.task, folds, settings.seed)


def prepare(
    settings: Settings,
    inventory: Inventory,
    side: int,
    cores: int,
    trial_threads: int,
    folder: Path,
    stored: Record | None = None,
    all_data: bool = False,
) -> Prepared:
    audit = run_audit(inventory, seed=settings.seed, side=side, threads=cores)
    audit.refuse_errors()
    audit = with_stored_split(audit if settings.keep_cases else anonymous(audit), folder, stored)
    dataset = to_dataset(audit, cores)
    task = replace(task_for(settings, inventory), classes=dataset.classes)
    train, validation, held_out = training_and_validation(dataset, task, all_data)
    cache, systems = StageCache(settings.cache_gigabytes * 1e9), settings.system.items()
    problems = {
        name: Problem(own, task, train, validation, cache, trial_threads) for name, own in systems
    }
    kinds: dict[type, str] = {kind: name for name, kind in OWN_KINDS.items()}
    header = {
        "format": FORMAT,
        "settings": settings.fixed(),
        "own_systems": {name: kinds[type(own)] for name, own in systems if type(own) in kinds},
        "data": describe_data(audit, dataset, side),
    }
    return Prepared(audit, dataset, problems, header, held_out)
