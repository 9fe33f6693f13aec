"""What leakage is worth: one search under a plain random split, and under Oncotune's.

    python -m benchmarks.leakage BUSI_FOLDER --seeds 0 1 2 -- --trials 3

What follows `--` is given to each search. The random split is stratified and 60/20/20, like ours,
but deals images instead of groups. Each search is saved, so seeds can be run a few at a time.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.audit_speed import RESULTS
from oncotune.data.audit import run_audit, take_inventory
from oncotune.data.manifest import to_csv
from oncotune.data.sample import Split
from oncotune.data.settings import Data
from oncotune.data.splits import SHARES, deal


def search(data: Path, arm: str, seed: int, options: list[str], scratch: Path) -> dict:
    audit = run_audit(take_inventory(Data(path=data)), seed=seed)
    if arm == "random":
        groups = {sample.name: sample.group for sample in audit.samples}
        dealt = deal([replace(s, group=s.name) for s in audit.samples], SHARES, seed)
        audit = replace(audit, samples=[replace(s, group=groups[s.name]) for s in dealt])
    trained = {sample.group for sample in audit.samples if sample.split == Split.TRAIN}
    seen = [sample.group in trained for sample in audit.samples if sample.split == Split.TEST]
    manifest = scratch / "manifest.csv"
    manifest.write_bytes(to_csv(audit, scratch))
    command = ["oncotune", "search", manifest, "--out", scratch / "study", "--json"]
    options = [*options, "--seed", str(seed), "--set", "data.leaks=keep"]
    printed = subprocess.check_output([sys.executable, "-m", *command, *options])
    test = json.loads(printed)["test"]
    return {"auc": test["auc"], "accuracy": test["accuracy"], "leaked": sum(seen) / len(seen)}


def saved_or_run(data: Path, arm: str, seed: int, options: list[str]) -> dict:
    place = hashlib.sha256(f"{data} {options}".encode()).hexdigest()[:8]
    file = RESULTS / f"leakage-{place}" / f"{arm}-{seed}.json"
    if not file.exists():
        with tempfile.TemporaryDirectory() as scratch:
            result = search(data, arm, seed, options, Path(scratch))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(result))
    return {"arm": arm, "seed": seed} | json.loads(file.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("options", nargs="*", default=["--trials", "3"])
    given = parser.parse_intermixed_args()
    table = pd.DataFrame(
        saved_or_run(given.data.absolute(), arm, seed, given.options)
        for seed in given.seeds
        for arm in ("random", "grouped")
    )
    print(table.round(3).to_string(index=False), end="\n\n")
    print(table.drop(columns="seed").groupby("arm").agg(["mean", "sem"]).round(3).to_string())
