"""Makes a recipe's model again, in this process and without Ray. The result is a study."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from oncotune.bucket import is_bucket
from oncotune.data.audit import take_inventory
from oncotune.errors import SearchError, UserError
from oncotune.platform.choice import Panel, describe, is_rerun
from oncotune.platform.final_score import score_model
from oncotune.platform.finals import rerun_of
from oncotune.platform.mistakes import explain_mistakes
from oncotune.platform.overrides import change_space
from oncotune.platform.preparation import prepare, task_for
from oncotune.platform.recipe import FORMAT
from oncotune.platform.recorder import Recorder, recording, stored_header
from oncotune.platform.settings import Settings
from oncotune.platform.stored_data import store_data
from oncotune.platform.study import Location, Study
from oncotune.platform.study_file import override, read_study_file, to_settings
from oncotune.platform.trial import State, Trial
from oncotune.searchers.space import Space
from oncotune.sections import Section, validated
from oncotune.trainables.hardware import Hardware, detect_hardware
from oncotune.trainables.networks.pretrained import weights_file
from oncotune.trainables.parameters import LARGEST_SIZE
from oncotune.trainables.rerun import rerun
from oncotune.trainables.runner import Assignment, DivergedError, Problem, Runner
from oncotune.trainables.system import RERUNS, System, Task


class Ingredient(Section):
    system: str
    config: dict[str, Any]
    seed: int = Field(ge=0)
    step: int = Field(ge=1)
    rerun_steps: int = Field(ge=1)
    flip: bool = False
    reruns: list[Annotated[int, Field(ge=1, le=RERUNS)]] = Field(default_factory=list)


class Recipe(Section):
    format: int = Field(le=FORMAT)
    side: int = Field(ge=8, le=LARGEST_SIZE)
    threads: int = Field(ge=1)
    out_of_fold: bool
    members: list[Ingredient] = Field(min_length=1)


def read_recipe(
    file: Path, overrides: Mapping[str, Any], systems: Sequence[System]
) -> tuple[Recipe, Settings]:
    given = read_study_file(file)
    if "members" not in given:
        raise UserError(f"{file} has no members. Write it with `oncotune best STUDY --out FILE`.")
    for key, value in overrides.items():
        override(given, key, value, Path.cwd())
    recipe = validated(Recipe, {key: given.pop(key) for key in given.keys() & Recipe.model_fields})
    own = {getattr(system, "name", None): system for system in systems}
    named = [own.get(member.system, member.system) for member in recipe.members]
    return recipe, to_settings(given | {"system": named})


def checked_space(member: Ingredient, system: System, task: Task, hardware: Hardware) -> Space:
    """A space with one configuration, so that an edited file is checked as a search's would be."""
    return change_space(system.space(task, hardware, math.inf), member.config, system.types(task))


def train_member(recorder: Recorder, problem: Problem, member: Ingredient, config: dict) -> Trial:
    """Only the step that the recipe names is kept and recorded."""
    study, number = recorder.study, len(recorder.study.trials)
    about = {"system": member.system, "config": config, "seed": member.seed, "default": True}
    recorder.record("trial_started", trial=number, **about)
    trial = study.trials[number]
    problem.system.warm_up(problem.threads)
    runner = Runner(problem, Assignment(config, member.seed, study.weights(trial)))
    last = min(member.step, runner.steps)
    for step in range(1, last + 1):
        runner.worth_saving, runner.saved_at = -math.inf if step == last else math.inf, math.inf
        if "diverged" in (report := runner.step()):
            raise DivergedError
    recorder.record("step", trial=number, step=last, **report)
    recorder.record("trial_ended", trial=number, state=State.COMPLETED, error=None)
    return trial


def train(
    recipe: Location,
    out: Location,
    *,
    all_data: bool = False,
    overrides: Mapping[str, Any] | None = None,
    systems: Sequence[System] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """Train what `best` wrote, into the new study folder `out`.

    With `all_data`, the test images are trained on too, and there is no test score. `overrides`
    takes dotted keys, as `--set` does. `systems` holds any of your own that the recipe names.
    """
    if is_bucket(out):
        raise UserError("`train` writes to a folder. Give --out one, and copy it to the bucket.")
    began, folder = time.monotonic(), Path(out).expanduser().absolute()
    plan, settings = read_recipe(Path(recipe).expanduser().absolute(), overrides or {}, systems)
    if stored_header(folder):
        raise UserError(f"{folder} already holds a study. Give --out a new folder.")
    # Sums come out the same only on as many threads as the search gave each trial.
    machine = detect_hardware(workers=1)
    hardware = replace(machine, cores=min(plan.threads, machine.cores))
    inventory = take_inventory(settings.data, settings.task)
    task = task_for(settings, inventory)
    spaces = [checked_space(m, settings.system[m.system], task, hardware) for m in plan.members]
    for member, space in zip(plan.members, spaces, strict=True):
        for backbone in settings.system[member.system].backbones_of(space.default):
            weights_file(backbone)
    ready = prepare(
        settings, inventory, plan.side, hardware.cores, hardware.threads, folder, all_data=all_data
    )
    header = ready.header | {"recipe": plan.model_dump(), "all_data": all_data, "spaces": {}}
    folds = range(1, 1 + len(ready.problem.train.sizes)) if not task.folds else range(0)
    wanted = [folds if member.reruns or plan.out_of_fold else () for member in plan.members]
    total, done = sum(1 + len(own) for own in wanted), count(1)
    data = settings.data.model_dump(mode="json")
    with recording(folder, header, began) as recorder:
        study = recorder.study
        store_data(ready.audit, ready.dataset, ready.held_out, folder, settings.keep_cases)
        with recorder.run({"trials": len(plan.members), "seconds": None}, hardware, data):
            try:
                for member, space, own in zip(plan.members, spaces, wanted, strict=True):
                    problem = ready.problems[member.system]
                    trial = train_member(recorder, problem, member, space.default)
                    progress(next(done), total)
                    for fold in own:
                        report = rerun(
                            problem, replace(rerun_of(study, trial, fold), steps=member.rerun_steps)
                        )
                        recorder.record("rerun", trial=trial.id, fold=fold, error=None, **report)
                        progress(next(done), total)
            except DivergedError:
                raise SearchError("Training diverged. Lower the learning rate.") from None
            out_of_fold = plan.out_of_fold and all(is_rerun(t, problem) for t in study.trials)
            kept = [
                t for t, member in zip(study.trials, plan.members, strict=True) if member.reruns
            ]
            model = describe(Panel(study, settings, problem, out_of_fold), study.trials, kept)
            for made, member in zip(model["members"], plan.members, strict=True):
                made["rerun_steps"] = member.rerun_steps
            recorder.record("chosen", **model)
            if not all_data:
                score_model(model, recorder, settings, ready.dataset, machine.cores)
            explain_mistakes(study, settings, ready.dataset, ready.problem.validation)
    return study
