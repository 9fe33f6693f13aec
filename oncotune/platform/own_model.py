"""Turns a user's model into a system."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from oncotune.errors import UserError, unknown
from oncotune.platform.overrides import change_parameter
from oncotune.searchers.space import Choice
from oncotune.sections import explain
from oncotune.trainables.knobs import Knob
from oncotune.trainables.parameters import check_backbone
from oncotune.trainables.system import System, Task
from oncotune.trainables.systems import SYSTEMS
from oncotune.trainables.systems.own.system import OwnBackbone, OwnEstimator, OwnNetwork, OwnSystem

# A configuration is stored as JSON, and compared by value.
PLAIN = bool | int | float | str | None


def kind_of(model: Any) -> type[OwnSystem]:
    if isinstance(model, str):
        check_backbone(model)
        return OwnBackbone
    if hasattr(model, "fit") and not isinstance(model, type):
        return OwnEstimator
    built = hasattr(model, "forward") and not isinstance(model, type)
    if built or hasattr(model, "fit") or not callable(model):
        raise UserError(
            "Give a timm name, a scikit-learn classifier such as SVC(), or a function "
            "(config, classes) that builds a new torch.nn.Module for each trial."
        )
    return OwnNetwork


def own_system(name: str, model: Any, space: Mapping[str, Any] | None = None) -> System:
    """A system for `search(system=...)`, alone or in a list with others.

    `model` is a timm name, a scikit-learn classifier, or a function `(config, classes)` that builds
    a `torch.nn.Module`. `space` is written as in a study file, and adds to or changes the
    parameters that this kind of model has anyway.
    """
    if name in (*SYSTEMS, "all") or not re.fullmatch(r"[\w+-]+", name):
        raise UserError(f"{name!r} cannot name a system. Use one word that no other system has.")
    knobs: dict[str, Knob] = {}
    system = kind_of(model)(name, model, knobs)
    shared = system.shared_knobs(Task(classes=(), images=1))
    for key, wanted in (space or {}).items():
        if isinstance(system, OwnEstimator) and key not in (known := shared | model.get_params()):
            raise unknown("parameter", key, known)
        parameter, kind = shared.get(key, Knob(Choice([None]), PLAIN))
        try:
            knobs[key] = Knob(change_parameter(key, parameter, wanted, kind), kind)
        except ValidationError as error:
            raise explain(error, "space", key) from None
    return system
