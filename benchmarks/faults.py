"""The long checks on a test cluster, which needs root: kills at random moments, and scaling.

python -m benchmarks.faults kills stopping scaling
"""

import argparse
import random
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil

import oncotune
from oncotune.data.phantoms import write_phantoms
from oncotune.platform.journal import HEADER
from tests.cluster.nodes import ADDRESS, HOSTS, cluster, wait_until
from tests.cluster.test_nodes import assert_each_trial_ran_once, records, toy_search
from tests.toys import write_toy_data

KILLS, HEAD_EVERY, TRIALS, LATEST_KILL = 20, 4, 130, 11
WORKERS = "first", "second"


def finished_trials(study: Path) -> list[dict]:
    trials = oncotune.status(study)["trials"] if (study / HEADER).exists() else []
    return [trial for trial in trials if trial["state"] == "completed"]


def kills(data: Path, scratch: Path) -> str:
    """Every fourth takes the head, and so the whole cluster, with the driver."""
    rng, study, seen = random.Random(0), scratch / "study", []
    command = toy_search(write_toy_data(data), study, TRIALS, pause=0.25)
    with cluster([data]) as nodes:
        nodes.start_workers(*WORKERS)
        for number in range(1, KILLS + 1):
            with nodes.oncotune(*command) as search:
                time.sleep(rng.uniform(0, LATEST_KILL))
                assert search.poll() is None, search.communicate()
                search.kill() if number % HEAD_EVERY else nodes.kill("head")
            if number % HEAD_EVERY == 0:
                for name in HOSTS:
                    nodes.kill(name)
                nodes.start_head()
                nodes.start_workers(*WORKERS)
            assert all(trial in finished_trials(study) for trial in seen)
            seen = finished_trials(study)
        nodes.result(*command)
    assert_each_trial_ran_once(study, TRIALS)
    resumed = len(records(study, "trial_resumed"))
    return (
        f"{KILLS} kills, by which {len(seen)} trials had ended. {resumed} resumptions. None lost."
    )


def seconds_to_stop(search: subprocess.Popen, study: Path, ending: signal.Signals) -> float:
    """Until the command, its descendants and every trial's worker have ended."""
    wait_until(lambda: records(study, "step"))
    workers = [psutil.Process(int(own["worker"].split()[1])) for own in records(study, "step")]
    family = psutil.Process(search.pid).children(recursive=True)
    search.send_signal(ending)
    began, errors = time.monotonic(), search.communicate()[1]
    assert "resume" in errors
    wait_until(lambda: not any(map(lives, family + workers)))
    return round(time.monotonic() - began, 1)


def lives(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def stopping(data: Path, scratch: Path) -> str:
    """While U-Nets train, on this machine's own Ray and on the cluster."""
    manifest, seconds = write_phantoms(data), {}
    with cluster([data]) as nodes:
        nodes.start_workers(*WORKERS)
        for place, ending in product(("local", "cluster"), (signal.SIGINT, signal.SIGTERM)):
            study, joining = scratch / f"{place} {ending.name}", ("--address", ADDRESS)
            command = "search", manifest, "--out", study, "--system", "unet"
            with nodes.oncotune(*command, *joining * (place == "cluster")) as search:
                seconds[study.name] = seconds_to_stop(search, study, ending)
    return f"Seconds to stop: {seconds}"


def scaling(data: Path, scratch: Path) -> str:
    """Steps a second of a small U-Net, once every worker has begun. Each node has its own core."""
    manifest, rates = write_phantoms(data), []
    options = "--system", "unet", "--time", "60s", "--set", "model.rerun=false"
    with cluster([data]) as nodes:
        for name in WORKERS:
            nodes.start_workers(name, pinned=True)
            nodes.result(
                "search", manifest, "--out", scratch / name, "--address", ADDRESS, *options
            )
            steps = records(scratch / name, "step")
            start = max({own["worker"]: own["at"] for own in reversed(steps)}.values())
            rates.append(sum(own["at"] > start for own in steps) / (steps[-1]["at"] - start))
    return f"One node {rates[0]:.3f} steps/s, two {rates[1]:.3f}: {rates[1] / rates[0]:.2f} times"


if __name__ == "__main__":
    checks = {check.__name__: check for check in (kills, stopping, scaling)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checks", nargs="+", choices=checks)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job's would ignore it.
    for name in parser.parse_args().checks:
        with tempfile.TemporaryDirectory() as folder:
            print(checks[name](Path(folder, "data"), Path(folder)), flush=True)
