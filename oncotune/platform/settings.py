"""A study's settings, checked."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from oncotune.data.settings import Data, TaskName
from oncotune.errors import UserError, unknown
from oncotune.searchers.catalogue import DEFAULT_SEARCHER, SEARCHERS, SwarmSettings
from oncotune.sections import Section, one_of
from oncotune.trainables.scoring.verdicts import OBJECTIVES
from oncotune.trainables.systems import DEFAULT_SYSTEMS, SYSTEMS

DEFAULT_SECONDS = 600
UNITS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}


def to_seconds(duration: Any) -> Any:
    """A number is seconds. Text may also be like `90s`, `3 min` or `1h30m`."""
    if not isinstance(duration, str) or duration.replace(".", "", 1).isdigit():
        return duration
    amounts = re.findall(r"([\d.]+)\s*([a-z]+)", duration.lower())
    spelt_out = "".join(map("".join, amounts)) == "".join(duration.lower().split())
    if not spelt_out or any(unit not in UNITS for _, unit in amounts):
        raise ValueError("write a time like 90s, 10m or 1h30m")
    return sum(float(number) * UNITS[unit] for number, unit in amounts)


class Settings(Section):
    data: Data
    task: TaskName = "classify"
    system: Annotated[str, one_of("system", SYSTEMS)] = "transfer"
    searcher: Annotated[str, one_of("searcher", SEARCHERS)] = DEFAULT_SEARCHER
    metric: str = "auc"
    seed: int = Field(0, ge=0)
    pruning: bool = True
    space: dict[str, Any] = Field(default_factory=dict)
    swarm: SwarmSettings = SwarmSettings()
    start_from: Path | None = None
    trials: int | None = Field(None, gt=0)
    time: Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(to_seconds)] = None
    workers: int | None = Field(None, gt=0)
    cache_gigabytes: float = Field(8, ge=0)

    @model_validator(mode="before")
    @classmethod
    def suit_the_task(cls, given: Any) -> Any:
        """A system implies its task, and a task has its own default system and metric."""
        system = SYSTEMS.get(str(given.get("system")))
        task = str(given.get("task", system.task if system else "classify"))
        if task not in DEFAULT_SYSTEMS:
            raise unknown("task", task, DEFAULT_SYSTEMS)
        return {
            "task": task,
            "system": DEFAULT_SYSTEMS[task],
            "metric": OBJECTIVES[task][0],
        } | given

    @model_validator(mode="after")
    def refuse_another_task(self) -> Self:
        if SYSTEMS[self.system].task != self.task:
            able = ", ".join(name for name, system in SYSTEMS.items() if system.task == self.task)
            raise UserError(f"The system {self.system} cannot {self.task}. Use one of: {able}.")
        if self.metric not in OBJECTIVES[self.task]:
            raise unknown("metric", self.metric, OBJECTIVES[self.task])
        return self

    @property
    def seconds(self) -> float | None:
        return DEFAULT_SECONDS if self.time is None and self.trials is None else self.time

    def fixed(self) -> dict[str, Any]:
        """The settings that every run of one study must share."""
        free = {"data", "start_from", "trials", "time", "workers", "cache_gigabytes"}
        return self.model_dump(mode="json", exclude=free)
