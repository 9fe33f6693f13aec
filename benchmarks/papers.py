"""Each classifier's default on one split, and what a second trial with a late change then costs.

    python -m benchmarks.papers MANIFEST --late

Runs are saved as in `search_speed`. Each starts with an empty stage cache and has every core.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import pandas as pd

import oncotune
from benchmarks.calibration import machine_speed
from benchmarks.search_speed import run_oncotune, saved_or_run, source_version

# The backbone is named, so that no other is downloaded.
DEFAULTS = {
    "transfer": {},
    "bcsf": {"backbone": "mobilenetv2"},
    "lstm": {"backbone": "densenet121"},
    "bdhoa-cnn": {},
    "bilstm": {},
    "fuzzy-cnn": {},
}
# What comes before the last cached stage, and a change after it.
LATE_CHANGES = {
    "bcsf": ({"learn_ratio": 0}, {"dropout": 0.1}),
    "lstm": ({}, {"dropout": 0.1}),
    "bdhoa-cnn": ({}, {"c": 3}),
    "bilstm": ({"epochs": 5}, {"dropout": 0.2}),
    "fuzzy-cnn": ({}, {"dense": 32}),
}


def one_trial(system: str, changes: dict, data: Path, scratch: Path, out: str = "study") -> dict:
    space = json.dumps(DEFAULTS[system] | changes)
    options = ["--system", system, "--trials", "1", "--set", f"space={space}"]
    run = run_oncotune(options, data, scratch, out)
    return run | {"trial_seconds": oncotune.load_study(scratch / out).trials[0].seconds}


def default_and_late(system: str, late: bool, data: Path, scratch: Path) -> dict:
    run = one_trial(system, {}, data, scratch)
    if not late or system not in LATE_CHANGES:
        return run
    before, change = LATE_CHANGES[system]
    # Where the default caches less than it could, the pair gets a cold cache of its own.
    scratch = scratch / "pair" if before else scratch
    first = one_trial(system, before, data, scratch) if before else run
    second = one_trial(system, before | change, data, scratch, "second")
    return run | {"first": first["trial_seconds"], "second": second["trial_seconds"]}


def row(system: str, late: bool, data: Path, speed: float) -> dict:
    name = f"{system}{'-late' * late}-{source_version()}"
    run = saved_or_run(name, partial(default_and_late, system, late), data, speed)
    best, scores = run["best"], {}
    for metric in ("auc", "accuracy"):
        low, high = best["intervals"][metric]
        scores[metric] = f"{best['test'][metric]:.3f} ({low:.2f} to {high:.2f})"
    costs = {cost: run.get(cost) for cost in ("seconds", "gigabytes", "first", "second")}
    return {"system": system, **scores, "majority": best["majority"]["accuracy"], **costs}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--systems", nargs="+", choices=DEFAULTS, default=list(DEFAULTS))
    parser.add_argument("--late", action="store_true", help="Time the second trials too.")
    given = parser.parse_args()
    speed = machine_speed()
    table = pd.DataFrame(row(name, given.late, given.manifest, speed) for name in given.systems)
    print(f"Machine speed: {speed:.2f} steps per second")
    print(table.round(3).to_string(index=False))
