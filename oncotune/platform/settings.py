"""A study's settings, checked."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, InstanceOf, PlainSerializer, model_validator

from oncotune.data.labels import essence
from oncotune.data.settings import Data, TaskName
from oncotune.errors import UserError, unknown
from oncotune.searchers.catalogue import DEFAULT_SEARCHER, SEARCHERS, SwarmSettings
from oncotune.sections import Section, one_of
from oncotune.trainables.scoring.verdicts import OBJECTIVES
from oncotune.trainables.system import System
from oncotune.trainables.systems import DEFAULT_SYSTEMS, SYSTEMS
from oncotune.trainables.systems.own.system import OwnSystem

ALL = "all"
DEFAULT_SECONDS = 600
MOST_FOLDS = 20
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


Duration = Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(to_seconds)]


def listed(given: Any) -> list[Any]:
    """From text like `a,b`, a user's own system, or a list of either."""
    if isinstance(given, list | tuple):
        return [item for part in given for item in listed(part)]
    if given is None or isinstance(given, OwnSystem):
        return [given] if given else []
    return [name.strip() for name in str(given).split(",") if name.strip()]


def to_systems(items: list[Any]) -> dict[str, System]:
    systems: dict[str, System] = {}
    for item in items:
        if isinstance(item, str) and item not in SYSTEMS:
            raise unknown("system", item, [*SYSTEMS, ALL])
        name, system = (item, SYSTEMS[item]) if isinstance(item, str) else (item.name, item)
        if systems.setdefault(name, system) is not system:
            raise UserError(f"Two systems are named {name!r}. Rename one.")
    return systems


class ModelSettings(Section):
    """What the final model must be."""

    rerun: bool = True
    ensemble: bool = True
    latency_ms: float | None = Field(default=None, gt=0)
    megabytes: float | None = Field(default=None, gt=0)
    positive: str | None = Field(default=None, coerce_numbers_to_str=True)
    sensitivity: float | None = Field(default=None, gt=0, le=1)
    specificity: float | None = Field(default=None, gt=0, le=1)

    @model_validator(mode="after")
    def need_one_class_and_one_target(self) -> Self:
        if self.sensitivity and self.specificity:
            raise UserError("One threshold cannot fix both sensitivity and specificity. Keep one.")
        if (self.sensitivity or self.specificity) and self.positive is None:
            raise UserError("Say which class that is for, like --set model.positive=malignant.")
        return self

    def positive_number(self, classes: Sequence[str]) -> int | None:
        if self.positive is None:
            return None
        if essence(self.positive) not in (names := [essence(name) for name in classes]):
            raise UserError(f"In model.positive: {unknown('class', self.positive, classes)}")
        return names.index(essence(self.positive))


class Settings(Section):
    data: Data
    task: TaskName = "classify"
    system: Annotated[dict[str, InstanceOf[System]], PlainSerializer(lambda own: ",".join(own))]
    folds: int | None = Field(None, ge=2, le=MOST_FOLDS)
    searcher: Annotated[str, one_of("searcher", SEARCHERS)] = DEFAULT_SEARCHER
    metric: str = "auc"
    seed: int = Field(0, ge=0)
    pruning: bool = True
    space: dict[str, Any] = Field(default_factory=dict)
    model: ModelSettings = ModelSettings()
    swarm: SwarmSettings = SwarmSettings()
    keep_cases: bool = True
    """Whether the study holds image names, patient ids and previews."""
    start_from: Path | None = None
    trials: int | None = Field(None, gt=0)
    time: Duration = None
    step_time: Duration = None
    address: str | None = None
    gpus: int | None = Field(None, ge=0)
    workers: int | None = Field(None, gt=0)
    cache_gigabytes: float = Field(8, ge=0)

    @model_validator(mode="before")
    @classmethod
    def suit_the_task(cls, given: Any) -> Any:
        """A system implies its task, and a task has its own default system and metric."""
        items = listed(given.get("system"))
        systems = to_systems([item for item in items if item != ALL])
        task = str(given.get("task", next((own.task for own in systems.values()), "classify")))
        if task not in DEFAULT_SYSTEMS:
            raise unknown("task", task, DEFAULT_SYSTEMS)
        able = {name: system for name, system in SYSTEMS.items() if system.task == task}
        if unable := [name for name, system in systems.items() if system.task != task]:
            raise UserError(f"The system {unable[0]} cannot {task}. Use one of: {', '.join(able)}.")
        systems = able | systems if ALL in items else systems or to_systems([DEFAULT_SYSTEMS[task]])
        return {"task": task, "metric": OBJECTIVES[task][0]} | given | {"system": systems}

    @model_validator(mode="after")
    def refuse_another_tasks_settings(self) -> Self:
        if self.task == "segment" and self.model.positive:
            raise UserError("model.positive is for classifying. Leave it out to segment.")
        if self.metric not in OBJECTIVES[self.task]:
            raise unknown("metric", self.metric, OBJECTIVES[self.task])
        return self

    @property
    def seconds(self) -> float | None:
        return DEFAULT_SECONDS if self.time is None and self.trials is None else self.time

    def fixed(self) -> dict[str, Any]:
        """The settings that every run of one study must share."""
        free = {"data", "start_from", "trials", "time", "step_time", "cache_gigabytes"}
        free |= {"address", "workers", "gpus"}
        return self.model_dump(mode="json", exclude=free)
