"""Stages: per-image steps whose results every trial can share."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import batched
from typing import Protocol

import numpy as np

from oncotune.spool import joined, taken
from oncotune.trainables.cache import Job, Result, StageCache

# Results are cached a chunk at a time, so workers that need one stage divide it between them.
CHUNK = 16
CHUNKS_AT_ONCE = 64


class Stage(Protocol):
    """A frozen dataclass. Its repr is its cache key, so its fields hold all that affects it."""

    def __call__(self, batch: np.ndarray) -> np.ndarray: ...


class SharedStage:
    """Marks a stage that several chains go on from, so that its result is cached too."""


Chain = tuple[Stage, ...]


def chunked(rows: np.ndarray, size: int | None = None) -> list[np.ndarray]:
    size = size or CHUNK
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def digest(array: np.ndarray) -> str:
    return f"{array.shape}{hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()}"


@dataclass
class Images:
    """uint8 pixels shaped (images, side, side, 1 or 3), and each image's class number or mask."""

    pixels: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None = None
    """A number for each image. Without them, every image is a group of its own."""
    sizes: tuple[int, ...] = ()
    """With k-fold scoring the images lie fold by fold, and these are the folds' sizes."""

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """A chunk lies within one fold, so it is the same whichever fold is held out."""
        return [chunk for fold in np.split(rows, np.cumsum(self.sizes)) for chunk in chunked(fold)]

    @property
    def group_numbers(self) -> np.ndarray:
        return np.arange(len(self.pixels)) if self.groups is None else self.groups

    @cached_property
    def digests(self) -> list[str]:
        return [digest(chunk) for chunk in self.split(self.pixels)]

    @cached_property
    def mirrored(self) -> "Images":
        """For predicting only: the labels stay as they are."""
        return replace(self, pixels=joined([self.pixels[:, :, ::-1]], len(self.pixels)))

    def folds(self, numbers: Iterable[int]) -> "Images":
        kept = sorted(numbers)
        rows = np.flatnonzero(np.isin(np.arange(len(self.sizes)), kept).repeat(self.sizes))
        sizes = tuple(self.sizes[number] for number in kept)
        return Images(
            taken(self.pixels, rows), taken(self.labels, rows), self.group_numbers[rows], sizes
        )


Predict = Callable[[Images], np.ndarray]


@dataclass
class Inputs:
    """Images as a system's stages present them. `inputs[name]` has a row for each image."""

    images: Images
    chains: Mapping[str, Chain]
    cache: StageCache
    cost: dict[str, float] = field(default_factory=dict)
    """Seconds that each input took to compute, wherever and whenever that was."""
    waits: list[float] = field(default_factory=list)
    """Seconds spent here, fetching or computing."""

    def __len__(self) -> int:
        return len(self.images.pixels)

    def __getitem__(self, name: str) -> np.ndarray:
        chain, images = self.chains[name], self.images
        if not chain:
            return images.pixels
        began, chunks = time.perf_counter(), images.split(images.pixels)
        jobs = [self._job(chain, *pair) for pair in zip(chunks, images.digests, strict=True)]
        self.cost[name] = 0

        def arrays() -> Iterator[np.ndarray]:
            for some in batched(jobs, CHUNKS_AT_ONCE):
                for result in self.cache.results(some):
                    self.cost[name] += result.seconds
                    yield result.array

        rows = joined(arrays(), len(self))
        self.waits.append(time.perf_counter() - began)
        return rows

    def with_chains(self, **more: Chain) -> "Inputs":
        """For stages that hold something fitted, and so cannot be named before training."""
        extended = copy(self)
        extended.chains = {**self.chains, **more}
        return extended

    def fitted(self, key: object, fit: Callable[[], np.ndarray]) -> np.ndarray:
        """A fitted step, shared by the trials that have these images, labels and groups.

        The repr of `key` holds all else that affects it, with the seed and the stages before it.
        """
        rows = self.images.digests, digest(self.images.labels), digest(self.images.group_numbers)
        return self.cache.results([(f"{key}{rows}", lambda: Result(fit(), 0))])[0].array

    def _job(self, chain: Chain, chunk: np.ndarray, content: str) -> Job:
        return f"{chain}{content}", partial(self._run, chain, chunk, content)

    def _run(self, chain: Chain, batch: np.ndarray, content: str) -> Result:
        shared = [n for n, stage in enumerate(chain[:-1], 1) if isinstance(stage, SharedStage)]
        done, earlier = max(shared, default=0), 0.0
        if done:
            batch, earlier = self.cache.results([self._job(chain[:done], batch, content)])[0]
        began = time.perf_counter()
        for stage in chain[done:]:
            batch = stage(batch)
        return Result(np.ascontiguousarray(batch), earlier + time.perf_counter() - began)
