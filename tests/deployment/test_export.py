"""A bundle for every system, which gives from raw files what the study's test gave."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file
from sklearn.svm import SVC
from torch import nn

import oncotune
from oncotune.deployment import exporting
from oncotune.deployment.runtimes import by_torch
from oncotune.trainables.systems import PAPER_NETWORKS, SYSTEMS

FROZEN = {"size": 64, "epochs": 1, "views": 1}
# The system, changes to it, and what its graph takes: images, other stages' results, or nothing.
CASES = [
    ("bcsf", {"size": 64, "epochs": 1, "backbone": "mobilenetv2"}, "image"),
    ("lstm", FROZEN | {"backbone": "resnet18"}, "input_0"),
    ("lstm", FROZEN | {"backbone": "resnet18", "head": "forest"}, None),
    ("bdhoa-cnn", {"size": 64, "generations": 2}, None),
    ("bdhoa-cnn", {"size": 64, "generations": 2, "model": "cnn"}, "input_0"),
    ("bilstm", {"size": 96, "epochs": 1, "frozen_epochs": 0, "backbone": "resnet18"}, "input_0"),
    ("fuzzy-cnn", {"size": 64, "epochs": 2, "generations": 2}, "input_0"),
    (
        "segmenter",
        FROZEN | {"regime": "frozen", "backbone": "dinov2_small", "decoder": "fpn"},
        "image",
    ),
    *((name, {"epochs": 1}, "image") for name in PAPER_NETWORKS),
]


def files_tested(phantoms):
    rows = csv.DictReader(phantoms.read_text().splitlines())
    return [phantoms.parent / row["image"] for row in rows if row["split"] == "test"]


def assert_it_repeats_the_test(study, bundle, phantoms):
    stored = load_file(study.predictions(study.model()))
    found = bundle.predict(files_tested(phantoms))
    if bundle.task == "segment":
        marked = [np.count_nonzero(own.mask) for own in found]
        np.testing.assert_allclose(marked, stored["marked"].sum(1), rtol=0.01, atol=3)
    else:
        probabilities = [list(own.probabilities.values()) for own in found]
        np.testing.assert_allclose(probabilities, stored["probabilities"], atol=1e-4)


@pytest.fixture
def no_weights(monkeypatch, tmp_path):
    """Gives a function that empties the weight cache and cuts the network."""

    def cut():
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", tmp_path / "empty")

    return cut


@pytest.mark.parametrize(("name", "space", "takes"), CASES, ids=str)
def test_each_systems_bundle(name, space, takes, exported, phantoms, no_weights, monkeypatch):
    if name in PAPER_NETWORKS:
        monkeypatch.setitem(SYSTEMS, name, replace(SYSTEMS[name], widths=(8,) * 3, sizes=(32,) * 3))
    study, bundle = exported(system=name, space=space)
    no_weights()
    assert_it_repeats_the_test(study, bundle, phantoms)
    assert list((bundle.about["graph"] or {"inputs": [None]})["inputs"]) == [takes]
    assert ("stores features" in bundle.card) == (name == "fuzzy-cnn" or takes is None)


def test_the_default_systems_bundles_by_graph_and_by_torch(
    classifier, segmenter, phantoms, no_weights
):
    no_weights()
    assert classifier[1].about["members"][0]["models"] == 4
    for study, bundle in classifier, segmenter:
        assert_it_repeats_the_test(study, bundle, phantoms)
        side = bundle.about["side"]
        pixels = exporting.probes(side, 1)
        np.testing.assert_allclose(
            by_torch(bundle.folder, bundle.about)(pixels), bundle.outputs(pixels), atol=1e-4
        )


def test_own_models_export(exported, phantoms, tmp_path):
    def tiny(config, classes):
        return nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.Flatten(), nn.Linear(64, classes))

    network = oncotune.own_system("tiny", tiny, {"size": 32, "epochs": 1})
    svm = oncotune.own_system("svm", SVC(), {"features": "resnet18@32"})
    assert_it_repeats_the_test(*exported(system=svm), phantoms)
    study, bundle = exported([network], system=network)
    assert_it_repeats_the_test(study, bundle, phantoms)
    with pytest.raises(oncotune.UserError, match="systems="):
        oncotune.export(study.folder, tmp_path / "bundle")


def test_the_cards_lines_serve_the_graph_without_oncotune(classifier, phantoms, tmp_path):
    bundle, file = classifier[1], files_tested(phantoms)[0]
    shutil.copy(file, tmp_path / "scan.png")
    (tmp_path / "model.onnx").symlink_to(bundle.folder / "model.onnx")
    lines = re.search(r"```python\n(.*?)```", bundle.card, re.S)[1]
    printed = subprocess.check_output([sys.executable, "-c", lines], cwd=tmp_path, text=True)
    served = [float(number) for number in printed.strip("[]\n").split()]
    assert served == pytest.approx(list(bundle.predict(file)[0].probabilities.values()), abs=5e-3)
    assert "For research use only" in bundle.card and "sensitivity of at least 0.9" in bundle.card


def test_the_default_bundle_predicts_without_torch_ray_or_any_cache(classifier, phantoms, tmp_path):
    script = (
        "import sys, oncotune\n"
        "oncotune.predict(*sys.argv[1:], out='classes.csv')\n"
        "assert not {'torch', 'ray', 'huggingface_hub'} & set(sys.modules)"
    )
    arguments = classifier[1].folder, files_tested(phantoms)[0]
    bare = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, env=bare, check=True)
    assert len((tmp_path / "classes.csv").read_text().splitlines()) == 2


def test_a_bundle_is_inert_and_names_no_image_patient_or_folder(classifier, phantoms):
    study, bundle = classifier
    files = [file for file in bundle.folder.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} == {".json", ".md", ".onnx", ".safetensors"}
    digest = json.loads((study.folder / "split.json").read_text())["samples"][0]["digest"]
    secrets = "0001.png", "p0003", digest, str(phantoms.parent), "site-packages"
    assert not [(f.name, s) for f in files for s in secrets if s.encode() in f.read_bytes()]


def test_a_moved_study_exports_a_trial_at_its_best_step(toy_data, no_ray, tmp_path, command):
    options = {"system": "toy", "metric": "accuracy", "trials": 1, "space": {"habit": "peak"}}
    moved = oncotune.search(toy_data, tmp_path / "study", **options).folder.rename(
        tmp_path / "moved"
    )
    hidden = toy_data.parent.rename(tmp_path / "hidden")
    assert command("export", moved, "--out", tmp_path / "bundle", "--trial", 0)[0] == 0
    bundle = oncotune.load_bundle(tmp_path / "bundle")
    assert bundle.about["members"][0]["step"] == 2 and "no test score" in bundle.card
    pixels = [oncotune.data.read_image(hidden / f"{number}.png") for number in range(10)]
    assert (
        np.mean(
            [
                own.label == ("dim", "light")[n % 2]
                for n, own in enumerate(bundle.predict(pixels)[:8])
            ]
        )
        == 7 / 8
    )
    assert command("export", moved, "--out", tmp_path / "bundle")[0] == 2
    oncotune.export(moved, tmp_path / "final")
    final = oncotune.load_bundle(tmp_path / "final").about
    assert final["members"][0]["step"] == 2 and final["test"]["accuracy"] == 0.9
    assert oncotune.status(moved)["trials"][0]["step"] == 2


def test_a_graph_that_differs_from_torch_is_not_exported(segmenter, tmp_path, monkeypatch):
    predict = exporting.Ensemble.predict
    monkeypatch.setattr(exporting.Ensemble, "predict", lambda *given: predict(*given) + 0.01)
    with pytest.raises(oncotune.SearchError, match="differs from torch"):
        oncotune.export(segmenter[0].folder, tmp_path / "bundle")
    assert not list(tmp_path.iterdir())


def test_a_damaged_or_newer_bundle_and_a_study_are_named(segmenter, tmp_path):
    study, bundle = segmenter
    copy = shutil.copytree(bundle.folder, tmp_path / "copy")
    (copy / "model.onnx").write_bytes(b"half")
    with pytest.raises(oncotune.UserError, match=r"model\.onnx is missing or damaged"):
        oncotune.load_bundle(copy)
    (copy / "bundle.json").write_text('{"format": 99}')
    with pytest.raises(oncotune.UserError, match="newer"):
        oncotune.load_bundle(copy)
    with pytest.raises(oncotune.UserError, match="It is a study"):
        oncotune.load_bundle(study.folder)
