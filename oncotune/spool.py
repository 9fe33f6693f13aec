"""Arrays that live on disk when they are large, so that a dataset may outgrow memory."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from oncotune.errors import StorageError
from oncotune.files import cache_folder, make_private

# There may be a worker for each core, and each holds a few arrays.
MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
LARGEST_IN_MEMORY = MEMORY / 8 / (os.cpu_count() or 1)


def allocate(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """Its file has no name, so the space comes back however the process ends."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= LARGEST_IN_MEMORY:
        return np.empty(shape, dtype)
    make_private(folder := cache_folder("spool"))
    if size > shutil.disk_usage(folder).free:
        raise StorageError(
            f"The data needs {size / 1e9:.1f} GB more in {folder}. Free that much, or point "
            "XDG_CACHE_HOME at a larger disk."
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=tuple(shape)))


def joined(parts: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """`np.concatenate`, for parts that come one at a time and have that many rows in all."""
    whole, done = None, 0
    for part in parts:
        whole = allocate((rows, *part.shape[1:]), part.dtype) if whole is None else whole
        whole[done : (done := done + len(part))] = part
    assert whole is not None and done == rows
    return whole


def taken(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`array[rows]`, for the numbers of rows."""
    out = allocate((len(rows), *array.shape[1:]), array.dtype)
    return array.take(rows, 0, out, mode="clip")  # The default mode would go through a buffer.
