"""The dashboard in Chromium: its start, its pages with 5,000 trials, and what it costs a search.

    python -m benchmarks.dashboard STUDY... [--beside DATA]

A STUDY is a finished one, whose trials are repeated. A page's time runs from the click until the
server has nothing more to send and every chart is drawn. `--beside` trains the same
U-Nets on DATA with and without the Live page open.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil

import oncotune
from oncotune.platform.custody import sole_writer
from oncotune.platform.journal import JournalWriter
from oncotune.platform.study import Study
from tests.dashboard.browser import browser_page
from tests.dashboard.test_sharing import dashboard

TRIALS, ARRIVALS, SECONDS_BETWEEN_RESULTS = 5000, 5, 5
BESIDE = "space.scale=small", "space.epochs=7", "pruning=false", "model.rerun=false"
IDLE = "[data-test-script-state=notRunning]"
DRAWN = """!document.querySelector(
    '[data-testid=stSkeleton], [data-testid=stPlotlyChart]:not(:has(.main-svg))')"""


def copies(study: Study, first: int):
    """Each further trial's records. None of them beats the leaders, which keep their files."""
    rng = np.random.default_rng(0)
    for number in count(first):
        model, at = rng.choice(study.ranking()), study.seconds + number
        about = {"system": model.system, "config": model.config, "seed": 0, "default": False}
        own, loss = {"trial": number, "at": at}, rng.uniform(0.01, 0.2)
        yield [
            own | {"event": "trial_started"} | about,
            *(step | own | {"score": step["score"] - loss} for step in model.steps),
            own | {"event": "trial_ended", "state": "completed", "error": None},
        ]


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


@contextmanager
def visited(folder: Path):
    """Opens every page, and ends on Live. It yields the server, the page and the timings."""
    times = {}

    def note(name: str, began: float) -> None:
        seconds = time.perf_counter() - began
        times[name] = {"seconds": seconds, "gigabytes": server.memory_info().rss / 1e9}

    segments = oncotune.load_study(folder).header["settings"]["task"] == "segment"
    cases = "Masks" if segments else "Cases"
    names = "Live", "Trials", "Search", "Results", cases, "Data", "Deploy", "Live again"
    with browser_page() as page:
        began = time.perf_counter()
        with dashboard(folder) as (server, url):
            page.goto(url)
            page.get_by_text("Open", exact=True).wait_for()
            note("first page", began)
            for name in names:
                time.sleep(1)
                began = time.perf_counter()
                page.get_by_role("link", name=(title := name.split()[0])).click()
                page.locator(f"{IDLE} h1", has_text=title).wait_for()
                page.wait_for_function(DRAWN)
                note(name, began)
            yield server, page, times


def time_pages(folder: Path) -> dict[str, dict[str, float]]:
    with visited(folder) as (_, _, times):
        return times


def measure(folder: Path, trials: int) -> dict[str, float]:
    study = oncotune.load_study(folder)
    ended = trials - sum(not trial.finished for trial in study.trials)
    more = copies(study, len(study.trials))
    records = [study.run, *(r for _ in range(len(study.trials), trials) for r in next(more))]
    (folder / "journal" / "000100.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    with sole_writer(folder), visited(folder) as (server, page, times):
        browser = [own for own in psutil.Process().children(True) if "chrom" in own.name()]
        writer, delays = JournalWriter(folder), []
        time.sleep(2)
        before, start = (cpu_seconds([server]), cpu_seconds(browser)), time.perf_counter()
        for finished in range(ended + 1, ended + 1 + ARRIVALS):
            for record in next(more):
                writer.append(record)
            began = time.perf_counter()
            page.locator(".ot-tiles b", has_text=f"{finished:,}").first.wait_for()
            delays.append(time.perf_counter() - began)
            time.sleep(max(SECONDS_BETWEEN_RESULTS - delays[-1], 0) + 0.13)
        span, server_seconds = time.perf_counter() - start, cpu_seconds([server]) - before[0]
        return {name: own["seconds"] for name, own in times.items()} | {
            "new result, median": median(delays),
            "new result, slowest": max(delays),
            "server's seconds for a refresh": server_seconds / ARRIVALS,
            "server's share of one core": server_seconds / span,
            "browser's share of one core": (cpu_seconds(browser) - before[1]) / span,
        }


def search_seconds(data: Path, watched: bool) -> float:
    """The sum of its steps, but for the first of each trial, which loads libraries."""
    command = [sys.executable, "-m", "oncotune", "search", data, "--system=unet", "--trials=2"]
    command += [f"--set={own}" for own in BESIDE]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        if watched:
            page, (_, url) = map(stack.enter_context, (browser_page(), dashboard(scratch)))
            page.goto(f"{url}/live")
            page.get_by_text("no study here yet").wait_for()
        subprocess.run([*command, f"--out={scratch}/study"], check=True, capture_output=True)
        if watched:
            page.get_by_text("Best score against time").wait_for(timeout=1000)
        trials = oncotune.load_study(f"{scratch}/study").trials
    return sum(step["seconds"] for trial in trials for step in trial.steps[1:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", type=Path, nargs="*")
    parser.add_argument("--beside", type=Path)
    given, table = parser.parse_args(), {}
    for study in given.studies:
        for trials in len(oncotune.load_study(study).trials), TRIALS:
            with tempfile.TemporaryDirectory() as scratch:
                copy = shutil.copytree(study, Path(scratch, "study"))
                table[study.name, f"{trials} trials"] = measure(copy, trials)
    print(pd.DataFrame(table).round(3).to_string(), flush=True)
    if given.beside:
        alone, watched = (search_seconds(given.beside, own) for own in (False, True))
        print(f"{alone:.1f} s alone and {watched:.1f} s watched: {watched / alone - 1:.1%} more")
