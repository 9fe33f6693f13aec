"""Searches for masks, beside the smp yardstick. Runs are saved as in `search_speed`.

python -m benchmarks.mask_search split-0.csv --arms yardstick 7m 20m unet
"""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.calibration import machine_speed
from benchmarks.search_speed import run_oncotune, run_yardstick, saved_or_run, source_version
from oncotune.trainables.systems import PAPER_NETWORKS

SEARCHES = {
    **{time: ["--task", "segment", "--time", time] for time in ("7m", "20m")},
    **{name: ["--system", name, "--time", "4m"] for name in PAPER_NETWORKS},
}
SHOWN = ("dice", "false_findings", "missed", "hd95", "pixel_accuracy")


def row(arm: str, manifest: Path, speed: float) -> dict:
    if arm == "yardstick":
        peer = partial(run_yardstick, ["benchmarks.mask_yardstick"])
        curve = saved_or_run("mask-yardstick", peer, manifest, speed)["curve"]
        best = max(curve, key=lambda epoch: epoch["validation"])
        scores = {"dice": best["test"], "false_findings": best["test_false_findings"]}
        return {"held-out dice": best["validation"]} | scores
    search = partial(run_oncotune, SEARCHES[arm])
    run = saved_or_run(f"masks-{arm}-{source_version()}", search, manifest, speed)
    scores = {name: run["best"]["test"][name] for name in SHOWN}
    costs = {cost: run[cost] for cost in ("seconds", "gigabytes")}
    return {"held-out dice": run["best"]["held_out"]["dice"]} | scores | costs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifests", type=Path, nargs="+")
    arms = ["yardstick", *SEARCHES]
    parser.add_argument("--arms", nargs="+", choices=arms, default=arms)
    given = parser.parse_args()
    speed = machine_speed()
    table = pd.DataFrame(
        {"manifest": manifest.stem, "arm": arm} | row(arm, manifest, speed)
        for manifest in given.manifests
        for arm in given.arms
    )
    print(f"Machine speed: {speed:.2f} steps per second")
    print(table.round(3).to_string(index=False))
