"""One model's result for each image of a split, and the pictures of those images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from oncotune.platform.journal import SPLIT, Record, damaged
from oncotune.platform.members import member_of, step_folder
from oncotune.platform.predictions import load_arrays
from oncotune.platform.previews import PREVIEWS, read_previews
from oncotune.platform.study import Study, alone
from oncotune.platform.trial import Trial
from oncotune.trainables.runner import VALIDATION
from oncotune.trainables.scoring.classes import worst_first

LONGER_SIDE = 384


@lru_cache(maxsize=8)
def split_of(study: Study) -> Record:
    if not {"samples", "held_out"} <= (split := study.document(SPLIT)).keys():
        raise damaged(study.folder / SPLIT)
    return split


def segments(study: Study) -> bool:
    return study.header["settings"]["task"] == "segment"


def is_tested(study: Study) -> bool:
    """Whether the winner is fixed and scored. Until then nothing of the test split is shown."""
    return bool(study.choice and study.test_of(study.choice))


def previews(study: Study, rows: Sequence[int], suffix: str = "jpg") -> dict[int, Image.Image]:
    """Images, or with `png` masks, in their own proportions."""
    names = {f"{row}.{suffix}": row for row in rows}
    found, samples = (
        read_previews(study.fetch(study.folder / PREVIEWS), names),
        split_of(study)["samples"],
    )
    resample = Image.Resampling.NEAREST if suffix == "png" else Image.Resampling.BICUBIC
    pictures = {}
    for name, square in found.items():
        sides = samples[names[name]]["width"], samples[names[name]]["height"]
        width, height = (max(round(LONGER_SIDE * side / max(sides)), 1) for side in sides)
        pictures[names[name]] = square.resize((width, height), resample)
    return pictures


@dataclass(frozen=True)
class Outcomes:
    study: Study
    split: str
    name: str
    model: Record
    rows: list[int]
    """Each case's row in the study's split."""
    arrays: dict[str, np.ndarray]

    def sample(self, case: int) -> Record:
        return split_of(self.study)["samples"][self.rows[case]]

    @cached_property
    def labels(self) -> np.ndarray:
        classes = self.study.header["data"]["classes"]
        return np.array(
            [classes.index(self.sample(case)["label"]) for case in range(len(self.rows))]
        )

    @cached_property
    def answers(self) -> np.ndarray:
        return self.arrays.get("predicted", self.arrays["probabilities"].argmax(1))

    @cached_property
    def marked(self) -> np.ndarray:
        return self.arrays["marked"].reshape(len(self.rows), -1).any(1)

    @cached_property
    def order(self) -> list[int]:
        """Worst first. A finding on a normal image is as bad as a lesion that is missed."""
        if not segments(self.study):
            return worst_first(self.arrays["probabilities"], self.labels).tolist()
        dice = self.arrays["dice"]
        return np.where(np.isnan(dice), ~self.marked, dice).argsort(kind="stable").tolist()

    @property
    def explained(self) -> dict[str, np.ndarray]:
        return optional_arrays(self.study.explained(self.model, self.split))


def optional_arrays(file: Path) -> dict[str, np.ndarray]:
    return load_arrays(file) if file.exists() else {}


def kept_trials(study: Study) -> list[Trial]:
    """Those whose predictions the study still holds, best first."""
    held = study.saved_steps()
    return [own for own in study.ranking() if own.best_step["step"] in held.get(own.id, ())]


def on_validation(study: Study, trial: Trial) -> Outcomes | None:
    """None if the trial has lost its place among the leaders, and its predictions with it."""
    file = study.fetch(step_folder(study.folder, member_of(trial)) / VALIDATION)
    if not (arrays := optional_arrays(file)):
        return None
    rows = split_of(study)["held_out"]
    return Outcomes(study, "validation", f"Trial {trial.id}", alone(trial), rows, arrays)


def on_test(study: Study) -> Outcomes:
    model, samples = study.model(), split_of(study)["samples"]
    rows = [row for row, sample in enumerate(samples) if sample["split"] == "test"]
    return Outcomes(
        study, "test", "Final model", model, rows, load_arrays(study.predictions(model))
    )
