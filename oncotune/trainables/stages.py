"""Stages: per-image steps that fit nothing, so every trial can share their results."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from oncotune.trainables.cache import Result, StageCache

# Results are cached a chunk at a time, so workers that need one stage divide it between them.
CHUNK = 16


class Stage(Protocol):
    """A frozen dataclass. Its repr is its cache key, so its fields hold all that affects it."""

    def __call__(self, batch: np.ndarray) -> np.ndarray: ...


Chain = tuple[Stage, ...]


def chunked(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK)]


@dataclass
class Images:
    """uint8 pixels shaped (images, side, side, 1 or 3), and each image's class number or mask."""

    pixels: np.ndarray
    labels: np.ndarray
    digests: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.digests = [
            f"{chunk.shape}{hashlib.sha256(chunk.data).hexdigest()}" for chunk in self.chunks
        ]

    @property
    def chunks(self) -> list[np.ndarray]:
        return chunked(self.pixels)

    @cached_property
    def mirrored(self) -> "Images":
        """For predicting only: the labels stay as they are."""
        return Images(self.pixels[:, :, ::-1].copy(), self.labels)


Predict = Callable[[Images], np.ndarray]


def run_chain(chain: Chain, batch: np.ndarray) -> Result:
    began = time.perf_counter()
    for stage in chain:
        batch = stage(batch)
    return Result(np.ascontiguousarray(batch), time.perf_counter() - began)


class Inputs:
    """Images as a system's stages present them. `inputs[name]` has a row for each image."""

    def __init__(self, images: Images, chains: Mapping[str, Chain], cache: StageCache) -> None:
        self._images, self._chains, self._cache = images, chains, cache
        self.cost: dict[str, float] = {}
        """Seconds that each input took to compute, wherever and whenever that was."""
        self.waited = 0.0
        """Seconds spent here, fetching or computing."""

    def __len__(self) -> int:
        return len(self._images.pixels)

    def __getitem__(self, name: str) -> np.ndarray:
        chain = self._chains[name]
        if not chain:
            return self._images.pixels
        began = time.perf_counter()
        jobs = [
            (f"{chain}{digest}", partial(run_chain, chain, chunk))
            for digest, chunk in zip(self._images.digests, self._images.chunks, strict=True)
        ]
        results = self._cache.results(jobs)
        self.cost[name] = sum(result.seconds for result in results)
        self.waited += time.perf_counter() - began
        return np.concatenate([result.array for result in results])
