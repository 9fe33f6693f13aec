"""How many workers one driver keeps busy, with trials that only sleep, beside Ray Tune's defaults.

    python -m benchmarks.driver oncotune --workers 64 --trials 2000 --seconds 30
    python -m benchmarks.driver tune --workers 64 --trials 256 --seconds 30

The workers are logical, so all share this machine's cores. A trial has four steps. Its overhead is
the time from its worker's last trial's end to its own, less its sleep. The first round of trials,
which waits for the workers to start, counts only in the whole run's figure.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil

import oncotune
from oncotune.platform import launch
from oncotune.platform.embedded import private_ray
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.systems import SYSTEMS
from tests.toys import Toy, write_toy_data

STEPS, PARTS = 4, 4


class Log(list):
    """The driver's state at the end of each trial."""

    def reach(self, finished: int) -> None:
        if new := finished - len(self):
            megabytes = psutil.Process().memory_info().rss / 1e6
            self += [(time.monotonic(), time.process_time(), megabytes)] * new


def by_oncotune(workers: int, trials: int, seconds: float, log: Log) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict(SYSTEMS, toy=Toy()),
        mock.patch.object(launch, "detect_hardware", lambda *asked: Hardware(workers, 0, workers)),
    ):
        oncotune.search(
            write_toy_data(Path(scratch, "data")),
            Path(scratch, "study"),
            system="toy",
            trials=trials,
            pruning=False,
            space={"pause": seconds / STEPS},
            model={"rerun": False},
            watch=lambda study: log.reach(sum(own.state == "completed" for own in study.trials)),
        )


def by_tune(workers: int, trials: int, seconds: float, log: Log) -> None:
    with private_ray(num_cpus=workers) as scratch:
        from ray import tune

        def trial(config: dict) -> None:
            for _ in range(STEPS):
                time.sleep(seconds / STEPS)
                tune.report({"score": config["skill"]})

        class Ends(tune.Callback):
            def on_trial_complete(self, *details: object, **more: object) -> None:
                log.reach(len(log) + 1)

        tune.Tuner(
            trial,
            param_space={"skill": tune.uniform(0, 1)},
            tune_config=tune.TuneConfig(num_samples=trials),
            run_config=tune.RunConfig(storage_path=str(scratch), verbose=0, callbacks=[Ends()]),
        ).fit()


def summary(log: Log, workers: int, seconds: float) -> pd.DataFrame:
    ends = pd.DataFrame(log, columns=["clock", "cpu", "megabytes"])
    turns, rows = ends.diff(workers).dropna(), {}
    for part in [*np.array_split(turns.index, PARTS), turns.index]:
        turn = turns.loc[part].mean()
        rows[f"trials {part[0] + 1} to {part[-1] + 1}"] = {
            "busy": seconds / turn.clock,
            "overhead, s": turn.clock - seconds,
            "driver's CPU a trial, s": turn.cpu / workers,
            "driver's MB": ends.megabytes[part[-1]],
        }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    arms = {"oncotune": by_oncotune, "tune": by_tune}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("arm", choices=arms)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=30)
    given, log, began = parser.parse_args(), Log(), time.monotonic()
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # For the workers' toy system.
    arms[given.arm](given.workers, given.trials, given.seconds, log)
    whole = time.monotonic() - began
    assert len(log) == given.trials
    print(summary(log, given.workers, given.seconds).round(3).to_string())
    busy = given.trials * given.seconds / given.workers / whole
    print(f"The whole run took {whole:.0f} s, and workers were busy for {busy:.1%} of it.")
