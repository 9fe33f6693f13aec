"""The time and peak memory of every command, Python verb and dashboard page.

    python -m benchmarks.everything --breastmnist NPZ --mias FOLDER --dicom FILE --busi FOLDER

BUSI serves where masks are needed. Each run is a new process, and each search or check of new data
starts with an empty cache. Runs are kept for as long as the source stays the same.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import oncotune
from benchmarks import dashboard
from benchmarks.audit_speed import made
from benchmarks.meter import cold, measure
from benchmarks.other_sets import breastmnist
from benchmarks.search_speed import RESULTS, source_version
from oncotune.platform.journal import JournalReader
from oncotune.trainables.systems import DEFAULT_SYSTEMS

KEPT = RESULTS / f"everything-{source_version()}"
CALL = (
    "import json, sys, oncotune; verb, given, options = json.loads(sys.argv[1]); "
    "getattr(oncotune, verb)(*given, **options)"
)
# One frozen trial, which is the same whatever the size of the data.
ONE_TRIAL = {"space.regime": "frozen", "space.features": "convnext_atto@128"}
ONE_STEP = {"epochs": 1, "scale": "small"}
BUSI_IMAGES, BUSI_SIDE, MAMMOGRAMS = 780, 448, 8
Row = dict[str, object]


def by_command(verb: str, given: tuple, options: dict) -> list:
    sets = [f"--set={key}={value}" for key, value in options.get("overrides", {}).items()]
    flags = [f"--{key}={value}" for key, value in options.items() if key != "overrides"]
    return [sys.executable, "-m", "oncotune", verb, *given, *flags, *sets]


def by_python(verb: str, given: tuple, options: dict) -> list:
    return [sys.executable, "-c", CALL, json.dumps([verb, given, options], default=str)]


class Bench:
    """Runs that share a folder."""

    def __init__(self, data: str, interface=by_command) -> None:
        self.data, self.interface = data, interface
        self.folder = KEPT / f"{data}-{interface.__name__}"
        self.folder.mkdir(parents=True, exist_ok=True)

    def kept(self, name: str, work) -> dict:
        if not (file := self.folder / f"{name}.json").exists():
            file.write_text(json.dumps(work()))
        return json.loads(file.read_text())

    def run(self, name: str, *given: object, out: str = "", **options: object) -> Row:
        """The name's first word is the verb."""
        options |= {"out": self.folder / out} if out else {}
        command = self.interface(name.split()[0], given, options)

        def work() -> dict:
            for leftover in "cache", out or "cache":
                shutil.rmtree(self.folder / leftover, ignore_errors=True)
            return measure(command, cold(self.folder / "cache")) | {"printed": None}

        return self.row(name, self.kept(name, work))

    def row(self, name: str, run: dict) -> Row:
        row = {"data": self.data, "what": name, "by": self.interface.__name__.removeprefix("by_")}
        print(row, run, file=sys.stderr, flush=True)
        return row | {"seconds": run["seconds"], "gigabytes": run["gigabytes"]}


def tour(bench: Bench, data: Path, images: Path, time: str, **options: object) -> Iterator[Row]:
    """From a dataset to predictions, with the task's default system."""
    study, recipe, bundle = (bench.folder / own for own in ("study", "recipe.yaml", "bundle"))
    yield bench.run("check", data, **options)
    yield bench.run("search", data, out=study.name, time=time, **options)
    yield bench.run("status", study)
    yield bench.run("best", study)
    if not recipe.exists():
        oncotune.best(study, out=recipe)
    yield bench.run("train", recipe, out="again")
    yield bench.run("compare", study, bench.folder / "again")
    yield bench.run("report", study, out="report.html")
    yield bench.run("export", study, out=bundle.name)
    ending = "" if options.get("task") else ".csv"
    yield bench.run("predict one", bundle, min(images.glob("*.p*")), out=f"one{ending}")
    yield bench.run("predict folder", bundle, images, out=f"all{ending}")
    yield bench.run("evaluate", bundle, images if options.get("task") else data)
    if bench.interface is by_command:
        pages = bench.kept("pages", partial(dashboard.time_pages, study))
        yield from (bench.row(f"page: {name}", run) for name, run in pages.items())


def other_systems(mias: Path, busi: Path) -> Iterator[Row]:
    for system in oncotune.systems():
        if (name := system["name"]) not in DEFAULT_SYSTEMS.values():
            short = {f"space.{key}": own for key, own in ONE_STEP.items() if key in system["space"]}
            data, options = mias if system["task"] == "classify" else busi, {"overrides": short}
            yield Bench("one step").run(
                f"search {name}", data, out=name, system=name, trials=1, **options
            )


def growth() -> Iterator[Row]:
    bundle = Bench(f"{BUSI_IMAGES} made").folder / "bundle"
    for images in BUSI_IMAGES, 10 * BUSI_IMAGES:
        bench, data = Bench(f"{images} made"), made(images, BUSI_SIDE)
        yield bench.run("check", data)
        yield bench.run("search one trial", data, out="study", trials=1, overrides=ONE_TRIAL)
        if not bundle.exists():
            oncotune.export(bench.folder / "study", bundle)
        yield bench.run("predict folder", bundle, data, out="all.csv")


def mammograms(dicom: Path, bundle: Path) -> Iterator[Row]:
    """Copies of one file, so they cannot be split and searched."""
    bench = Bench("DICOM")
    folder = bench.folder / "scans"
    for number, label in enumerate(["benign", "normal"] * (MAMMOGRAMS // 2)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(dicom, folder / label / f"{number}.dcm")
    yield bench.run("predict one", bundle, dicom, out="one.csv")
    yield bench.run("predict folder", bundle, folder, out="all.csv")
    yield bench.run("evaluate", bundle, folder)


def idle_share(mias: Path) -> str:
    """Of a five-minute search. The driver's own scoring of the test split takes every core."""
    bench = Bench("five minutes")
    whole = bench.run("search", mias, out="study", time="5m")["seconds"]
    records = list(JournalReader(bench.folder / "study"))
    at = {own["event"]: own["at"] for own in records}
    working = sum(own.get("seconds", 0) for own in records) / records[0]["hardware"]["workers"]
    idle = 1 - (working + at["tested"] - at["chosen"]) / whole
    return f"In {whole:.0f} s, workers spent {idle:.1%} outside training and scoring."


def everything(given: argparse.Namespace) -> Iterator[Row]:
    small, leaky = breastmnist(given.breastmnist), {"overrides": {"data.leaks": "keep"}}
    yield Bench("none").run("--help")
    yield from tour(Bench("BreastMNIST"), given.breastmnist, small.with_suffix(""), "30s", **leaky)
    for interface in by_command, by_python:
        yield Bench("none", interface).run("systems")
        yield Bench("none", interface).run("demo", out="demo")
        yield from tour(Bench("mini-MIAS", interface), given.mias, given.mias, "30s")
        masks = Bench("BUSI masks", interface)
        yield from tour(masks, given.busi, given.busi / "malignant", "60s", task="segment")
    yield from mammograms(given.dicom, Bench("mini-MIAS").folder / "bundle")
    yield from growth()
    yield from other_systems(given.mias, given.busi)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "breastmnist", "mias", "dicom", "busi":
        parser.add_argument(f"--{name}", type=Path, required=True)
    given = parser.parse_args()
    print(pd.DataFrame(everything(given)).round(2).to_string(index=False), flush=True)
    print(idle_share(given.mias))
