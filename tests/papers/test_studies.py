"""The example studies, and what becomes of weights that cannot be had."""

import hashlib
import json
import runpy
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.svm import SVC
from torch import nn

import oncotune
from oncotune.data.phantoms import write_phantoms
from oncotune.trainables.networks import pretrained

pytestmark = pytest.mark.usefixtures("no_ray")

EXAMPLES = Path(__file__).parents[2] / "examples"
SHRUNK = {
    "bcsf": {"epochs": 1, "backbone": "mobilenetv2"},
    "lstm": {"epochs": 1, "views": 2, "backbone": "densenet121"},
    "bdhoa-cnn": {"generations": 2, "cnn_images": 12},
    "bilstm": {"epochs": 2, "frozen_epochs": 1},
    "fuzzy-cnn": {"epochs": 2, "generations": 2},
}


@pytest.fixture(scope="module")
def phantoms(tmp_path_factory):
    return write_phantoms(tmp_path_factory.mktemp("phantoms"), patients=15, side=64)


@pytest.mark.parametrize("name", SHRUNK)
def test_each_papers_study_file_runs(name, phantoms, tmp_path):
    changes = {"data": phantoms, "space": SHRUNK[name] | {"size": 64}, "trials": 2, "workers": 1}
    study = oncotune.search(EXAMPLES / f"{name}.yaml", tmp_path / "study", overrides=changes)
    assert all(trial.sound for trial in study.trials) and len(study.trials) == 2
    assert study.best()["system"] == name and 0 <= study.best()["test"]["auc"] <= 1


def test_the_own_model_example_runs(phantoms, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["own_model.py", str(phantoms)])
    monkeypatch.setattr(oncotune, "search", partial(oncotune.search, space={"epochs": 1}, trials=3))
    runpy.run_path(str(EXAMPLES / "own_model.py"))
    printed = capsys.readouterr().out
    assert all(name in printed for name in ("small-cnn", "resnet", "svm"))


def test_an_own_estimator_gets_its_parameters_and_is_stored(phantoms, tmp_path):
    space = {"max_iter": [2, 3], "features": "resnet18@32"}
    boosted = oncotune.own_system("boosted", HistGradientBoostingClassifier(), space)
    study = oncotune.search(phantoms, tmp_path / "study", system=boosted, trials=5)
    assert [trial.config["max_iter"] for trial in study.trials] == [2, 3]
    assert oncotune.best(study.folder)["test"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("svm", SVC(), {"gama": [1]}), "Did you mean 'gamma'"),
        (("net", nn.Linear(1, 1)), "builds a new"),
        (("svm", SVC), "such as SVC()"),
        (("lstm", SVC()), "no other system has"),
        (("net", "resnet19"), "Did you mean 'resnet18'"),
        (("net", lambda config, classes: None, {"layer": [nn.ReLU]}), "space.layer"),
    ],
)
def test_a_wrong_own_model_is_explained(arguments, named):
    with pytest.raises(oncotune.UserError) as caught:
        oncotune.own_system(*arguments)
    assert named in str(caught.value)


def test_a_backbone_that_cannot_be_had_is_left_out_and_said(
    only_cached, phantoms, tmp_path, command
):
    options = "--system", "bcsf", "--trials", 1, "--set", "space.epochs=1"
    code, printed, _ = command("search", phantoms, "--out", tmp_path / "study", *options)
    assert code == 0 and "bcsf is searched without nasnet_mobile" in printed
    study = oncotune.load_study(tmp_path / "study")
    assert study.header["spaces"]["bcsf"]["backbone"]["choices"] == ["mobilenetv2"]
    assert len(study.best()["notices"]) == 4


@pytest.mark.parametrize("named", ["vgg19", "[mobilenetv2, vgg19]", "{default: vgg19}"])
def test_a_named_one_stops_the_search(only_cached, phantoms, tmp_path, command, named):
    options = "--system", "bcsf", "--set", f"space.backbone={named}"
    code, _, errors = command("search", phantoms, "--out", tmp_path / "study", *options)
    assert code == 2 and "vgg19" in errors and "oncotune fetch" in errors
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("served", ["net.pth", "net.pth.zip"])
def test_weights_from_their_makers_are_checked_and_kept(served, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", tmp_path / "hub")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "net.pth").write_bytes(b"weights")
    with zipfile.ZipFile(tmp_path / "net.pth.zip", "w") as archive:
        archive.writestr("net.pth", b"weights")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{served}"
        right = hashlib.sha1(b"weights").hexdigest()[:8]
        for name, checksum in ("right", right), ("wrong", "0" * 8):
            monkeypatch.setitem(
                pretrained.ARCHIVES, name, pretrained.Archive(url, "sha1", checksum)
            )
        with pytest.raises(oncotune.UserError, match="Cannot download"):
            pretrained.weights_file("wrong")
        pretrained.weights_file("right")
        server.shutdown()
    assert pretrained.weights_file("right").read_bytes() == b"weights"


def test_the_systems_are_listed_with_their_spaces(command):
    listed = {system["name"]: system for system in json.loads(command("systems", "--json")[1])}
    assert listed.keys() >= {*SHRUNK, "transfer", "unet"}
    assert len(listed["bcsf"]["space"]["optimizer"]["choices"]) == 8
    assert "wavelet" in listed["bdhoa-cnn"]["space"]["model"]["also"]
    assert "learn_ratio" in command("systems", "bcsf")[1]
    assert command("systems", "bscf")[0] == 2
