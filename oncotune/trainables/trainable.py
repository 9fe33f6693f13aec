"""The one Tune trainable, which wraps every system."""

import gc
import os
import platform
import traceback
from typing import Any

import ray
from ray import tune

from oncotune.trainables.rerun import Rerun, rerun
from oncotune.trainables.runner import Assignment, Problem, Runner


def gpu_name() -> str | None:
    return next((f"{platform.node()} GPU {number}" for number in ray.get_gpu_ids()), None)


class SystemTrainable(tune.Trainable):
    """Reports each step under `report`. The scheduler, not the trainable, ends a trial."""

    runner: Runner | None

    def setup(self, config: dict[str, Any], problems: dict[str, Problem]) -> None:  # type: ignore[override]
        self.problems = problems
        self.reset_config(config)
        self.problem.system.warm_up(self.problem.threads)
        gc.freeze()  # Imports live as long as the worker, so no collection need visit them.

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.problem = self.problems[new_config["system"]]
        self.job, self.runner = new_config, None
        return True

    def step(self) -> dict[str, Any]:
        try:
            self.problem.system.warm_up(self.problem.threads)
            if "rerun" in self.job:
                report = rerun(self.problem, Rerun(**self.job["rerun"]))
            else:
                self.runner = self.runner or Runner(
                    self.problem, Assignment(**self.job["assignment"])
                )
                report = self.runner.step()
        except Exception:  # Raising would cost the actor, and the seconds of starting another.
            report = {"error": traceback.format_exc()}
        report |= {"worker": f"{platform.node()} {os.getpid()}", "gpu": gpu_name()}
        return {"report": list(report.items())}  # Tune would flatten a dictionary.
