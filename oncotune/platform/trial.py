"""One configuration trained, as the journal tells it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from oncotune.platform.journal import Record


class State(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    PRUNED = "pruned"
    DIVERGED = "diverged"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


def merit(step: Record) -> tuple[float, float]:
    """Orders steps by score. Scores often tie on small data, and the lower log loss then wins."""
    return step["score"], -step["metrics"]["log_loss"]


@dataclass(eq=False)
class Trial:
    id: int
    system: str
    config: dict[str, Any]
    is_default: bool
    state: State = State.RUNNING
    steps: list[Record] = field(default_factory=list)
    error: str | None = None
    seed: int = 0
    started: float = 0
    ended: float = 0
    """Both are on the study's clock."""
    reruns: dict[int, Record] = field(default_factory=dict)
    """By the fold that each held out."""
    _best: tuple[Record, Record] = ({}, {})
    """The last step when the best was found, and that best."""

    @property
    def finished(self) -> bool:
        return self.state not in (State.RUNNING, State.INTERRUPTED)

    @property
    def sound(self) -> bool:
        """Whether it has a score that counts."""
        return bool(self.steps) and self.state not in (State.DIVERGED, State.FAILED)

    @property
    def regime(self) -> str | None:
        return self.config.get("regime")

    @property
    def planned(self) -> int | None:
        return self.steps[-1]["planned"] if self.steps else None

    @property
    def curve(self) -> list[float]:
        return [step["score"] for step in self.steps]

    @property
    def best_step(self) -> Record:
        if self._best[0] is not self.steps[-1]:
            self._best = self.steps[-1], max(self.steps, key=merit)
        return self._best[1]

    @property
    def score(self) -> float | None:
        return self.best_step["score"] if self.sound else None

    @property
    def seconds(self) -> float:
        return sum(step["seconds"] for step in self.steps)

    @property
    def last_saved(self) -> int:
        return max((step["step"] for step in self.steps if step["saved"]), default=0)

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "state": self.state.value,
            "score": self.score,
            "config": self.config,
            "system": self.system,
            "default": self.is_default,
            "step": self.best_step["step"] if self.sound else None,
            "curve": self.curve,
            "planned": self.planned,
            "seconds": self.seconds,
            "error": self.error,
        }


def first_of_each(ranking: Iterable[Trial], key: Callable[[Trial], Hashable]) -> list[Trial]:
    first: dict[Hashable, Trial] = {}
    for trial in ranking:
        first.setdefault(key(trial), trial)
    return list(first.values())


def champions_of(ranking: Iterable[Trial]) -> list[Trial]:
    return first_of_each(ranking, lambda trial: trial.system)


def kinds_of(ranking: Iterable[Trial]) -> list[Trial]:
    return first_of_each(ranking, lambda trial: (trial.system, trial.regime))
