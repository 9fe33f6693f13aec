"""Search spaces, and their mapping to the unit cube: one coordinate per parameter."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

Config = dict[str, Any]
Conditions = Mapping[str, Sequence[Any]]
DRAWS_BEFORE_LISTING = 32


def identity(config: Mapping[str, Any]) -> frozenset[tuple[str, Any]]:
    """Equal for equal configurations, and hashable."""
    return frozenset(config.items())


@dataclass(frozen=True)
class Choice:
    """One of a few values. `when` lists, for earlier choices, the values that make it apply."""

    choices: Sequence[Any]
    default: Any = None
    when: Conditions = field(default_factory=dict)

    @property
    def count(self) -> int:
        return len(self.choices)

    def __contains__(self, value: object) -> bool:
        return value in self.choices

    def indices(self, positions: Any) -> Any:
        return np.minimum(positions * self.count, self.count - 1).astype(int)

    def value(self, position: float) -> Any:
        return self.choices[min(int(position * self.count), self.count - 1)]

    def position(self, value: Any) -> float:
        return (self.choices.index(value) + 0.5) / self.count

    def snap(self, positions: np.ndarray) -> np.ndarray:
        return (self.indices(positions) + 0.5) / self.count

    def nearest(self, value: Any) -> Any:
        return next(option for option in (value, self.default, self.choices[0]) if option in self)

    def grid(self, rng: np.random.Generator) -> Iterator[Any]:
        yield from self.choices


@dataclass(frozen=True)
class Range:
    """A number from `low` to `high`, both included. An integer `step` gives integers."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    default: float | None = None
    when: Conditions = field(default_factory=dict)

    @cached_property
    def _last_step(self) -> int:
        return math.floor((self.high - self.low) / self.step + 1e-9) if self.step else 0

    @cached_property
    def _ends(self) -> tuple[float, float]:
        # Half a step more on each side gives the end values their full share.
        margin = (self.step or 0) / 2
        low = self.low - margin
        high = self.low + self._last_step * self.step + margin if self.step else self.high
        return (math.log(max(low, self.low / 2)), math.log(high)) if self.log else (low, high)

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int | float) and math.isclose(self.nearest(value), value)

    def _unrounded(self, positions: Any) -> Any:
        start, end = self._ends
        along = start + positions * (end - start)
        return np.exp(along) if self.log else along

    def value(self, position: float) -> float:
        return self.nearest(float(self._unrounded(position)))

    def position(self, value: Any) -> Any:
        start, end = self._ends
        return ((np.log(value) if self.log else value) - start) / (end - start)

    def snap(self, positions: np.ndarray) -> np.ndarray:
        if not self.step:
            return positions
        steps = np.rint((self._unrounded(positions) - self.low) / self.step)
        return self.position(self.low + self.step * steps.clip(0, self._last_step))

    def nearest(self, value: float | None) -> float:
        if value is None:
            return self.value(0.5) if self.default is None else self.nearest(self.default)
        if self.step:
            steps = min(max(round((value - self.low) / self.step), 0), self._last_step)
            value = self.low + steps * self.step
            if isinstance(value, int):
                return value
        # Twelve digits drop rounding noise, so that a value survives a trip through the cube.
        return float(min(max(float(f"{value:.12g}"), self.low), self.high))

    def grid(self, rng: np.random.Generator) -> Iterator[float]:
        """Every value. A continuum has too many, and one new draw stands for it."""
        if self.step:
            yield from (self.nearest(self.low + n * self.step) for n in range(self._last_step + 1))
        else:
            yield self.value(rng.random())


Parameter = Choice | Range


def applies(parameter: Parameter, config: Mapping[str, Any]) -> bool:
    return all(name in config and config[name] in values for name, values in parameter.when.items())


@dataclass(frozen=True)
class Space:
    """Parameters, each after those it depends on.

    A `pinned` parameter keeps its coordinate but takes one value, so a searcher can propose within
    one part of the space and still learn from the rest.
    """

    parameters: Mapping[str, Parameter]
    pinned: Mapping[str, Any] = field(default_factory=dict)

    def pin(self, **values: Any) -> "Space":
        return replace(self, pinned={**self.pinned, **values})

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the unit cube, which is flat along pinned parameters."""
        pinned = np.array([name in self.pinned for name in self.parameters])
        middle = self.encode(self.pinned)
        return np.where(pinned, middle, 0), np.where(pinned, middle, 1)

    @property
    def default(self) -> Config:
        return self.nearest({})

    def nearest(self, wanted: Mapping[str, Any]) -> Config:
        """The closest configuration in the space. Defaults fill what `wanted` leaves out."""
        config: Config = {}
        for name, parameter in self.parameters.items():
            if applies(parameter, config):
                asked = self.pinned.get(name, wanted.get(name, parameter.default))
                config[name] = parameter.nearest(asked)
        return config

    def decode(self, point: Sequence[float] | np.ndarray) -> Config:
        config: Config = {}
        for (name, parameter), position in zip(self.parameters.items(), point, strict=True):
            if applies(parameter, config):
                config[name] = self.pinned.get(name, parameter.value(position))
        return config

    def encode(self, config: Mapping[str, Any]) -> list[float]:
        """A point that decodes to `config`. Parameters that do not apply lie in the middle."""
        return [
            parameter.position(config[name]) if name in config else 0.5
            for name, parameter in self.parameters.items()
        ]

    def draw(self, seen: Collection[frozenset], rng: np.random.Generator) -> Config | None:
        """A random configuration whose identity is not in `seen`, or None when none is left."""
        points = (rng.random(len(self.parameters)) for _ in range(DRAWS_BEFORE_LISTING))
        for configs in (map(self.decode, points), self._grid({}, list(self.parameters), rng)):
            for config in configs:
                if identity(config) not in seen:
                    return config
        return None

    def _grid(self, start: Config, names: list[str], rng: np.random.Generator) -> Iterator[Config]:
        if not names:
            yield start
            return
        name, *rest = names
        parameter = self.parameters[name]
        if not applies(parameter, start):
            yield from self._grid(start, rest, rng)
            return
        for value in [self.pinned[name]] if name in self.pinned else parameter.grid(rng):
            yield from self._grid(start | {name: value}, rest, rng)

    def to_json(self) -> dict[str, dict[str, Any]]:
        return {name: asdict(parameter) for name, parameter in self.parameters.items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Mapping[str, Any]]) -> "Space":
        return cls(
            {
                name: Choice(**fields) if "choices" in fields else Range(**fields)
                for name, fields in stored.items()
            }
        )
