"""Images inside a NumPy archive. Each has a path like `breastmnist.npz/train_images/12`."""

import threading
import zipfile
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from oncotune.data.pixels import Decoded, refuse_oversize, to_unit_range

MOST_BYTES = 4_000_000_000
_loading = threading.Lock()


def archive_of(path: Path) -> Path | None:
    return (
        path.parent.parent if path.name.isdigit() and path.parent.parent.suffix == ".npz" else None
    )


def read_array(archive: Path, name: str) -> np.ndarray:
    with _loading:
        return _read_array(archive, name, archive.stat().st_mtime_ns)


@lru_cache(maxsize=3)
def _read_array(archive: Path, name: str, modified: int) -> np.ndarray:
    with zipfile.ZipFile(archive) as members:
        if members.getinfo(f"{name}.npy").file_size > MOST_BYTES:
            raise ValueError(f"{name} is over the limit of {MOST_BYTES:,} bytes")
        with members.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)


def refuse_volume(shape: tuple[int, ...]) -> None:
    height, width, *channels = shape
    refuse_oversize(width, height, frames=1 if channels in ([], [1], [3]) else height)


def decode_row(archive: Path, path: Path) -> Decoded:
    pixels = read_array(archive, path.parent.name)[int(path.name)]
    refuse_volume(pixels.shape)
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.dtype != np.uint8:
        pixels = (to_unit_range(pixels) * 255).round().astype(np.uint8)
    return Decoded(Image.fromarray(pixels), "NPZ")
