"""Oncotune beside the careful yardstick, on the same manifests and the same machine.

    python -m benchmarks.search_speed split-0.csv split-1.csv split-2.csv

Every run is a new process with an empty stage cache, and is kept, with its study, under
`benchmarks/results`. It is reused while the machine's speed agrees with its speed then. Oncotune's
runs are also tied to the source code that made them.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.calibration import agrees, machine_speed
from benchmarks.meter import cold, measure

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
READINGS = (30, 45, 60, 90, 180, 600)
SEARCHES = {
    "30s": ["--time", "30s"],
    "3m": ["--time", "3m"],
    "10m": ["--time", "10m"],
    "default": ["--trials", "1"],
}


def run_yardstick(peer: list[str], manifest: Path, scratch: Path) -> dict:
    curve = scratch / "curve.csv"
    command = [*peer, manifest, "--out", curve]
    subprocess.run([sys.executable, "-m", *command], check=True, stdout=subprocess.DEVNULL)
    return {"curve": pd.read_csv(curve).to_dict("records")}


def run_oncotune(budget: list[str], manifest: Path, scratch: Path, out: str = "study") -> dict:
    command = ["oncotune", "search", manifest, "--out", scratch / out, "--json", *budget]
    run = measure([sys.executable, "-m", *command], cold(scratch / "cache"))
    return {"best": json.loads(run.pop("printed"))} | run


def source_version() -> str:
    sources = sorted((ROOT / "oncotune").rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]


def saved_or_run(name: str, run: Callable[..., dict], manifest: Path, speed: float) -> dict:
    content = hashlib.sha256(manifest.read_bytes()).hexdigest()[:8]
    file = RESULTS / f"{manifest.stem}-{content}" / f"{name}.json"
    if file.exists() and agrees((saved := json.loads(file.read_text()))["speed"], speed):
        return saved
    kept = file.with_suffix("")
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    result = run(manifest, kept) | {"speed": speed}
    for cache in list(kept.rglob("cache")):
        shutil.rmtree(cache)
    file.write_text(json.dumps(result))
    return result


def yardstick_rows(manifest: Path, speed: float) -> list[dict]:
    peer = partial(run_yardstick, ["benchmarks.yardstick", "--careful"])
    curve = pd.DataFrame(saved_or_run("yardstick", peer, manifest, speed)["curve"])
    return [
        {"arm": f"yardstick at {seconds} s", "seconds": best.seconds}
        | {"validation": best.validation, "test": best.test}
        for seconds in READINGS
        for best in curve[curve.seconds <= seconds].nlargest(1, "validation").itertuples()
    ]


def oncotune_row(arm: str, manifest: Path, speed: float) -> dict:
    search = partial(run_oncotune, SEARCHES[arm])
    run = saved_or_run(f"{arm}-{source_version()}", search, manifest, speed)
    scores = {part: run["best"][part]["auc"] for part in ("validation", "test")}
    costs = {cost: run[cost] for cost in ("seconds", "gigabytes")}
    return {"arm": f"oncotune {arm}"} | scores | costs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--arms", nargs="*", choices=SEARCHES, default=list(SEARCHES))
    given = parser.parse_args()
    speed = machine_speed()
    rows = [
        row | {"manifest": manifest.stem}
        for manifest in given.manifests
        for row in [
            *yardstick_rows(manifest, speed),
            *(oncotune_row(arm, manifest, speed) for arm in given.arms),
        ]
    ]
    table = pd.DataFrame(rows)
    print(f"Machine speed: {speed:.2f} steps per second")
    print(table.round(3).to_string(index=False), end="\n\nMeans:\n")
    print(table.groupby("arm", sort=False).mean(numeric_only=True).round(3).to_string())
