"""One run of a study: check everything, train trials, then score the winner."""

import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from oncotune.data.audit import run_audit, take_inventory
from oncotune.data.dataset import Dataset, to_dataset
from oncotune.data.sample import Split
from oncotune.errors import SearchError, UserError
from oncotune.platform.conductor import Conductor
from oncotune.platform.embedded import private_ray
from oncotune.platform.final_score import comparing_seconds, images_of, score_winner
from oncotune.platform.journal import FORMAT
from oncotune.platform.overrides import change_space
from oncotune.platform.recorder import recording, refuse_changes, stored_header
from oncotune.platform.settings import Settings
from oncotune.platform.stored_data import describe_data, store_data, with_stored_split
from oncotune.platform.study import Study, load_study
from oncotune.searchers.catalogue import make_proposer
from oncotune.searchers.space import Config, Space
from oncotune.trainables.cache import StageCache
from oncotune.trainables.hardware import Hardware, collection_paused, detect_hardware
from oncotune.trainables.runner import Problem
from oncotune.trainables.system import Task
from oncotune.trainables.systems import SYSTEMS

INHERITED = 5
Watcher = Callable[[Study], None]


def plan_space(settings: Settings, task: Task, hardware: Hardware) -> Space:
    system = SYSTEMS[settings.system]
    space = system.space(task, hardware, settings.seconds or math.inf)
    return change_space(space, settings.space, system.types)


def inherited(settings: Settings, space: Space) -> list[Config]:
    """The leading configurations of the study in `start_from`, each moved into this space."""
    if settings.start_from is None:
        return []
    ranking = load_study(settings.start_from).ranking()
    leaders = [trial.config for trial in ranking if trial.system == settings.system][:INHERITED]
    if not leaders:
        raise UserError(
            f"The study in {settings.start_from} has no scored {settings.system} trial. "
            "Choose another start_from."
        )
    return [space.nearest(config) for config in leaders]


def run_study(settings: Settings, folder: Path, began: float, watch: Watcher) -> Study:
    """Start the study in `folder`, or go on with it. Its clock started at `began`."""
    system, hardware = SYSTEMS[settings.system], detect_hardware(settings.workers)
    proposer = make_proposer(settings.searcher, settings.seed, settings.swarm)
    inventory = take_inventory(settings.data, settings.task)
    task = Task(inventory.classes, len(inventory.samples), settings.metric, settings.task)
    if stored := stored_header(folder):
        refuse_changes(folder, stored["settings"], settings.fixed())
        space, opening = Space.from_json(stored["spaces"][settings.system]), stored["opening"]
    else:
        space = plan_space(settings, task, hardware)
        opening = inherited(settings, space) + system.opening(space)
    side = stored["data"]["side"] if stored else system.resolution(space)
    # With fewer trials than workers, each trial gets the spare cores.
    hardware = replace(hardware, workers=min(hardware.workers, settings.trials or hardware.workers))
    audit = run_audit(inventory, seed=settings.seed, side=side, threads=hardware.cores)
    audit.refuse_errors()
    audit = with_stored_split(audit, folder, stored)
    dataset = to_dataset(audit, hardware.cores)
    task = replace(task, classes=dataset.classes)
    system.fetch(space)
    header = {
        "format": FORMAT,
        "settings": settings.fixed(),
        "spaces": {settings.system: space.to_json()},
        "opening": opening,
        "data": describe_data(audit, dataset, side),
    }
    with recording(folder, header, began) as recorder:
        study = recorder.study
        store_data(audit, folder)
        conductor = Conductor(
            recorder=recorder,
            settings=settings,
            hardware=hardware,
            system=system,
            space=space,
            opening=opening,
            proposer=proposer,
            test_images=len(dataset.part(Split.TEST)),
            comparing_seconds=comparing_seconds(task, dataset),
        )
        if study.state != "finished" or not conductor.is_over():
            with recorder.run({"trials": settings.trials, "seconds": settings.seconds}, hardware):
                watch(study)
                if not conductor.is_over():
                    train(conductor, task, dataset, lambda: watch(study))
                score_winner(conductor, task, dataset)
            watch(study)
    if not study.ranking():
        raise SearchError(why_no_model(study))
    return study


def train(conductor: Conductor, task: Task, dataset: Dataset, on_turn: Callable[[], None]) -> None:
    hardware = conductor.hardware
    problem = Problem(
        system=conductor.system,
        task=task,
        train=images_of(dataset, Split.TRAIN),
        validation=images_of(dataset, Split.VALIDATION),
        cache=StageCache(conductor.settings.cache_gigabytes * 1e9),
        threads=hardware.threads,
    )
    with (
        ThreadPoolExecutor(1) as background,
        private_ray(
            while_starting=lambda: background.submit(import_ahead, conductor),
            num_cpus=hardware.cores,
            num_gpus=hardware.gpus,
            # Tune cannot use the workers that Ray would start in advance.
            _system_config={"enable_worker_prestart": False, "prestart_worker_first_driver": False},
        ) as scratch,
    ):
        from oncotune.platform.tuning import run_trials

        run_trials(conductor, problem, scratch, on_turn)


def import_ahead(conductor: Conductor) -> None:
    """What this process needs later: Tune, and then the system, with which it scores the winner."""
    with collection_paused():
        import_module("oncotune.platform.tuning")
    conductor.system.warm_up(conductor.hardware.cores)


def why_no_model(study: Study) -> str:
    ended = [trial for trial in study.trials if trial.finished]
    if not ended:
        return "The time ran out before any trial had a score. Run it again with a larger --time."
    states = Counter(trial.state.value for trial in ended)
    counts = " and ".join(f"{count} {state}" for state, count in states.items())
    return f"No trial gave a model: {counts}. The last one's cause:\n{ended[-1].error}"
