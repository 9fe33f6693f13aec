"""The one Tune trainable, which wraps every system."""

import gc
import os
import platform
import traceback
from functools import cached_property
from pathlib import Path
from typing import Any

import ray
from ray import tune

from oncotune.bucket import Bucket
from oncotune.errors import StorageError, UserError
from oncotune.trainables import limits
from oncotune.trainables.rerun import Rerun, rerun
from oncotune.trainables.runner import Assignment, Problem, Runner
from oncotune.trainables.site import Site


def whereabouts() -> dict[str, str | None]:
    gpu = next((f"{platform.node()} GPU {number}" for number in ray.get_gpu_ids()), None)
    return {"worker": f"{platform.node()} {os.getpid()}", "gpu": gpu}


class SystemTrainable(tune.Trainable):
    """Reports each step under `report`. The scheduler, not the trainable, ends a trial."""

    runner: Runner | None

    def setup(self, config: dict[str, Any], problems: dict[str, Problem], site: Site) -> None:  # type: ignore[override]
        if not config["gpu_share"]:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self.problems, self.site = problems, site
        site.receive_backbones()
        self.reset_config(config)
        self.problem.system.warm_up(self.problem.threads)
        gc.freeze()  # Imports live as long as the worker, so no collection need visit them.

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.problem = self.problems[new_config["system"]]
        self.job, self.runner = new_config, None
        return True

    @cached_property
    def bucket(self) -> Bucket | None:
        """Each worker checks for itself, so that none trains into storage of its own."""
        try:
            return self.site.enter(patient=True)
        except UserError as error:
            raise StorageError(f"Node {platform.node()} cannot take part. {error}") from None

    def step(self) -> dict[str, Any]:
        try:
            self.problem.system.warm_up(self.problem.threads)
            with limits.within(self.job["step_seconds"]):
                report = self._rerun() if "rerun" in self.job else self._train()
        except StorageError as error:
            report = {"halt": error.cause}
        except Exception as error:  # Raising would cost the actor, and the start of another.
            full = limits.is_out_of_gpu_memory(error)
            if "CUDA error" in str(error) and not full:  # Every later call would fail too.
                raise
            report, self.runner = {"error": traceback.format_exc(), "out_of_memory": full}, None
        report |= whereabouts() | limits.gpu_memory_used()
        return {"report": list(report.items())}  # Tune would flatten a dictionary.

    def _begin(self, fields: dict[str, Any]) -> dict[str, Any]:
        """The job's fields, with its folder in this worker's copy of a bucket."""
        limits.claim_gpu_memory(self.job["gpu_share"])
        if not self.bucket:
            return fields
        self.bucket.discard_copy(self.bucket.folder)
        return fields | {
            "folder": self.bucket.folder / fields["folder"].relative_to(self.site.lock.parent)
        }

    def _send(self, folder: Path) -> None:
        if self.bucket:
            self.bucket.push(folder)
            self.bucket.discard_copy(folder)

    def _rerun(self) -> dict[str, Any]:
        job = Rerun(**self._begin(self.job["rerun"]))
        report = rerun(self.problem, job)
        self._send(job.folder)
        return report

    def _train(self) -> dict[str, Any]:
        if not self.runner:
            job = Assignment(**self._begin(self.job["assignment"]))
            if self.bucket and job.done:
                self.bucket.pull(job.folder / str(job.done))
            self.runner = Runner(self.problem, job)
        report = self.runner.step()
        self._send(self.runner.assignment.folder)
        return report
