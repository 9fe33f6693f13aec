"""Oncotune beside the careful yardstick, on two sets that no default was tuned to.

    python -m benchmarks.other_sets --breastmnist breastmnist.npz --mias FOLDER

BreastMNIST keeps its official split, which leaks. The leak-free score is the same model's, on the
test images that have no copy in another split. Runs are kept and reused as in `search_speed`.
A set on which the yardstick does no better than chance is not searched.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import oncotune
from benchmarks.calibration import machine_speed
from benchmarks.final_model import study_of
from benchmarks.search_speed import (
    RESULTS,
    run_oncotune,
    saved_or_run,
    source_version,
    yardstick_rows,
)
from oncotune.platform.journal import SPLIT
from oncotune.platform.predictions import Predictions
from oncotune.platform.study import Study

SETS = RESULTS / "sets"
SEEDS, CHANCE = 3, 0.5


def breastmnist(archive: Path) -> Path:
    """As files, which the yardstick can read too."""
    arrays, rows = np.load(archive), []
    (SETS / "breastmnist").mkdir(parents=True, exist_ok=True)
    for split in ("train", "val", "test"):
        pairs = zip(arrays[f"{split}_images"], arrays[f"{split}_labels"].ravel(), strict=True)
        for row, (pixels, label) in enumerate(pairs):
            image = f"breastmnist/{split}-{row}.png"
            Image.fromarray(pixels).save(SETS / image)
            rows.append({"image": image, "label": ["malignant", "other"][label], "split": split})
    pd.DataFrame(rows).to_csv(manifest := SETS / "breastmnist.csv", index=False)
    return manifest


def mias(folder: Path) -> Path:
    oncotune.check(folder, manifest=(manifest := SETS / "mini-mias.csv"))
    return manifest


def leak_free_scores(study: Study) -> dict:
    samples = pd.DataFrame(study.document(SPLIT)["samples"])
    tested = samples.split == "test"
    unseen = ~samples.group[tested].isin(samples.group[~tested]).to_numpy()
    predictions = Predictions.load(study.predictions(study.model())).only(unseen)
    return {"leak-free": predictions.metrics()["auc"], "images": len(predictions)}


def oncotune_row(budget: str, seed: int, manifest: Path, speed: float) -> dict:
    options = ["--time", budget, "--seed", str(seed), "--set", "data.leaks=keep"]
    name = f"{budget}-seed-{seed}-{source_version()}"
    run = saved_or_run(name, partial(run_oncotune, options), manifest, speed)
    row = {"arm": f"oncotune {budget}, seed {seed}", "seconds": run["seconds"]}
    scores = {"validation": run["best"]["held_out"]["auc"], "test": run["best"]["test"]["auc"]}
    return row | scores | leak_free_scores(study_of(run))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "breastmnist", "mias":
        parser.add_argument(f"--{name}", type=Path)
    given, speed = parser.parse_args(), machine_speed()
    for to_manifest in breastmnist, mias:
        if source := getattr(given, name := to_manifest.__name__):
            manifest = to_manifest(source)
            rows = yardstick_rows(manifest, speed)
            half = f"{rows[-1]['seconds'] // 2:.0f}s"  # Of its time to its best epoch.
            arms = [("30s", 0), (half, 0), *(("10m", seed) for seed in range(SEEDS))]
            if rows[-1]["test"] > CHANCE:
                rows += [oncotune_row(*arm, manifest, speed) for arm in arms]
            print(name, pd.DataFrame(rows).round(3).to_string(index=False), sep="\n", flush=True)
