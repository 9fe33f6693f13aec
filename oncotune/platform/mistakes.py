"""Keeps a classifier's worst cases explained, so that the dashboard needs no torch to show them."""

import warnings

import numpy as np
from safetensors.numpy import load_file

from oncotune.data.dataset import Dataset
from oncotune.data.sample import Split
from oncotune.platform.journal import Record
from oncotune.platform.members import step_folder
from oncotune.platform.predictions import Predictions
from oncotune.platform.problems import images_of
from oncotune.platform.settings import Settings
from oncotune.platform.stored_model import stored_ensemble
from oncotune.platform.study import EXPLAINED, Study, alone
from oncotune.trainables.runner import VALIDATION, save_arrays
from oncotune.trainables.scoring.classes import worst_first
from oncotune.trainables.stages import Images


def explains(settings: Settings) -> bool:
    return settings.task == "classify" and settings.keep_cases


def explain_mistakes(study: Study, settings: Settings, dataset: Dataset, held_out: Images) -> None:
    """The final model's on the test split, and each system's best trial's on validation."""

    def keep(model: Record, split: Split, images: Images, outcome: dict[str, np.ndarray]) -> None:
        file, systems = study.explained(model, split), list(settings.system.values())
        if file.exists() or not settings.system[model["members"][0]["system"]].heavy_module:
            return
        from oncotune.trainables.explanation import explain

        chances = outcome["probabilities"]
        worst = worst_first(chances, images.labels)[:EXPLAINED]
        answers = outcome.get("predicted", chances.argmax(1))[worst]
        ensemble = stored_ensemble(study, model, systems)
        try:
            found = explain(ensemble, images.pixels[worst], answers)
        except Exception as error:  # A user's network may have no gradient. Its scores still stand.
            warnings.warn(f"The worst cases have no Grad-CAM: {error}", stacklevel=1)
            found = {}
        save_arrays(found | {"cases": worst}, file)

    if not explains(settings):
        return
    for model in map(alone, study.champions()):
        if study.fetch(
            file := step_folder(study.folder, model["members"][0]) / VALIDATION
        ).exists():
            keep(model, Split.VALIDATION, held_out, load_file(file))
    if study.test_of(model := study.model()):
        tested = Predictions.load(study.predictions(model)).arrays
        keep(model, Split.TEST, images_of(dataset, Split.TEST), tested)
