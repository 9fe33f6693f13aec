"""Manifests of the sets that no default was tuned to, which the yardstick can read too.

    python -m benchmarks.other_sets breastmnist.npz MINI_MIAS_FOLDER OUT

It writes `breastmnist.csv` (the official split, which leaks), `breastmnist-leak-free.csv` and
`mini-mias.csv`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import oncotune


def unpack(archive: Path, manifest: Path) -> None:
    arrays, rows = np.load(archive), []
    (manifest.parent / archive.stem).mkdir(parents=True, exist_ok=True)
    for split in ("train", "val", "test"):
        pairs = zip(arrays[f"{split}_images"], arrays[f"{split}_labels"].ravel(), strict=True)
        for row, (pixels, label) in enumerate(pairs):
            image = f"{archive.stem}/{split}-{row}.png"
            Image.fromarray(pixels).save(manifest.parent / image)
            rows.append({"image": image, "label": ["malignant", "other"][label], "split": split})
    pd.DataFrame(rows).to_csv(manifest, index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("breastmnist", "mias", "out"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    unpack(given.breastmnist, official := given.out / "breastmnist.csv")
    leak_free = given.out / "breastmnist-leak-free.csv"
    oncotune.check(official, manifest=leak_free, overrides={"data.leaks": "move"})
    oncotune.check(given.mias, manifest=given.out / "mini-mias.csv")
