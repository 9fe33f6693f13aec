from contextlib import nullcontext

import pytest

import oncotune
from oncotune.data.phantoms import write_phantoms
from oncotune.platform import launch
from tests.toys import run_without_ray

CLASSES = {
    "features": "convnext_atto@48",
    "size": 32,
    "epochs": 2,
    "regime": "tail",
    "tail_stages": 1,
}
MASKS = {"size": 64, "epochs": 6, "backbone": "resnet18", "regime": "full", "batch_size": 4}


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phantoms")
    oncotune.check(write_phantoms(folder, patients=18, side=80), manifest=folder / "split.csv")
    return folder / "split.csv"


@pytest.fixture(scope="session")
def exported(phantoms, tmp_path_factory):
    """Gives a function that searches without Ray, and returns the study and its bundle."""

    def make(systems=(), **settings):
        folder = tmp_path_factory.mktemp("exported")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(launch, "private_ray", lambda **options: nullcontext())
            patch.setattr("oncotune.platform.tuning.run_trials", run_without_ray)
            study = oncotune.search(phantoms, folder / "study", **{"trials": 1} | settings)
        oncotune.export(study.folder, folder / "bundle", systems=systems)
        return study, oncotune.load_bundle(folder / "bundle")

    return make


@pytest.fixture(scope="session")
def classifier(exported):
    space = CLASSES | {"backbone": "convnext_atto"}
    return exported(trials=2, space=space, model={"positive": "malignant", "sensitivity": 0.9})


@pytest.fixture(scope="session")
def segmenter(exported):
    return exported(task="segment", space=MASKS)
