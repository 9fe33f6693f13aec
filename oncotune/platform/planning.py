"""What a study will search: each system's space, and the configurations that it tries first."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from oncotune.data.audit import Audit
from oncotune.data.sample import Split
from oncotune.errors import UserError, unknown
from oncotune.platform.journal import SPLIT, Record
from oncotune.platform.overrides import change_space
from oncotune.platform.settings import Settings
from oncotune.platform.study import load_study
from oncotune.searchers.space import Choice, Config, Space
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.networks.pretrained import MissingWeightsError, weights_file
from oncotune.trainables.parameters import BACKBONE_PARAMETERS, within
from oncotune.trainables.system import System, Task

INHERITED = 5


@dataclass(frozen=True)
class Plan:
    system: System
    space: Space
    opening: list[Config]


def changes_for(name: str, space: Space, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change applies to every system that has the parameter, or to the one that it is under."""
    own = changes.get(name, {})
    if not isinstance(own, dict):
        raise UserError(f"space.{name} names a system. Add a parameter, like space.{name}.epochs.")
    return {key: value for key, value in changes.items() if key in space.parameters} | own


def plan_spaces(settings: Settings, task: Task, hardware: Hardware) -> dict[str, Space]:
    """Each system's default is sized so that all of them can finish in the time."""
    seconds = (settings.seconds or math.inf) * min(hardware.workers / len(settings.system), 1)
    spaces = {name: own.space(task, hardware, seconds) for name, own in settings.system.items()}
    known = dict.fromkeys(key for space in spaces.values() for key in space.parameters)
    for key in settings.space:
        if key not in known and key not in spaces:
            raise unknown("parameter", key, known)
    for name, space in spaces.items():
        changes = changes_for(name, space, settings.space)
        try:
            spaces[name] = change_space(space, changes, settings.system[name].types(task))
        except UserError as error:
            raise UserError(
                f"For the system {name}: {error}" if len(spaces) > 1 else error
            ) from None
    return spaces


def without(backbone: str, space: Space, changes: Mapping[str, Any]) -> Space | None:
    """None if the user asked for that backbone, or the space cannot do without it."""
    parameters = dict(space.parameters)
    for name in parameters.keys() & BACKBONE_PARAMETERS:
        parameter, wanted = parameters[name], changes.get(name, {})
        assert isinstance(parameter, Choice)
        kept = [value for value in parameter.choices if backbone not in within(value)]
        if len(kept) == len(parameter.choices):
            continue
        listed = not isinstance(wanted, dict) or "choices" in wanted
        if not kept or listed or ("default" in wanted and parameter.default not in kept):
            return None
        parameters[name] = replace(parameter, choices=kept)
    return Space(parameters)


def fetch_backbones(settings: Settings, spaces: dict[str, Space]) -> list[str]:
    """Leaves those that cannot be had out of `spaces`, and gives a notice for each."""
    notices = []
    for name, system in settings.system.items():
        changes = changes_for(name, spaces[name], settings.space)
        for backbone in sorted(system.backbones(spaces[name])):
            try:
                weights_file(backbone)
            except MissingWeightsError as error:
                if (narrower := without(backbone, spaces[name], changes)) is None:
                    raise
                spaces[name] = narrower
                notices.append(f"{name} is searched without {backbone}. {error.cause}")
    return notices


def inherited(settings: Settings, spaces: Mapping[str, Space]) -> dict[str, list[Config]]:
    """The leading configurations of the study in `start_from`, each moved into its new space."""
    configs: dict[str, list[Config]] = {name: [] for name in spaces}
    if settings.start_from is None:
        return configs
    leaders = [t for t in load_study(settings.start_from).ranking() if t.system in spaces]
    if not leaders:
        raise UserError(
            f"The study in {settings.start_from} has no scored {' or '.join(spaces)} trial. "
            "Choose another start_from."
        )
    for trial in leaders[:INHERITED]:
        configs[trial.system].append(spaces[trial.system].nearest(trial.config))
    return configs


def inherited_bias(settings: Settings, audit: Audit) -> list[str]:
    """A notice, if the configurations in `start_from` were chosen with this study's test images."""
    if settings.start_from is None:
        return []
    earlier = load_study(settings.start_from).document(SPLIT)["samples"]
    used = {row["digest"] for row in earlier if row["split"] != Split.TEST}
    tested = [own for own in audit.samples if own.split == Split.TEST]
    seen = sum(audit.survey.scans[own.image].digest in used for own in tested)
    notice = (
        f"{seen:,} of the {len(tested):,} test images helped to choose the configurations in "
        "start_from, which flatters the test scores. Give both studies the same split."
    )
    return [notice] * bool(seen)


def new_plan(settings: Settings, task: Task, hardware: Hardware) -> Record:
    """As the study's header stores it."""
    spaces = plan_spaces(settings, task, hardware)
    notices, earlier = fetch_backbones(settings, spaces), inherited(settings, spaces)
    return {
        "spaces": {name: space.to_json() for name, space in spaces.items()},
        "opening": {n: earlier[n] + settings.system[n].opening(spaces[n]) for n in spaces},
        "notices": notices,
    }


def read_plans(settings: Settings, stored: Record) -> dict[str, Plan]:
    """Also makes sure that this machine has their weights."""
    plans = {
        name: Plan(system, Space.from_json(stored["spaces"][name]), stored["opening"][name])
        for name, system in settings.system.items()
    }
    for plan in plans.values():
        for backbone in sorted(plan.system.backbones(plan.space)):
            weights_file(backbone)
    return plans
