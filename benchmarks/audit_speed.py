"""Time and peak memory of `oncotune check`, with an empty cache and again.

    python -m benchmarks.audit_speed FOLDER...        datasets as they are
    python -m benchmarks.audit_speed --made 7800 --side 448

`--made` generates that many images, once. One in twenty is a cropped and resized copy of another,
so the run also shows how many copies are found, and whether anything else is merged.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.meter import cold, measure
from oncotune.data.phantoms import CLASSES, draw_phantom

RESULTS = Path(__file__).parent / "results"
COPY_EVERY = 20


def make_image(folder: Path, side: int, copies: int, number: int) -> None:
    rng, label = np.random.default_rng(number), CLASSES[number % len(CLASSES)]
    image, _ = draw_phantom(rng, label, side)
    image.save(folder / label / f"{number}.png", compress_level=1)
    if number < copies:
        left, top, right, bottom = rng.uniform(0, 0.12, 4) * side
        box = left, top, side - right, side - bottom
        copy = image.resize((side, side), Image.Resampling.BICUBIC, box)
        copy.save(folder / label / f"{number}-copy.png", compress_level=1)


def make_images(folder: Path, images: int, side: int) -> None:
    for label in CLASSES:
        (folder / label).mkdir(parents=True)
    copies = images // COPY_EVERY
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        list(pool.map(partial(make_image, folder, side, copies), range(images - copies)))


def made(images: int, side: int) -> Path:
    folder = RESULTS / f"made-{images}-{side}"
    if not folder.exists():
        shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)
        make_images(draft, images, side)
        draft.rename(folder)
    return folder


def report(data: Path) -> dict:
    command = [sys.executable, "-m", "oncotune", "check", data, "--json"]
    with tempfile.TemporaryDirectory() as cache:
        first, again = (measure(command, cold(cache)) for _ in range(2))
    audit = json.loads(first["printed"])
    print(
        f"{data.name}: {audit['images']} images in {audit['groups']} groups; "
        f"{first['seconds']:.2f} s and {first['gigabytes']:.2f} GB, then {again['seconds']:.2f} s"
    )
    return audit


def report_copies(audit: dict) -> None:
    sets = [names for f in audit["findings"] if f["kind"] == "copies" for names in f["sets"]]
    sources = [{Path(name).stem.removesuffix("-copy") for name in names} for names in sets]
    found = sum(len(names) - len(own) for names, own in zip(sets, sources, strict=True))
    wrong = sum(len(own) - 1 for own in sources)
    print(f"Found {found} of {audit['images'] // COPY_EVERY} copies, with {wrong} false merges")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path, nargs="*")
    parser.add_argument("--made", type=int, nargs="*", default=[])
    parser.add_argument("--side", type=int, default=64)
    given = parser.parse_args()
    for dataset in given.datasets:
        report(dataset)
    for images in given.made:
        report_copies(report(made(images, given.side)))
