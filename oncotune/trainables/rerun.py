"""Trains a finalist again with another fold held out."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oncotune.searchers.space import Config
from oncotune.trainables.runner import Problem, require_finite, sealed
from oncotune.trainables.scoring.classes import mean_surprise
from oncotune.trainables.scoring.decision import Decision
from oncotune.trainables.scoring.verdicts import KEEPERS
from oncotune.trainables.stages import Images, Inputs


@dataclass(frozen=True)
class Rerun:
    config: Config
    seed: int
    folder: Path
    steps: int
    fold: int
    """Of the problem's pool. Fold 0 is the validation split, which the trial itself held out."""
    flip: bool


def rerun(problem: Problem, job: Rerun) -> dict[str, Any]:
    began, pool = time.perf_counter(), problem.pool
    train, held_out = pool.folds({*range(len(pool.sizes))} - {job.fold}), pool.folds([job.fold])
    chains = problem.system.stages(job.config)
    learner = problem.system.learner(job.config, problem.task, job.seed + job.fold)

    def predict(images: Images) -> Any:
        return learner.predict(Inputs(images, chains, problem.cache))

    for _ in range(job.steps):
        require_finite(learner.step(Inputs(train, chains, problem.cache), train.labels))
        learner.adapt(lambda: mean_surprise(predict(held_out), held_out.labels))
    predictions = Decision(flip=job.flip).maps(predict, held_out)
    require_finite(predictions)
    with sealed(job.folder, KEEPERS[problem.task.name](predictions)) as draft:
        learner.save(draft)
    return {"seconds": time.perf_counter() - began}
