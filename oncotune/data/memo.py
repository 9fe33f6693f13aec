"""What earlier audits worked out: private to its owner, bounded, and safe to delete."""

import hashlib
import os
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from oncotune.files import cache_folder, make_private, sweep

MOST_BYTES = 1_000_000_000
VERSION = 2
"""Raise it when a change to reading or matching images changes what is remembered."""


def file_for(key: str) -> Path:
    digest = hashlib.sha256(os.fsencode(f"{VERSION} {key}")).hexdigest()
    return cache_folder("audits") / f"{digest}.npz"


def recall(key: str) -> dict[str, np.ndarray] | None:
    try:
        os.utime(file_for(key))
        with file_for(key).open("rb") as file:
            return dict(np.load(file, allow_pickle=False))
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def remember(key: str, **arrays: np.ndarray) -> None:
    file = file_for(key)
    with suppress(OSError):  # A full or read-only disk costs only the next audit's time.
        make_private(file.parent)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            np.savez(draft, allow_pickle=False, **arrays)
        Path(draft.name).replace(file)
        sweep(file.parent, MOST_BYTES)
