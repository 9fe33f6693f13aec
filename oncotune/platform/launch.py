"""One run of a study: check everything, train trials, then score the winner."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from oncotune.data.audit import take_inventory
from oncotune.data.sample import Split
from oncotune.errors import SearchError, UserError
from oncotune.platform.choice import choose_model
from oncotune.platform.conductor import Conductor
from oncotune.platform.embedded import private_ray
from oncotune.platform.final_score import comparing_seconds, score_model
from oncotune.platform.mistakes import EXPLAINED, explain_mistakes, explains
from oncotune.platform.planning import new_plan, read_plans
from oncotune.platform.preparation import Prepared, prepare, task_for
from oncotune.platform.recorder import Recorder, recording, refuse_changes, stored_header
from oncotune.platform.settings import Settings
from oncotune.platform.stored_data import store_data
from oncotune.platform.study import Study, alone
from oncotune.searchers.catalogue import make_proposer
from oncotune.trainables.hardware import collection_paused, detect_hardware
from oncotune.trainables.runner import Problem

Watcher = Callable[[Study], None]


def run_study(settings: Settings, folder: Path, began: float, watch: Watcher) -> Study:
    """Start the study in `folder`, or go on with it. Its clock started at `began`."""
    hardware = detect_hardware(settings.workers)
    proposers = {
        name: make_proposer(settings.searcher, settings.seed, settings.swarm)
        for name in settings.system
    }
    inventory = take_inventory(settings.data, settings.task)
    if stored := stored_header(folder):
        if "recipe" in stored:
            raise UserError(f"{folder} was made by `oncotune train`. Give --out a new folder.")
        refuse_changes(folder, stored["settings"], settings.fixed())
    header = stored or new_plan(settings, task_for(settings, inventory), hardware)
    plans = read_plans(settings, header)
    sides = (plan.system.resolution(plan.space) for plan in plans.values())
    side = stored["data"]["side"] if stored else max(sides)
    # With fewer trials than workers, each trial gets the spare cores.
    hardware = replace(hardware, workers=min(hardware.workers, settings.trials or hardware.workers))
    ready = prepare(settings, inventory, side, hardware, folder, stored)
    reruns = settings.model.rerun and not settings.folds and settings.trials != 1
    explained = 2 * EXPLAINED * explains(settings)
    budget = {"trials": settings.trials, "seconds": settings.seconds}
    with recording(folder, header | ready.header, began) as recorder:
        study = recorder.study
        store_data(ready.audit, ready.dataset, ready.held_out, folder, settings.keep_cases)
        conductor = Conductor(
            recorder=recorder,
            settings=settings,
            hardware=hardware,
            plans=plans,
            proposers=proposers,
            test_images=len(ready.dataset.part(Split.TEST)) + explained,
            reruns=len(ready.problem.train.sizes) if reruns else 0,
            comparing_seconds=comparing_seconds(ready.problem.task, ready.dataset),
        )
        if study.state != "finished" or (study.budget != budget and not conductor.is_over()):
            with recorder.run(budget, hardware, settings.data.model_dump(mode="json")):
                watch(study)
                if not conductor.is_over():
                    train(conductor, ready.problems, lambda: watch(study))
                conclude(recorder, settings, ready, hardware.cores)
            watch(study)
    if not study.choice:
        raise SearchError(why_no_model(study))
    return study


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
