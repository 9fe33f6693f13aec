"""The parts of a final model as records describe them: what they cost, and where they are."""

from collections.abc import Sequence
from pathlib import Path

from oncotune.platform.journal import Record
from oncotune.platform.trial import Trial

# Scores this near each other cannot be told apart on a validation split.
LUCK = 0.02


def rerun_steps(trial: Trial) -> int:
    """A peak that the last step nearly matches was luck, and stopping at it skips the annealing."""
    best, last = trial.best_step, trial.steps[-1]
    return last["step"] if best["score"] - last["score"] <= LUCK else best["step"]


def member_of(trial: Trial, reruns: Sequence[int] = ()) -> Record:
    step = trial.best_step
    return {
        "trial": trial.id,
        "system": trial.system,
        "config": trial.config,
        "seed": trial.seed,
        "step": step["step"],
        # Mirroring helps masks a little, which is worth its cost beside that of reruns.
        "flip": step["decision"].get("flip", False) or bool(reruns and "flip" in step["decision"]),
        "reruns": list(reruns),
        "rerun_steps": rerun_steps(trial),
    }


def step_folder(study: Path, member: Record) -> Path:
    return study / "weights" / str(member["trial"]) / str(member["step"])


def rerun_folder(study: Path, member: Record, fold: int) -> Path:
    return step_folder(study, member) / f"rerun-{fold}"


def cost_of(parts: Sequence[tuple[Record, int]], kind: str) -> float:
    """The `latency` or `megabytes` of these steps together, each with that many reruns.

    Stages and backbones that several of them use count once.
    """
    shared: dict[str, float] = {}
    own = 0.0
    for step, reruns in parts:
        common = step["shared"][kind]
        mirrored = kind == "latency" and reruns and step["decision"].get("flip") is False
        shared |= {name: cost * (2 if mirrored else 1) for name, cost in common.items()}
        own += (1 + reruns) * (step[kind] - sum(common.values())) * (2 if mirrored else 1)
    return own + sum(shared.values())


def within_limits(parts: Sequence[tuple[Record, int]], limits: Record) -> bool:
    milliseconds, megabytes = limits.get("latency_ms"), limits.get("megabytes")
    quick = not milliseconds or 1000 * cost_of(parts, "latency") <= milliseconds
    return quick and (not megabytes or cost_of(parts, "megabytes") <= megabytes)
