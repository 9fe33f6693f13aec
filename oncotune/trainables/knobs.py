"""A system's parameters in one table: where each is searched, and what else users may give."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from oncotune.searchers.space import Choice, Config, Parameter, Range, Space
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.parameters import LARGEST_SIZE, OPTIMIZERS, TRAINING_TYPES
from oncotune.trainables.system import System, Task

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Size = Annotated[int, Field(ge=64, le=LARGEST_SIZE)]


class Knob(NamedTuple):
    parameter: Parameter
    kind: Any
    """The pydantic type of the values that users may give."""


Knobs = Mapping[str, Knob]


def among(*values: Any, also: Sequence = (), kind: Any = None, **when: Sequence) -> Knob:
    """Searches `values`, the first being the default. Users may `also` ask for others."""
    return Knob(Choice(values, values[0], when), kind or Literal[(*values, *also)])


def between(
    low: float, default: float, high: float, kind: Any, step: float | None = None, **when: Any
) -> Knob:
    """A range that spans a factor of ten or more, without steps, is searched on a log scale."""
    log = step is None and low > 0 and high >= 10 * low
    return Knob(Range(low, high, log, step, default, when), kind)


def training(
    epochs: int, batch_size: int, optimizers: Sequence[str], rate: float, **when: Any
) -> dict[str, Knob]:
    """What the gradient loop reads."""
    batch_sizes = dict.fromkeys([batch_size, 16, 32])
    return {
        "epochs": between(max(epochs // 2, 1), epochs, 2 * epochs, Count, 1, **when),
        "batch_size": among(*batch_sizes, kind=TRAINING_TYPES["batch_size"], **when),
        "optimizer": among(*optimizers, also=OPTIMIZERS, **when),
        "learning_rate": between(rate / 10, rate, rate * 5, Positive, **when),
        "schedule": among("cosine", also=["constant"], **when),
    }


class TabledSystem(System):
    """A system whose space is the same on every machine and for every budget."""

    @abstractmethod
    def knobs(self, task: Task) -> Knobs: ...

    def space(self, task: Task, hardware: Hardware, seconds: float) -> Space:
        return Space({name: knob.parameter for name, knob in self.knobs(task).items()})

    def types(self, task: Task) -> Mapping[str, Any]:
        return {name: knob.kind for name, knob in self.knobs(task).items()}


def chosen(config: Config, *names: str) -> Config:
    return {name: config[name] for name in names if name in config}
