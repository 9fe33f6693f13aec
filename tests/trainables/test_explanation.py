import numpy as np
import pytest
from torch import nn

from oncotune.trainables.ensemble import Ensemble, Member
from oncotune.trainables.explanation import explain
from oncotune.trainables.stages import Images
from oncotune.trainables.systems.own.system import OwnNetwork
from tests.papers import test_contract as contract

TUNED = {"features": "convnext_atto@64", "backbone": "convnext_atto", "size": 64, "epochs": 2}


def explained(name, changes, folder, images=contract.patterns, classes=3):
    problem, config = contract.prepared(name, changes, images, classes)
    contract.train(problem, config, folder)
    last = max(folder.iterdir(), key=lambda step: int(step.name))
    ensemble = Ensemble([Member(problem.system, config, [last], False)], problem.task)
    return explain(ensemble, problem.validation.pixels[:8], problem.validation.labels[:8])


def spots(count, seed, classes):
    """Every other image has a bright spot, at the left or at the right in turn."""
    pixels = np.random.default_rng(seed).integers(40, 70, (count, 64, 64, 1), np.uint8)
    pixels[1::4, 24:40, 6:22] += 150
    pixels[3::4, 24:40, 42:58] += 150
    return Images(pixels, np.arange(count) % 2)


@pytest.mark.parametrize(
    "changes", [{"regime": "frozen", "features": "convnext_atto@64"}, TUNED | {"regime": "tail"}]
)
def test_grad_cam_lands_on_the_evidence(changes, tmp_path, monkeypatch):
    monkeypatch.setitem(contract.SMALL, "transfer", {})
    halves = explained("transfer", changes, tmp_path, spots, 2)["grad_cam"].reshape(8, 16, 2, 8)
    assert list(halves.mean((1, 3)).argmax(1)[1::2]) == [0, 1, 0, 1]


def test_grad_cam_passes_over_a_users_convolution_that_comes_after_pooling(tmp_path, monkeypatch):
    def build(config, classes):
        layers = nn.Conv2d(3, 8, 3), nn.ReLU(inplace=True), nn.AdaptiveMaxPool2d(1)
        return nn.Sequential(*layers, nn.Conv2d(8, 2, 1), nn.Flatten())

    monkeypatch.setitem(contract.SYSTEMS, "mine", OwnNetwork("mine", build, {}))
    monkeypatch.setitem(contract.SMALL, "mine", {"size": 64, "epochs": 2})
    assert explained("mine", {}, tmp_path, spots, 2)["grad_cam"].any()


@pytest.mark.parametrize(
    ("name", "titles", "has_maps"),
    [
        ("lstm", ["Enhance", "Crop to region", "Augmented, as in training"], True),
        ("bdhoa-cnn", ["Scale", "Denoise"], False),
        ("fuzzy-cnn", ["Bilateral filter", "Brightest region"], False),
    ],
)
def test_each_stage_that_gives_images_is_shown(name, titles, has_maps, tmp_path):
    found = explained(name, {}, tmp_path)
    assert (found.pop("grad_cam", None) is not None) == has_maps
    assert list(found) == [f"stage {number} {title}" for number, title in enumerate(titles)]
    assert len({own.tobytes() for own in found.values()}) == len(titles)
