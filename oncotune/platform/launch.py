"""One run of a study: check everything, train trials, then score the winner."""

import math
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from oncotune.bucket import Bucket, is_bucket
from oncotune.data.audit import take_inventory
from oncotune.data.sample import Split
from oncotune.errors import SearchError, UserError
from oncotune.platform.choice import choose_model
from oncotune.platform.cluster import Cluster, joined
from oncotune.platform.conductor import Conductor
from oncotune.platform.embedded import private_ray
from oncotune.platform.final_score import comparing_seconds, score_model
from oncotune.platform.journal import LOCK
from oncotune.platform.mistakes import explain_mistakes, explains
from oncotune.platform.planning import inherited_bias, new_plan, read_plans
from oncotune.platform.preparation import Prepared, prepare, task_for
from oncotune.platform.recorder import Recorder, recording, refuse_changes, stored_header
from oncotune.platform.settings import Settings
from oncotune.platform.stored_data import store_data
from oncotune.platform.study import EXPLAINED, Location, Study, alone
from oncotune.searchers.catalogue import make_proposer
from oncotune.trainables.hardware import Hardware, collection_paused, detect_hardware
from oncotune.trainables.runner import Problem
from oncotune.trainables.site import Site
from oncotune.trainables.system import CORES_PER_GPU

Watcher = Callable[[Study], None]
# Tune cannot use the workers that Ray would start in advance.
NO_IDLE_WORKERS = {"enable_worker_prestart": False, "prestart_worker_first_driver": False}


def run_study(settings: Settings, out: Location, began: float, watch: Watcher) -> Study:
    """Start the study at `out`, or go on with it. Its clock started at `began`."""
    bucket = Bucket(str(out)) if is_bucket(out) else None
    folder = bucket.folder if bucket else Path(out).expanduser().absolute()
    if bucket and "keep_cases" not in settings.model_fields_set:
        settings = settings.model_copy(update={"keep_cases": False})
    proposers = {
        name: make_proposer(settings.searcher, settings.seed, settings.swarm)
        for name in settings.system
    }
    inventory = take_inventory(settings.data, settings.task)
    if stored := stored_header(folder, bucket):
        if "recipe" in stored:
            raise UserError(f"{out} was made by `oncotune train`. Give --out a new folder.")
        refuse_changes(out, stored["settings"], settings.fixed())
    with joined(settings) as cluster:
        machine = detect_hardware() if cluster else detect_hardware(settings.workers, settings.gpus)
        hardware = cluster.hardware() if cluster else machine
        header = stored or new_plan(settings, task_for(settings, inventory), hardware)
        plans = read_plans(settings, header)
        sides = (plan.system.resolution(plan.space) for plan in plans.values())
        side = stored["data"]["side"] if stored else max(sides)
        if not cluster:  # With fewer trials than workers, each trial gets the spare cores.
            hardware = replace(
                hardware, workers=min(hardware.workers, settings.trials or sys.maxsize)
            )
        ready = prepare(settings, inventory, side, machine.cores, hardware.threads, folder, stored)
        header["notices"] += [] if stored else inherited_bias(settings, ready.audit)
        with recording(folder, header | ready.header, began, bucket) as recorder:
            study = recorder.study
            store_data(ready.audit, ready.dataset, ready.held_out, folder, settings.keep_cases)
            conductor = Conductor(
                recorder=recorder,
                settings=settings,
                hardware=hardware,
                plans=plans,
                proposers=proposers,
                **workload(settings, ready, machine, hardware),
            )
            budget = {"trials": settings.trials, "seconds": settings.seconds}
            if study.state != "finished" or (study.budget != budget and not conductor.is_over()):
                with recorder.run(budget, hardware, settings.data.model_dump(mode="json")):
                    watch(study)
                    if not conductor.is_over():
                        train(conductor, ready.problems, lambda: watch(study), cluster)
                    conclude(recorder, settings, ready, machine.cores)
                watch(study)
    if not study.choice:
        raise SearchError(why_no_model(study))
    return study


def workload(
    settings: Settings, ready: Prepared, machine: Hardware, hardware: Hardware
) -> dict[str, Any]:
    """What the conductor needs to know of the data, to keep time for the finals and the test."""
    reruns = settings.model.rerun and not settings.folds and settings.trials != 1
    task = ready.problem.task
    return {
        "images": task.images * (task.folds or 1),
        "test_images": len(ready.dataset.part(Split.TEST)) + 2 * EXPLAINED * explains(settings),
        "reruns": len(ready.problem.train.sizes) if reruns else 0,
        "comparing_seconds": comparing_seconds(task, ready.dataset),
        "testing_speed": speed_up(machine, hardware),
    }


def speed_up(machine: Hardware, workers: Hardware) -> float:
    """Of the driver's whole machine, over one worker."""
    if workers.gpus:
        return 1 if machine.gpus else machine.cores / CORES_PER_GPU
    return math.sqrt(machine.cores / workers.threads)


def conclude(recorder: Recorder, settings: Settings, ready: Prepared, cores: int) -> None:
    """Choose, and only then test: the final model, and with several systems the best of each."""
    study = recorder.study
    if not any(map(study.fits, study.ranking())):
        return
    model = choose_model(study, settings, ready.problem)
    recorder.record("chosen", **model)
    champions = study.champions() if len(settings.system) > 1 else []
    for tested in model, *map(alone, champions):
        score_model(tested, recorder, settings, ready.dataset, cores)
    explain_mistakes(study, settings, ready.dataset, ready.problem.validation)


def train(
    conductor: Conductor,
    problems: dict[str, Problem],
    on_turn: Callable[[], None],
    cluster: Cluster | None,
) -> None:
    study, hardware, placement = conductor.study, conductor.hardware, conductor.placement
    site = Site(study.place, study.folder / LOCK, conductor.recorder.token)

    def turn() -> None:
        if cluster and (room := cluster.new_room(site)):
            placement.workers, placement.gpus = room
        on_turn()

    with ThreadPoolExecutor(1) as background, ExitStack() as stack:
        if cluster:
            background.submit(import_ahead, conductor)
            plans = conductor.plans.values()
            backbones = {name for plan in plans for name in plan.system.backbones(plan.space)}
            site = stack.enter_context(cluster.at_work(site, backbones))
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        else:
            ray = private_ray(
                while_starting=lambda: background.submit(import_ahead, conductor),
                num_cpus=hardware.cores,
                num_gpus=hardware.gpus,
                _system_config=NO_IDLE_WORKERS,
            )
            scratch = stack.enter_context(ray)
        from oncotune.platform.tuning import run_trials

        run_trials(conductor, problems, scratch, turn, site)


def import_ahead(conductor: Conductor) -> None:
    """What this process needs later: Tune, and then the systems, for scoring their best trials."""
    with collection_paused():
        import_module("oncotune.platform.tuning")
    for plan in conductor.plans.values():
        plan.system.warm_up(conductor.hardware.cores)


def why_no_model(study: Study) -> str:
    if steps := [trial.best_step for trial in study.ranking()]:
        latency, size = (min(step[kind] for step in steps) for kind in ("latency", "megabytes"))
        return (
            f"No trial is within the model's limits. The quickest takes {1000 * latency:.3g} ms, "
            f"and the smallest is {size:.3g} MB. Raise the limits, or search smaller models."
        )
    ended = [trial for trial in study.trials if trial.finished]
    if not ended:
        return "The time ran out before any trial had a score. Run it again with a larger --time."
    states = Counter(trial.state.value for trial in ended)
    counts = " and ".join(f"{count} {state}" for state, count in states.items())
    return f"No trial gave a model: {counts}. The last one's cause:\n{ended[-1].error}"
