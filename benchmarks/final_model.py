"""A 10-minute search's final model: beside its best single trial, and as a bundle.

python -m benchmarks.final_model split-0.csv split-1.csv

It shares its searches with the `10m` arm of `search_speed`. The first one is also exported.
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

import oncotune
from benchmarks.calibration import machine_speed
from benchmarks.search_speed import SEARCHES, run_oncotune, saved_or_run, source_version
from oncotune.data.images import decode, plain, stack, to_square
from oncotune.deployment.bundle import Bundle
from oncotune.deployment.runtimes import by_torch
from oncotune.platform.stored_model import stored_ensemble
from oncotune.platform.study import Study, alone
from oncotune.trainables import stages
from oncotune.trainables.scoring.classes import classification_metrics

TORCH_BATCH = 32


def study_of(search: dict) -> Study:
    return oncotune.load_study(Path(search["best"]["weights"]).parents[2])


def timed(work: partial) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def eager_seconds(bundle: Bundle, files: list[Path]) -> float:
    """The same models and the same sharing of frozen stages, with reading, but not loading."""
    run = by_torch(bundle.folder, bundle.about)

    def predict(some: list[Path]) -> None:
        run(stack([bundle.square(plain(decode(f).image)) for f in some], bundle.about["channels"]))

    with mock.patch.object(stages, "CHUNK", TORCH_BATCH):
        predict(files[:1])
        return timed(partial(predict, files))


def measure_scores(search: dict, manifest: Path, scratch: Path) -> dict:
    study, rows = study_of(search), pd.read_csv(manifest).query("split == 'test'")
    data, leader = study.header["data"], study.ranking()[0]
    squares = [
        to_square(plain(decode(manifest.parent / f).image), data["side"]) for f in rows.image
    ]
    raw = stored_ensemble(study, alone(leader)).predict(stack(squares, data["channels"]))
    return {
        "trials": len(study.trials),
        "models": sum(1 + len(own["reruns"]) for own in study.model()["members"]),
        "best validation": leader.score,
        "out of fold": search["best"]["held_out"]["auc"],
        "test": search["best"]["test"]["auc"],
        "single trial": classification_metrics(
            rows.label.map(data["classes"].index).to_numpy(), raw
        )["auc"],
    }


def measure_bundle(search: dict, manifest: Path, scratch: Path) -> dict:
    study = study_of(search)
    export = timed(partial(oncotune.export, study.folder, scratch / "final"))
    rows = pd.read_csv(manifest)
    files = sorted(manifest.parent / name for name in rows[rows.split == "test"].image)
    command = [sys.executable, "-m", "oncotune", "predict", scratch / "final", files[0]]
    one = partial(subprocess.run, [*command, "--out", scratch / "one.csv"], capture_output=True)
    cold = np.median([timed(one) for _ in range(3)])
    bundle, found = oncotune.load_bundle(scratch / "final"), []
    bundle.predict(files[0])
    folder = timed(partial(lambda: found.extend(bundle.predict(files))))
    stored = load_file(study.predictions(study.model()))["probabilities"]
    return {
        "gap": np.abs(stored - [list(own.probabilities.values()) for own in found]).max(),
        "export s": export,
        "one image s": cold,
        "bundle images/s": len(files) / folder,
        "torch images/s": len(files) / eager_seconds(bundle, files),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifests", type=Path, nargs="+")
    given, speed, table = parser.parse_args(), machine_speed(), {}
    for manifest in given.manifests:
        search = partial(run_oncotune, SEARCHES["10m"])
        run = saved_or_run(f"10m-{source_version()}", search, manifest, speed)
        parts = {"scores": measure_scores} | ({} if table else {"bundle": measure_bundle})
        table[manifest.stem] = {}
        for name, measure in parts.items():
            saved = f"{name}-{source_version()}"
            table[manifest.stem] |= saved_or_run(saved, partial(measure, run), manifest, speed)
    print(pd.DataFrame(table).to_string(float_format="{:.4g}".format))
