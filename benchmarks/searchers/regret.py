"""Regret of our searchers beside Optuna's, on LCBench and on made-up conditional spaces.

    python -m benchmarks.searchers.regret LCBENCH_FOLDER [--suites ...] [--searchers ...]

Regret is (best known - best found) / (best known - the median random configuration). References
and peers' runs are kept in `peers.jsonl`; our runs are saved too, tied to their source code.
"""

import argparse
import hashlib
import heapq
import json
import math
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import differential_evolution

import oncotune.searchers
from benchmarks.searchers.contenders import PEERS, SuccessiveHalving, contender
from benchmarks.searchers.problems import AQUILA_PAPER, EPOCHS, MIXED, LCBench, MadeUp
from oncotune.searchers.catalogue import DEFAULT_SEARCHER

KEPT = Path(__file__).parent / "peers.jsonl"
RESULTS = Path(__file__).parents[1] / "results"
TRIALS = 100
# With pruning, time is counted in full runs of the median random configuration.
FULL_RUNS = 50
MOST_PRUNED_TRIALS = 400
OURS = ("aquila", "bdhoa", "chicken")


@dataclass(frozen=True)
class Suite:
    problem: str
    seeds: int
    searchers: tuple[str, ...] = (*PEERS, *OURS)
    in_flight: int = 1
    pruning: bool = False
    readings: tuple[int, ...] = (20, 50, 100)


SUITES = {
    "lcbench": Suite("lcbench", 5),
    "eight": Suite("lcbench", 3, in_flight=8, readings=(20, 32, 50, 100)),
    "ablations": Suite(
        "lcbench", 3, (*OURS, "dhoa", "cso", "candidates", *(f"{o}-published" for o in OURS))
    ),
    "pruning": Suite(
        "lcbench", 3, ("tpe", DEFAULT_SEARCHER), pruning=True, readings=(5, 10, 20, 50)
    ),
    "mixed": Suite("mixed", 3, ("random", "tpe", *OURS, "candidates")),
    "aquila-paper": Suite("aquila-paper", 3, ("random", "tpe", *OURS, "candidates")),
}


def problems(kind: str, lcbench: Path) -> list:
    if kind == "lcbench":
        return [LCBench(lcbench, task) for task in range(1, 35, 3)]
    return [MadeUp(MIXED if kind == "mixed" else AQUILA_PAPER, task) for task in range(6)]


def references(problem) -> dict:
    """Found with SciPy and far more evaluations, so that no contender sets its own mark."""
    space, rng = problem.space, np.random.default_rng(0)
    points = rng.random((20_000, len(space.parameters)))
    configs = [space.decode(point) for point in points]
    scores = problem.scores(configs)
    found = differential_evolution(
        lambda x: -np.nan_to_num(problem.scores([space.decode(point) for point in x.T])),
        [(0, 1)] * len(space.parameters),
        init=points[np.argsort(-scores)[:150]],
        maxiter=200,
        tol=1e-6,
        vectorized=True,
        updating="deferred",
        polish=False,
        rng=rng,
    )
    seconds = np.median([problem.seconds(config) for config in configs[:500]])
    return {"best": -found.fun, "median": np.nanmedian(scores), "seconds": seconds}


def race(name: str, problem, seed: int, in_flight: int, pruning: bool, marks: dict) -> dict:
    """Simulate one search. `steps` has the regret of each new leader, and when it arrived."""
    searcher, halving = contender(name, problem.space, seed), SuccessiveHalving()
    rng, running, steps, thinking = np.random.default_rng(seed), [], [], []
    clock, finished, lead = 0.0, 0, -math.inf
    while finished < (MOST_PRUNED_TRIALS if pruning else TRIALS):
        while len(running) < in_flight:
            began = time.process_time()
            trial, config = searcher.ask()
            thinking.append(time.process_time() - began)
            truth = float(problem.scores([config])[0])
            planned = EPOCHS if pruning else 1
            noisy = [truth + problem.noise * rng.normal()]
            curve = halving.cut(problem.curve(config)) if pruning else noisy
            ends = clock + problem.seconds(config) / marks["seconds"] * len(curve) / planned
            heapq.heappush(running, (ends, len(thinking), trial, curve, truth))
        clock, _, trial, curve, truth = heapq.heappop(running)
        if pruning and clock > FULL_RUNS:
            break
        searcher.tell(trial, curve, planned)
        finished += 1
        if len(curve) == planned and curve[-1] > lead:
            lead, regret = curve[-1], (marks["best"] - truth) / (marks["best"] - marks["median"])
            steps.append([round(clock, 2) if pruning else finished, round(regret, 4)])
    return {"steps": steps, "ms": round(1000 * float(np.mean(thinking)), 1)}


def saved_or_run(jobs: dict, file_of, workers: int) -> dict:
    """Each job's result by its key, from the files or else from running it."""
    lines = [line for file in set(map(file_of, jobs)) if file.exists() for line in file.open()]
    saved = dict(map(json.loads, lines))
    missing = [key for key in jobs if key not in saved]
    results = Parallel(workers, return_as="generator")(jobs[key] for key in missing)
    for key, result in zip(missing, results, strict=True):
        saved[key] = result
        with file_of(key).open("a") as file:
            print(json.dumps([key, result], separators=(",", ":")), file=file)
    return {key: saved[key] for key in jobs}


def regret_at(steps: list, moment: float) -> float:
    """Before any result, the user holds what a random configuration gives."""
    return next((regret for at, regret in reversed(steps) if at <= moment), 1.0)


def run_suite(suite: Suite, lcbench: Path, searchers: list[str] | None, workers: int) -> str:
    files = sorted(Path(oncotune.searchers.__file__).parent.glob("*.py"))
    sources = [
        file for file in files if file.stem != "catalogue"
    ]  # Naming a default changes no run.
    version = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]
    tasks = {f"{suite.problem} {p.task}": p for p in problems(suite.problem, lcbench)}
    jobs = {task: delayed(references)(problem) for task, problem in tasks.items()}
    marks = saved_or_run(jobs, lambda key: KEPT, workers)
    names = [name for name in suite.searchers if not searchers or name in searchers]
    conditions = suite.in_flight, suite.pruning
    jobs = {
        f"{name} {task} {seed} {conditions}": delayed(race)(
            name, tasks[task], seed, *conditions, marks[task]
        )
        for name, seed, task in product(names, range(suite.seeds), tasks)
    }
    ours = RESULTS / f"regret-{version}.jsonl"
    runs = saved_or_run(jobs, lambda key: KEPT if key.split()[0] in PEERS else ours, workers)
    return summarise(suite, runs)


def summarise(suite: Suite, runs: dict) -> str:
    names = [key.split()[0] for key in runs]
    moments = np.arange(1, 2 * FULL_RUNS + 1) / 2 if suite.pruning else np.arange(1, TRIALS + 1)
    curves = [[regret_at(run["steps"], moment) for moment in moments] for run in runs.values()]
    by_name = pd.DataFrame(curves, names, moments).groupby(level=0, sort=False)
    means, table = by_name.mean(), by_name.mean()[list(suite.readings)].round(3)
    table["last standard error"] = by_name.sem().iloc[:, -1].round(3)
    if "tpe" in names:
        reached = means <= means.loc["tpe"].iloc[-1]
        table["reaches TPE's last at"] = reached.idxmax(axis=1).where(reached.any(axis=1))
    table["ms"] = pd.Series([run["ms"] for run in runs.values()], names).groupby(level=0).mean()
    return table.round({"ms": 1}).to_string()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lcbench", type=Path)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--searchers", nargs="+")
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    RESULTS.mkdir(exist_ok=True)
    for title in given.suites:
        report = run_suite(SUITES[title], given.lcbench, given.searchers, given.workers)
        print(f"{title}\n{report}\n", flush=True)
