"""Whole searches for masks, without Ray."""

import json

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

import oncotune
from oncotune.data.phantoms import write_phantoms
from oncotune.searchers.space import Choice, Space
from oncotune.trainables.system import Learner, System
from oncotune.trainables.systems import SYSTEMS

pytestmark = pytest.mark.usefixtures("no_ray")


class Bright(System, Learner):
    """Marks what is bright. It is its own learner."""

    task, steps = "segment", 1

    def space(self, task, hardware, seconds):
        return Space({"only": Choice([0])})

    def stages(self, config):
        return {"pixels": ()}

    def learner(self, config, task, seed):
        return self

    def resolution(self, space):
        return 32

    def step(self, inputs, labels):
        return 0.0

    def predict(self, inputs):
        return np.float32(inputs["pixels"][:, None, ..., 0] / 255)

    def save(self, folder):
        pass

    load = save


@pytest.fixture
def scans(tmp_path, monkeypatch):
    """275 x 800 noise. Two images in three have a bright lesion."""
    monkeypatch.setitem(SYSTEMS, "bright", Bright())
    rng = np.random.default_rng(0)
    for number in range(15):
        folder = tmp_path / "scans" / ("lesion" if number % 3 else "normal")
        folder.mkdir(parents=True, exist_ok=True)
        mask = np.zeros((275, 800), np.uint8)
        if number % 3:
            mask[8 * number :, 30 * number :][:120, :300] = 255
            Image.fromarray(mask).save(folder / f"patient{number}_mask.png")
        noise = rng.integers(0, 60, mask.shape, np.uint8)
        Image.fromarray(mask | noise).save(folder / f"patient{number}.png")
    return tmp_path / "scans"


def test_final_scores_are_at_each_images_own_size(scans, tmp_path, command):
    options = "--out", tmp_path / "study", "--system", "bright", "--trials", 1
    best = json.loads(command("search", scans, *options, "--json")[1])
    assert (best["task"], best["metric"], best["classes"]) == ("segment", "net_dice", ["lesion"])
    assert best["test"]["dice"] > 0.9 and best["test"]["false_findings"] == 0
    assert np.sum(best["confusion"]) == 3 * 275 * 800
    assert best["empty_mask"]["pixel_accuracy"] == pytest.approx(1 - 2 * 120 * 300 / 3 / 275 / 800)
    kept = load_file(f"{best['weights']}/validation.safetensors")
    assert kept["maps"].shape == (3, 1, 96, 96)
    assert np.nanmean(kept["dice"]) == best["validation"]["dice"]
    printed = command("best", tmp_path / "study")[1]
    assert "empty mask" in printed and "decision.gate" in printed


def test_a_study_cannot_go_on_with_other_masks(scans, tmp_path):
    oncotune.search(scans, tmp_path / "study", system="bright", trials=1)
    file = scans / "lesion" / "patient1_mask.png"
    Image.fromarray(np.roll(Image.open(file), 100, 1)).save(file)
    with pytest.raises(oncotune.UserError, match="started differently: data"):
        oncotune.search(scans, tmp_path / "study", system="bright", trials=2)


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("*_mask.png", "Segmenting needs masks"),
        ("patient1_mask.png", "no mask: lesion/patient1.png"),
    ],
)
def test_missing_masks_are_refused(scans, tmp_path, command, lost, cause):
    for file in scans.rglob(lost):
        file.unlink()
    code, _, errors = command("search", scans, "--out", tmp_path / "study", "--task", "segment")
    assert code == 2 and cause in errors and not (tmp_path / "study").exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"task": "classify", "system": "unet"}, "unet cannot classify"),
        ({"task": "segment", "metric": "auc"}, "net_dice, dice"),
        ({"task": "segmentation"}, "Did you mean 'segment'"),
        ({"task": "segment", "space": {"loss": "bce+dise"}}, "Did you mean 'dice'"),
    ],
)
def test_settings_must_suit_the_task(scans, tmp_path, settings, cause):
    with pytest.raises(oncotune.UserError, match=cause):
        oncotune.search(scans, tmp_path / "study", **settings)


def test_the_default_system_finds_phantoms(tmp_path):
    data = write_phantoms(tmp_path / "data", patients=30, side=64)
    space = {"regime": "full", "backbone": "resnet18", "size": 64, "epochs": 10, "batch_size": 4}
    best = oncotune.search(data, tmp_path / "study", task="segment", trials=1, space=space).best()
    assert best["system"] == "segmenter" and best["test"]["dice"] > 0.5
