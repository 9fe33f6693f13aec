"""The errors that users see without a traceback, and wording that messages and pages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake that the user can fix. The message names the cause and the fix."""


class SearchError(RuntimeError):
    """A search that ran, and ended without a model."""


class StorageError(SearchError):
    """The study cannot be written now. What it holds is safe."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause} The search has stopped. Run the same command again to resume it."


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    names = list(known)
    close = get_close_matches(str(name), names, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return UserError(f"Unknown {kind} {name!r}.{guess} Use one of: {', '.join(names)}.")


def some(items: Iterable[object], most: int = 5, separator: str = ", ") -> str:
    """The first few items, and how many are left out."""
    names = [str(item) for item in items]
    rest = [f"and {len(names) - most} more"] if len(names) > most else []
    return separator.join(names[:most] + rest)


def clock(seconds: float) -> str:
    minutes, seconds = divmod(max(round(seconds), 0), 60)
    return (
        f"{minutes}:{seconds:02}"
        if minutes < 60
        else f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    )


def short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
