"""From a study's records to the systems and the ensemble that they describe."""

from collections.abc import Mapping, Sequence

from oncotune.errors import UserError
from oncotune.platform.journal import Record
from oncotune.platform.members import rerun_folder, step_folder
from oncotune.platform.study import Study
from oncotune.trainables.ensemble import Ensemble, Member
from oncotune.trainables.runner import fold_folders
from oncotune.trainables.system import System, Task
from oncotune.trainables.systems import SYSTEMS
from oncotune.trainables.systems.own.system import OWN_KINDS


def find_system(name: str, own_kinds: Mapping[str, str], given: Sequence[System] = ()) -> System:
    """Enough of it to load a saved model. Only a user's network needs the user's code for that."""
    if own := [system for system in given if getattr(system, "name", None) == name]:
        return own[0]
    if name in own_kinds and own_kinds[name] != "network":
        return OWN_KINDS[own_kinds[name]](name, None, {})
    if name not in SYSTEMS:
        raise UserError(
            f"The system {name} is not built in. Call this from Python, and pass what "
            "oncotune.own_system returned for it in systems=[...]."
        )
    return SYSTEMS[name]


def task_of(study: Study) -> Task:
    settings, data = study.header["settings"], study.header["data"]
    images, folds = sum(data["images"].values()), settings["folds"] or 0
    return Task(
        tuple(data["classes"]), images, study.metric, settings["task"], folds, settings["seed"]
    )


def stored_members(study: Study, model: Record, given: Sequence[System] = ()) -> list[Member]:
    members = []
    for own in model["members"]:
        folders = fold_folders(step_folder(study.folder, own), task_of(study))
        folders += [rerun_folder(study.folder, own, fold) for fold in own["reruns"]]
        study.fetch(step_folder(study.folder, own))
        if not all(folder.is_dir() for folder in folders):
            raise UserError(
                f"{study.place} does not hold the weights of trial {own['trial']}. Only the "
                "leaders' are kept. `oncotune best --top N --out F` gives any for `train`."
            )
        system = find_system(own["system"], study.header["own_systems"], given)
        members.append(Member(system, own["config"], folders, own["flip"]))
    return members


def stored_ensemble(study: Study, model: Record, given: Sequence[System] = ()) -> Ensemble:
    return Ensemble(stored_members(study, model, given), task_of(study))
