"""What an audit has to say about a dataset."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from oncotune.errors import some

COPY_KINDS = "conflicts", "copies"


class Level(StrEnum):
    ERROR = "error"
    """A search refuses to start."""
    WARNING = "warning"
    INFO = "info"


@dataclass(frozen=True)
class Finding:
    level: Level
    kind: str
    message: str
    """The cause, and then the fix."""
    files: Sequence[str] = ()
    sets: Sequence[Sequence[str]] = ()
    """The same files again, where they belong together: copies, or a group that leaks."""


def about_sets(level: Level, kind: str, message: str, sets: Sequence[Sequence[str]]) -> Finding:
    return Finding(level, kind, message, [name for names in sets for name in names], sets)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def bullets(lines: Iterable[str], most: int = 5) -> str:
    """The first few lines, indented, to go between a cause and its fix."""
    return "\n  " + some(lines, most, separator="\n  ") + "\n"


def option(key: str, value: str) -> str:
    """A `data` setting as it is typed in a shell."""
    return f"--set {shlex.quote(f'data.{key}={value}')}"
