"""The dashboard in Chromium: its start, its pages with 5,000 trials, and what it costs a search.

    python -m benchmarks.dashboard STUDY

STUDY is a finished one, whose trials are repeated. A page's time runs from the click until its
last element is in the document and the server has nothing more to send.
"""

import argparse
import json
import shutil
import tempfile
import time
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
IDLE = "[data-test-script-state=notRunning]"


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


def measure(folder: Path, trials: int) -> dict[str, float]:
    study, times = oncotune.load_study(folder), {}
    ended = trials - sum(not trial.finished for trial in study.trials)
    more = copies(study, len(study.trials))
    records = [study.run, *(r for _ in range(len(study.trials), trials) for r in next(more))]
    (folder / "journal" / "000100.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    with sole_writer(folder), browser_page() as page:
        began = time.perf_counter()
        with dashboard(folder) as (server, url):
            page.goto(url)
            page.get_by_text("Open", exact=True).wait_for()
            times["first page"] = time.perf_counter() - began
            cases = "Masks" if study.header["settings"]["task"] == "segment" else "Cases"
            for name in "Trials", "Search", "Results", cases, "Data", "Deploy", "Live":
                time.sleep(1)
                began = time.perf_counter()
                page.get_by_role("link", name=name).click()
                page.locator(f"{IDLE} h1", has_text=name).wait_for()
                times[name] = time.perf_counter() - began
            family = psutil.Process().children(recursive=True)
            browser = [own for own in family if "chrom" in own.name()]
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
            span = time.perf_counter() - start
            server_seconds = cpu_seconds([server]) - before[0]
            return times | {
                "new result, median": median(delays),
                "new result, slowest": max(delays),
                "server's seconds for a refresh": server_seconds / ARRIVALS,
                "server's share of one core": server_seconds / span,
                "browser's share of one core": (cpu_seconds(browser) - before[1]) / span,
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path)
    given, table = parser.parse_args(), {}
    for trials in len(oncotune.load_study(given.study).trials), TRIALS:
        with tempfile.TemporaryDirectory() as scratch:
            table[f"{trials} trials"] = measure(
                shutil.copytree(given.study, Path(scratch, "s")), trials
            )
    print(pd.DataFrame(table).round(3).to_string())
