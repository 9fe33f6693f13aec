"""Checked groups of settings, whose faults are explained in a user's terms."""

from typing import Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from oncotune.errors import UserError, unknown


def one_of(kind: str, names: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise unknown(kind, name, names)
        return name

    return AfterValidator(check)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise unknown("setting", key, cls.model_fields)
        return given


def explain(error: ValidationError, *within: str) -> UserError:
    lines = []
    for fault in error.errors():
        place, cause = (
            ".".join(map(str, (*within, *fault["loc"]))),
            fault.get("ctx", {}).get("error"),
        )
        if isinstance(cause, UserError):
            lines.append(f"In {place}: {cause}" if place else str(cause))
        elif fault["type"] == "missing":
            lines.append(f"{place} is missing. Add it.")
        else:
            lines.append(
                f"{place or 'A setting'} cannot be {fault['input']!r}: {cause or fault['msg']}."
            )
    return UserError("\n".join(lines))


def validated[Checked: BaseModel](section: type[Checked], given: Any) -> Checked:
    try:
        return section.model_validate(given)
    except ValidationError as error:
        raise explain(error) from None
