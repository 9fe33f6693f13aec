"""What this machine offers to a search, and how trials share it."""

import ctypes
import gc
import platform
import shutil
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import joblib
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from oncotune.errors import UserError

BYTES_PER_WORKER = 1.5e9
TRIALS_PER_GPU = 4
# Systems state their costs in seconds of a core that multiplies matrices at this rate.
REFERENCE_FLOPS = 40e9
MOST_SPEED = 4
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
FULL_PRECISION = ContextVar("full_precision", default=False)


@dataclass(frozen=True)
class Hardware:
    cores: int
    gpus: int
    workers: int
    """Trials that run at once."""
    speed: float = 1
    """How many reference cores each core is worth."""

    @property
    def threads(self) -> int:
        return max(1, self.cores // self.workers)


def count_gpus() -> int:
    if not shutil.which("nvidia-smi"):  # Spares most laptops the seconds of importing torch.
        return 0
    import torch

    return torch.cuda.device_count()


def measure_speed() -> float:
    matrix = np.ones((512, 512), np.float32)  # BLAS takes slower paths for smaller ones.
    with threadpool_limits(1):
        seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=8))
    # Networks also wait for memory, so they gain less than a matrix product does.
    speed = (2 * len(matrix) ** 3 / seconds / REFERENCE_FLOPS) ** 0.8
    return round(min(max(speed, 0.1), MOST_SPEED), 1)


def refuse_missing_gpus(asked: int | None, present: int, owner: str) -> None:
    if (asked or 0) > present:
        raise UserError(f"The study asks for gpus={asked}. {owner} has {present}. Ask for fewer.")


def detect_hardware(workers: int | None = None, gpus: int | None = None) -> Hardware:
    cores, present = joblib.cpu_count(), count_gpus()  # joblib honours affinity and cgroups.
    refuse_missing_gpus(gpus, present, "This machine")
    gpus = present if gpus is None else gpus
    fit_in_memory = max(1, int(psutil.virtual_memory().total / BYTES_PER_WORKER))
    workers = min(workers or min(TRIALS_PER_GPU * gpus or cores, fit_in_memory), cores)
    return Hardware(cores, gpus, workers, measure_speed())


@contextmanager
def collection_paused() -> Iterator[None]:
    """For large imports, whose many objects all live on, so that searching them is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def full_precision() -> Iterator[None]:
    """Networks made and run in here use float32 throughout, so every machine agrees with them."""
    token = FULL_PRECISION.set(True)
    try:
        yield
    finally:
        FULL_PRECISION.reset(token)


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the kernel, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)
