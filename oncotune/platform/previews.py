"""Small pictures of the images that the dashboard shows, named by their rows in the split."""

from collections.abc import Collection
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from PIL import Image

from oncotune.data.dataset import Dataset
from oncotune.data.sample import Split
from oncotune.files import durably
from oncotune.platform.journal import damaged

PREVIEWS = "previews.zip"
LARGEST_SIDE, QUALITY = 256, 88


def store_previews(dataset: Dataset, rows: Collection[int], file: Path) -> None:
    """An image is `ROW.jpg`, and its mask `ROW.png`."""
    with durably(file) as draft, ZipFile(draft, "w") as archive:
        for split in Split:
            numbers = (row for row, own in enumerate(dataset.samples) if own.split == split)
            parts = zip(numbers, dataset.pixels[split], dataset.labels[split], strict=True)
            for row, pixels, truth in (part for part in parts if part[0] in rows):
                size = (min(len(pixels), LARGEST_SIDE),) * 2
                with archive.open(f"{row}.jpg", "w") as out:
                    Image.fromarray(pixels.squeeze()).resize(size).save(
                        out, "JPEG", quality=QUALITY
                    )
                if truth.ndim:
                    with archive.open(f"{row}.png", "w") as out:
                        mask = Image.fromarray(truth).resize(size, Image.Resampling.NEAREST)
                        mask.save(out, "PNG")


def read_previews(file: Path, names: Collection[str]) -> dict[str, Image.Image]:
    """Those of them that the study has."""
    try:
        with ZipFile(file) as archive:
            held = set(names).intersection(archive.namelist())
            return {n: Image.open(archive.open(n), formats=("JPEG", "PNG")).copy() for n in held}
    except FileNotFoundError:
        return {}
    except (OSError, BadZipFile):
        raise damaged(file) from None
