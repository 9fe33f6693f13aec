"""The `data` section of a study's settings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from oncotune.sections import Section

DECLINED, DROP = "none", "drop"
TaskName = Literal["classify", "segment"]


def to_column(given: Any) -> Any:
    if given is None or given is False or str(given).casefold() in (DECLINED, "null"):
        return DECLINED
    return str(given) if isinstance(given, int | float) else given


def to_labels(given: Any) -> Any:
    """YAML reads labels such as 4 or true as other types than text."""
    if isinstance(given, dict):
        if any(isinstance(new, dict | list) for new in given.values()):
            raise ValueError("give each label one class, like {4a: malignant, normal: drop}")
        return {
            str(old): DROP if new in (None, "", "null", "~") else str(new)
            for old, new in given.items()
        }
    if isinstance(given, str):
        given = given.split(",")
    if not isinstance(given, list | tuple):
        raise ValueError("list the labels to keep, or map them, like {4a: malignant, normal: drop}")
    return [str(label).strip() for label in given]


Column = Annotated[str, BeforeValidator(to_column)]


class Columns(Section):
    """The heading of each column. Empty finds it by its usual names, and `none` goes without."""

    image: Column = ""
    label: Column = ""
    mask: Column = ""
    group: Column = ""
    split: Column = ""


class Data(Section):
    path: Path
    root: Path | None = None
    """The folder under which a table's files are. By default, the table's own."""
    columns: Columns = Columns()
    labels: Annotated[dict[str, str] | list[str], BeforeValidator(to_labels)] = Field({})
    """The labels to keep, or a new class (or `drop`) for some of them."""
    mask_classes: Literal["auto", "keep", "merge"] = "auto"
    """Whether masks' different tones or colours are classes."""
    leaks: Literal["refuse", "move", "keep"] = "refuse"
    unreadable: Literal["refuse", "skip"] = "refuse"
