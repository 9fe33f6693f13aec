"""An exported model. Opening one runs no code from it, and needs no network, study or Ray."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched
from pathlib import Path

import numpy as np
from PIL import Image

from oncotune.data.images import UnreadableError, decode, plain, stack, to_square
from oncotune.data.pixels import to_unit_range
from oncotune.data.tree import Tree
from oncotune.deployment.description import CARD, read_description
from oncotune.deployment.runtimes import Runtime, by_graph, by_torch
from oncotune.errors import UserError
from oncotune.platform.study import Location
from oncotune.trainables.scoring.calibration import ClassRule
from oncotune.trainables.scoring.decision import Decision

BATCH = 8
Source = Location | np.ndarray


@dataclass(frozen=True)
class Prediction:
    file: Path | None
    """None for an array."""
    label: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    """For a segmenter, each class's highest probability anywhere in the image."""
    mask: np.ndarray | None = None
    """At the image's own size: 0 for background, and the bundle's classes from 1."""
    error: str | None = None


def full_path(path: Location) -> Path:
    """Without `..`, and with links left as they were given."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def list_sources(sources: Iterable[Source]) -> list[Path | np.ndarray]:
    """A folder stands for the scans under it, without their masks."""
    found: list[Path | np.ndarray] = []
    for source in sources:
        if isinstance(source, np.ndarray):
            found.append(source)
        elif not (path := full_path(source)).is_dir():
            found.append(path)
        elif scans := Tree(path).scans:
            found += scans
        else:
            raise UserError(f"{path} holds no images. Check the path.")
    return found


def from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim != 2 and pixels.shape[2:] not in ((1,), (3,), (4,)):
        raise UserError(
            f"An image is shaped (height, width) or (height, width, 3), not {pixels.shape}."
        )
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.dtype != np.uint8:
        unit = to_unit_range(pixels)
        levels = (unit * 255).round()
        # 8-bit values held as floats are resized as the file's own would be.
        whole = pixels.ndim == 3 or np.allclose(unit * 255, levels, atol=1e-3)
        pixels = levels.astype(np.uint8) if whole else unit
    return Image.fromarray(pixels)


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder, self.about = folder, read_description(folder)
        self.task: str = self.about["task"]
        self.classes: tuple[str, ...] = tuple(self.about["classes"])

    @property
    def card(self) -> str:
        return (self.folder / CARD).read_text(encoding="utf-8")

    @cached_property
    def _runtime(self) -> Runtime:
        takes_images = (self.about["graph"] or {}).get("inputs") == {"image": None}
        return by_graph(self.folder) if takes_images else by_torch(self.folder, self.about)

    def square(self, image: Image.Image) -> np.ndarray:
        """A model that was trained on grey images gets grey ones."""
        grey = image.mode == "RGB" and self.about["channels"] == 1
        return to_square(image.convert("L") if grey else image, self.about["side"])

    def outputs(self, squares: Sequence[np.ndarray]) -> np.ndarray:
        """Calibrated probabilities, or probability maps."""
        return self._runtime(stack(squares, self.about["channels"]))

    def predict(self, *images: Source | list[Source]) -> list[Prediction]:
        """One for each file, each array, and each scan under a folder, in their order.

        A file that cannot be read gets one with an `error`.
        """
        flat = [one for own in images for one in (own if isinstance(own, list) else [own])]
        return list(self.stream(list_sources(flat)))

    def stream(self, sources: Sequence[Path | np.ndarray]) -> Iterator[Prediction]:
        """Holds only a few images at a time."""
        with ThreadPoolExecutor(min(os.process_cpu_count() or 1, BATCH)) as pool:
            for batch in batched(sources, BATCH, strict=False):
                read = list(pool.map(self._read, batch))
                squares = [own[0] for own in read if not isinstance(own, str)]
                outputs = iter(self.outputs(squares) if squares else ())
                for source, own in zip(batch, read, strict=True):
                    file = source if isinstance(source, Path) else None
                    if isinstance(own, str):
                        yield Prediction(file, error=own)
                    else:
                        yield self._decide(file, next(outputs), own[1])

    def _read(self, source: Path | np.ndarray) -> tuple[np.ndarray, tuple[int, int]] | str:
        """The square and the image's own shape, or why there is none."""
        try:
            image = plain(decode(source).image if isinstance(source, Path) else from_array(source))
        except UnreadableError as error:
            return error.reason
        return self.square(image), (image.height, image.width)

    def _decide(self, file: Path | None, output: np.ndarray, shape: tuple[int, int]) -> Prediction:
        if self.task == "segment":
            mask, _ = Decision(**self.about["decision"]).apply(output, shape)
            peaks = dict(zip(self.classes, output.max((1, 2)).tolist(), strict=True))
            return Prediction(file, probabilities=peaks, mask=mask)
        (number,) = ClassRule(**self.about["decision"]).classify(output[None])
        return Prediction(
            file, self.classes[number], dict(zip(self.classes, output.tolist(), strict=True))
        )


def load_bundle(folder: Location) -> Bundle:
    """Open what `export` wrote."""
    return Bundle(Path(folder).expanduser().absolute())
