"""One run of a study: check everything, train trials, then score the winner."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from oncotune.data.audit import run_audit, take_inventory
from oncotune.data.dataset import to_dataset
from oncotune.data.sample import Split
from oncotune.errors import SearchError
from oncotune.platform.conductor import Conductor
from oncotune.platform.embedded import private_ray
from oncotune.platform.final_score import comparing_seconds, score_champions
from oncotune.platform.journal import FORMAT
from oncotune.platform.planning import new_plan, read_plans
from oncotune.platform.problems import training_and_validation
from oncotune.platform.recorder import recording, refuse_changes, stored_header
from oncotune.platform.settings import Settings
from oncotune.platform.stored_data import describe_data, store_data, with_stored_split
from oncotune.platform.study import Study
from oncotune.searchers.catalogue import make_proposer
from oncotune.trainables.cache import StageCache
from oncotune.trainables.hardware import collection_paused, detect_hardware
from oncotune.trainables.runner import Problem
from oncotune.trainables.system import Task

Watcher = Callable[[Study], None]


def run_study(settings: Settings, folder: Path, began: float, watch: Watcher) -> Study:
    """Start the study in `folder`, or go on with it. Its clock started at `began`."""
    hardware, seed = detect_hardware(settings.workers), settings.seed
    proposers = {
        name: make_proposer(settings.searcher, seed, settings.swarm) for name in settings.system
    }
    inventory = take_inventory(settings.data, settings.task)
    images, folds = len(inventory.samples), settings.folds or 0
    task = Task(inventory.classes, images, settings.metric, settings.task, folds, seed)
    if stored := stored_header(folder):
        refuse_changes(folder, stored["settings"], settings.fixed())
    header = stored or new_plan(settings, task, hardware)
    plans = read_plans(settings, header)
    sides = (plan.system.resolution(plan.space) for plan in plans.values())
    side = stored["data"]["side"] if stored else max(sides)
    # With fewer trials than workers, each trial gets the spare cores.
    hardware = replace(hardware, workers=min(hardware.workers, settings.trials or hardware.workers))
    audit = run_audit(inventory, seed=seed, side=side, threads=hardware.cores)
    audit.refuse_errors()
    audit = with_stored_split(audit, folder, stored)
    dataset = to_dataset(audit, hardware.cores)
    task = replace(task, classes=dataset.classes)
    seen, cache = training_and_validation(dataset, task), StageCache(settings.cache_gigabytes * 1e9)
    problems = {
        n: Problem(p.system, task, *seen, cache, hardware.threads) for n, p in plans.items()
    }
    data = describe_data(audit, dataset, side)
    header = header | {"format": FORMAT, "settings": settings.fixed(), "data": data}
    with recording(folder, header, began) as recorder:
        study = recorder.study
        store_data(audit, folder)
        conductor = Conductor(
            recorder=recorder,
            settings=settings,
            hardware=hardware,
            plans=plans,
            proposers=proposers,
            test_images=len(dataset.part(Split.TEST)),
            comparing_seconds=comparing_seconds(task, dataset),
        )
        if study.state != "finished" or not conductor.is_over():
            with recorder.run({"trials": settings.trials, "seconds": settings.seconds}, hardware):
                watch(study)
                if not conductor.is_over():
                    train(conductor, problems, lambda: watch(study))
                score_champions(conductor, task, dataset)
            watch(study)
    if not study.ranking():
        raise SearchError(why_no_model(study))
    return study


def train(conductor: Conductor, problems: dict[str, Problem], on_turn: Callable[[], None]) -> None:
    hardware = conductor.hardware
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

        run_trials(conductor, problems, scratch, on_turn)


def import_ahead(conductor: Conductor) -> None:
    """What this process needs later: Tune, and then the systems, for scoring their best trials."""
    with collection_paused():
        import_module("oncotune.platform.tuning")
    for plan in conductor.plans.values():
        plan.system.warm_up(conductor.hardware.cores)


def why_no_model(study: Study) -> str:
    ended = [trial for trial in study.trials if trial.finished]
    if not ended:
        return "The time ran out before any trial had a score. Run it again with a larger --time."
    states = Counter(trial.state.value for trial in ended)
    counts = " and ".join(f"{count} {state}" for state, count in states.items())
    return f"No trial gave a model: {counts}. The last one's cause:\n{ended[-1].error}"
