"""Hands the conductor's decisions to Ray Tune. Tune's own files are scratch, and never read."""

import math
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from oncotune.platform.conductor import Conductor
from oncotune.platform.trial import State
from oncotune.trainables.rerun import Rerun
from oncotune.trainables.runner import Problem
from oncotune.trainables.trainable import SystemTrainable

TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",
}


class Over(BaseException):
    """Leaves Tune's loop at once. Its own way out waits for running steps, then saves them."""


class Unsaved:
    """Keeps a part out of Tune's snapshots: the journal holds all that resuming needs."""

    def __init__(self, conductor: Conductor) -> None:
        super().__init__()
        self.conductor = conductor

    def __getstate__(self) -> dict:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class ConductedSearcher(Unsaved, Searcher):
    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if started := self.conductor.next_job():
            trial, job = started
            kind = "rerun" if isinstance(job, Rerun) else "assignment"
            return {"trial": trial.id, "system": trial.system, kind: vars(job)}
        if self.conductor.is_over():  # With nothing running, Tune would ask again for ever.
            raise Over
        return None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The scheduler has recorded it."""


class ConductedScheduler(Unsaved, FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: dict) -> str:
        ours = self.conductor.trials[trial.config["trial"]]
        if "rerun" in trial.config:
            self.conductor.report_rerun(ours, trial.config["rerun"]["fold"], dict(result["report"]))
        else:
            self.conductor.report(ours, dict(result["report"]))
        return self.CONTINUE if ours.state is State.RUNNING else self.STOP

    def on_trial_error(self, tune_controller: Any, trial: TuneTrial) -> None:
        report = {"error": str(trial.get_error() or "Its worker died.")}
        self.on_trial_result(tune_controller, trial, {"report": report})


class EveryTurn(Unsaved, tune.Callback):
    def __init__(self, conductor: Conductor, on_turn: Callable[[], None]) -> None:
        super().__init__(conductor)
        self.on_turn = on_turn

    def on_step_end(self, iteration: int, trials: list[TuneTrial], **info: Any) -> None:
        if self.conductor.is_over():
            raise Over
        self.on_turn()


def run_trials(
    conductor: Conductor, problems: dict[str, Problem], scratch: Path, on_turn: Callable[[], None]
) -> None:
    """Run trials on the current Ray until the conductor calls an end."""
    hardware = conductor.hardware
    gpu_share = 1 / math.ceil(hardware.workers / hardware.gpus) if hardware.gpus else 0
    trainable = tune.with_resources(
        tune.with_parameters(SystemTrainable, problems=problems),
        {"cpu": hardware.threads, "gpu": gpu_share},
    )
    settings = TUNE_SETTINGS | {"TUNE_MAX_PENDING_TRIALS_PG": str(hardware.workers)}
    with mock.patch.dict(os.environ, settings), warnings.catch_warnings(), suppress(Over):
        warnings.filterwarnings("ignore", module="ray")
        tune.Tuner(
            trainable,
            tune_config=tune.TuneConfig(
                search_alg=ConductedSearcher(conductor),
                scheduler=ConductedScheduler(conductor),
                num_samples=-1,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(
                storage_path=str(scratch),
                verbose=0,
                callbacks=[EveryTurn(conductor, on_turn)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
