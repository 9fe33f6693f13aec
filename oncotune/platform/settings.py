"""A study's settings, checked."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from oncotune.data.settings import Data
from oncotune.searchers.catalogue import DEFAULT_SEARCHER, SEARCHERS, SwarmSettings
from oncotune.sections import Section, one_of
from oncotune.trainables.metrics import OBJECTIVES
from oncotune.trainables.systems import SYSTEMS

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
    task: Literal["classify"] = "classify"
    system: Annotated[str, one_of("system", SYSTEMS)] = "transfer"
    searcher: Annotated[str, one_of("searcher", SEARCHERS)] = DEFAULT_SEARCHER
    metric: Annotated[str, one_of("metric", OBJECTIVES)] = "auc"
    seed: int = Field(0, ge=0)
    pruning: bool = True
    space: dict[str, Any] = Field(default_factory=dict)
    swarm: SwarmSettings = SwarmSettings()
    start_from: Path | None = None
    trials: int | None = Field(None, gt=0)
    time: Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(to_seconds)] = None
    workers: int | None = Field(None, gt=0)
    cache_gigabytes: float = Field(8, ge=0)

    @property
    def seconds(self) -> float | None:
        return DEFAULT_SECONDS if self.time is None and self.trials is None else self.time

    def fixed(self) -> dict[str, Any]:
        """The settings that every run of one study must share."""
        free = {"data", "start_from", "trials", "time", "workers", "cache_gigabytes"}
        return self.model_dump(mode="json", exclude=free)
