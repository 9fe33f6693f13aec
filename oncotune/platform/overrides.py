"""A user's changes to a system's search space."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from oncotune.errors import UserError, unknown
from oncotune.searchers.space import Choice, Parameter, Range, Space
from oncotune.sections import Section, explain


class Change(Section):
    """What is left out stays as the system has it."""

    choices: list[Any] | None = Field(None, min_length=1)
    low: Any = None
    high: Any = None
    log: bool | None = None
    step: int | float | None = Field(None, gt=0)
    default: Any = None


def change_parameter(name: str, parameter: Parameter, wanted: Any, kind: Any) -> Parameter:
    checked = TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False)).validate_python
    if not isinstance(wanted, dict):
        wanted = {"choices": wanted if isinstance(wanted, list | tuple) else [wanted]}
    given = Change.model_validate(wanted).model_dump(exclude_none=True)
    given |= {key: checked(given[key]) for key in ("low", "high", "default") if key in given}
    shapes_a_range = given.keys() & {"low", "high", "log", "step"}
    if "choices" in given:
        if shapes_a_range:
            raise UserError(f"space.{name} has both choices and a range. Keep one.")
        given["choices"] = list(dict.fromkeys(map(checked, given["choices"])))
        parameter = Choice(given["choices"], parameter.default, parameter.when)
    elif shapes_a_range and isinstance(parameter, Choice):
        if not all(type(given.get(end)) in (int, float) for end in ("low", "high")):
            raise UserError(f"space.{name} is a choice. List values, or give numbers low and high.")
        step = 1 if isinstance(given["low"], int) else None
        parameter = Range(
            given["low"], given["high"], False, step, parameter.default, parameter.when
        )
    parameter = replace(parameter, **given)
    if isinstance(parameter, Range):
        if parameter.low >= parameter.high or (parameter.log and parameter.low <= 0):
            raise UserError(
                f"space.{name} runs from {parameter.low} to {parameter.high}. Put low below high, "
                "and above 0 on a log scale, or give one value to fix it."
            )
        checked(parameter.low + (parameter.step or 0))
    if "default" in given and given["default"] not in parameter:
        raise UserError(f"The default of space.{name} is not among its values. Choose one that is.")
    return parameter


def change_space(space: Space, changes: Mapping[str, Any], types: Mapping[str, Any]) -> Space:
    """Each change is one value, a list of choices, or a mapping with the fields of `Change`."""
    parameters = dict(space.parameters)
    for name, wanted in changes.items():
        if name not in parameters:
            raise unknown("parameter", name, parameters)
        try:
            parameters[name] = change_parameter(
                name, parameters[name], wanted, types.get(name, Any)
            )
        except ValidationError as error:
            raise explain(error, "space", name) from None
    return Space(parameters)
