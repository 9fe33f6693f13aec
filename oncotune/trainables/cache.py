"""Stage results on disk: shared by the trials on a node, private to their owner, and bounded."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from oncotune.files import cache_folder, make_private, sweep

LIBRARIES = ("torch", "timm", "kornia", "scikit-image", "scikit-learn", "skops")
SWEEPS_PER_FILL = 16


class Result(NamedTuple):
    array: np.ndarray
    seconds: float


Job = tuple[str, Callable[[], Result]]


def stages_folder() -> Path:
    return cache_folder("stages")


@cache
def versions() -> dict[str, str]:
    sources = b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
    # A CPU's and a GPU's build of one release work together.
    libraries = {name: version(name).partition("+")[0] for name in LIBRARIES}
    return {"oncotune's source": hashlib.sha256(sources).hexdigest()[:12], **libraries}


@dataclass
class StageCache:
    """Holds up to `limit` bytes, dropping what was used longest ago. With 0, it holds nothing."""

    limit: float = 0
    _unswept: float = float("inf")

    def results(self, jobs: Sequence[Job]) -> list[Result]:
        """Each job's result, computed only if no process has it or is computing it."""
        if not self.limit:
            return [compute() for _, compute in jobs]
        make_private(stages_folder())
        # Jobs that another worker holds are passed over at first, so the two share the work.
        first_pass = [self._result(job, wait=False) for job in jobs]
        return [
            result or self._result(job, wait=True) or job[1]()
            for job, result in zip(jobs, first_pass, strict=True)
        ]

    def _result(self, job: Job, wait: bool) -> Result | None:
        key, compute = job
        file = stages_folder() / hashlib.sha256(f"{versions()}{key}".encode()).hexdigest()
        if stored := self._read(file):
            return stored
        # The draft is also the lock, which the system releases if its holder dies.
        draft = file.with_suffix(".draft")
        with draft.open("ab", buffering=0) as claim:
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                return None
            if stored := self._read(file):
                return stored
            result = compute()
            content = save({"array": result.array, "seconds": np.array([result.seconds])})
            with suppress(OSError):  # A full disk, or a sweep, costs only the next trial's time.
                claim.truncate(0)
                claim.write(content)
                draft.replace(file)
        self._unswept += len(content)
        if self._unswept > self.limit / SWEEPS_PER_FILL:
            self._unswept = 0
            sweep(file.parent, self.limit)
        return result

    def _read(self, file: Path) -> Result | None:
        try:
            os.utime(file)
            stored = load_file(file)
        except (OSError, SafetensorError):
            return None
        return Result(stored["array"], float(stored["seconds"][0]))


@dataclass
class Scratchpad(StageCache):
    """In memory, for several models that look at the same few images."""

    kept: dict[str, Result] = field(default_factory=dict)

    def results(self, jobs: Sequence[Job]) -> list[Result]:
        for key, compute in jobs:
            self.kept[key] = self.kept.get(key) or compute()
        return [self.kept[key] for key, _ in jobs]
