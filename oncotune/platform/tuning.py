"""Hands the conductor's decisions to Ray Tune. Tune's own files are scratch, and never read."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from oncotune.errors import StorageError
from oncotune.platform.conductor import Conductor
from oncotune.platform.trial import State
from oncotune.trainables.rerun import Rerun
from oncotune.trainables.runner import Problem
from oncotune.trainables.site import Site
from oncotune.trainables.trainable import SystemTrainable

TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # The conductor offers only what there is room for.
}
# Tune keeps this many of the finished trials that started last.
REMEMBERED = 32


class Over(BaseException):
    """Leaves Tune's loop at once. Its own way out waits for running steps, then saves them."""


class Unsaved:
    """Keeps a part out of Tune's snapshots: the journal holds all that resuming needs."""

    def __init__(self, conductor: Conductor, on_turn: Callable[[], None]) -> None:
        super().__init__()
        self.conductor, self.on_turn = conductor, on_turn

    def __getstate__(self) -> dict:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


@contextmanager
def leaving_on_storage_errors() -> Iterator[None]:
    """Tune would blame them on a trial."""
    try:
        yield
    except StorageError as error:
        raise Over from error


class ConductedSearcher(Unsaved, Searcher):
    @leaving_on_storage_errors()
    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        conductor = self.conductor
        if started := conductor.next_job():
            trial, job = started
            kind, fold = ("rerun", job.fold) if isinstance(job, Rerun) else ("assignment", 0)
            return {
                "trial": trial.id,
                "system": trial.system,
                kind: vars(job),
                "gpu_share": conductor.placement.running[trial.id, fold],
                "step_seconds": conductor.step_seconds(job),
            }
        if not conductor.placement.running:  # Tune now only asks again, and calls no callback.
            if conductor.is_over():
                raise Over
            self.on_turn()
        return None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The scheduler has recorded it."""


class ConductedScheduler(Unsaved, FIFOScheduler):
    def on_trial_add(self, tune_controller: Any, trial: TuneTrial) -> None:
        """Makes Tune forget old trials, which it would hold in memory and go through each turn."""
        trials, controller = tune_controller.get_trials(), tune_controller._tune_controller
        for old in [own for own in trials if own.status == TuneTrial.TERMINATED][:-REMEMBERED]:
            trials.remove(old)
            controller._stopped_trials.discard(old)
            controller._trials_to_cache.discard(old)

    @leaving_on_storage_errors()
    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: dict) -> str:
        ours, report = self.conductor.trials[trial.config["trial"]], dict(result["report"])
        if "halt" in report:
            raise StorageError(report["halt"])
        if "rerun" in trial.config:
            self.conductor.report_rerun(ours, trial.config["rerun"]["fold"], report)
        else:
            self.conductor.report(ours, report)
        return self.CONTINUE if ours.state is State.RUNNING else self.STOP

    def choose_trial_to_run(self, tune_controller: Any) -> TuneTrial | None:
        """The newest, which gets the worker that has just come free.

        An older one would give up its own half-started worker for that. Where trials are shorter
        than a start, no further worker would then ever come up.
        """
        trials = reversed(tune_controller.get_trials())
        return next((trial for trial in trials if trial.status == TuneTrial.PENDING), None)

    def on_trial_error(self, tune_controller: Any, trial: TuneTrial) -> None:
        report = {"error": str(trial.get_error() or "Its worker died."), "lost": True}
        self.on_trial_result(tune_controller, trial, {"report": report})


class EveryTurn(Unsaved, tune.Callback):
    @leaving_on_storage_errors()
    def on_step_end(self, iteration: int, trials: list[TuneTrial], **info: Any) -> None:
        if self.conductor.is_over():
            raise Over
        self.on_turn()


class NoProgress(TrialProgressCallback):
    """Takes the place of Tune's own, which keeps every trial even when it prints nothing."""

    def on_trial_result(self, *details: Any, **more: Any) -> None:
        pass

    on_trial_complete = on_trial_error = on_trial_result


def run_trials(
    conductor: Conductor,
    problems: dict[str, Problem],
    scratch: Path,
    on_turn: Callable[[], None],
    site: Site,
) -> None:
    """Run trials on the current Ray until the conductor calls an end."""
    threads = conductor.hardware.threads
    trainable = tune.with_resources(
        tune.with_parameters(SystemTrainable, problems=problems, site=site),
        lambda job: tune.PlacementGroupFactory([{"CPU": threads, "GPU": job["gpu_share"]}]),
    )
    tune_config = tune.TuneConfig(
        search_alg=ConductedSearcher(conductor, on_turn),
        scheduler=ConductedScheduler(conductor, on_turn),
        num_samples=-1,
        reuse_actors=True,
    )
    run_config = tune.RunConfig(
        storage_path=str(scratch),
        verbose=0,
        callbacks=[EveryTurn(conductor, on_turn), NoProgress()],
        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
    )
    with mock.patch.dict(os.environ, TUNE_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="ray")
        try:
            tune.Tuner(trainable, tune_config=tune_config, run_config=run_config).fit()
        except Over as over:
            if isinstance(over.__cause__, StorageError):
                raise over.__cause__ from None
