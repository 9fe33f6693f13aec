"""One contract for the five papers' systems, with each ablation and baseline."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from oncotune.platform.overrides import change_space
from oncotune.trainables.cache import StageCache, stages_folder
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.parameters import OPTIMIZERS
from oncotune.trainables.runner import VALIDATION, Assignment, Problem, Runner
from oncotune.trainables.stages import Images
from oncotune.trainables.system import Task
from oncotune.trainables.systems import SYSTEMS
from tests.marks import only_on_a_cpu
from tests.toys import predictor

SMALL = {
    "bcsf": {"size": 64, "epochs": 3, "batch_size": 8},
    "lstm": {"size": 64, "epochs": 3, "views": 2, "batch_size": 4, "backbone": "resnet18"},
    "bdhoa-cnn": {"size": 64, "cnn_size": 16, "cnn_images": 18, "generations": 15, "hunters": 10},
    "bilstm": {"size": 64, "epochs": 3, "frozen_epochs": 2, "batch_size": 6},
    "fuzzy-cnn": {"size": 64, "epochs": 6, "generations": 4, "components": 8, "batch_size": 4},
}
VARIANTS = [
    *((name, {}) for name in SMALL),
    ("bcsf", {"learn_ratio": 0, "loss": "poisson", "scaler": "minmax"}),
    ("bcsf", {"augment": False, "balance": False, "loss": "categorical_hinge"}),
    ("lstm", {"head": "svm", "preprocessing": "enhanced"}),
    ("lstm", {"head": "forest", "units": 0, "preprocessing": "none", "epochs": 1}),
    ("bdhoa-cnn", {"model": "cnn", "trainer": "backpropagation", "denoise": False}),
    ("bdhoa-cnn", {"model": "texture"}),
    ("bdhoa-cnn", {"model": "wavelet"}),
    ("bilstm", {"layers": 1, "attention": False, "epochs": 2, "preprocessing": False}),
    ("bilstm", {"optimizer": "sgd", "learning_rate": 0.002, "augment": False}),
    ("bilstm", {"backbone": "none", "head": "cnn", "epochs": 6}),
    (
        "bilstm",
        {"backbone": "resnet18", "head": "plain", "frozen_epochs": 3, "learning_rate": 0.01},
    ),
    ("bilstm", {"frozen_epochs": 0, "augment": False}),
    ("fuzzy-cnn", {"classifier": "cnn", "clustering": "plain", "selection": "cso", "layers": 3}),
    ("fuzzy-cnn", {"classifier": "gru", "selection": "none", "learning_rate": 0.01}),
    ("fuzzy-cnn", {"classifier": "elm"}),
    ("fuzzy-cnn", {"classifier": "kelm"}),
]


def patterns(count, seed, classes=3):
    """Noise over one wide patch, a fine grid of dots, or a small patch."""
    pixels = np.random.default_rng(seed).integers(40, 70, (count, 64, 64, 1), np.uint8)
    labels = np.arange(count) % classes
    pixels[labels == 0, 8:56, 8:56] += 150
    pixels[labels == 1] += np.uint8(150) * np.outer(*[np.arange(64) % 12 < 5] * 2)[..., None]
    pixels[labels == 2, 24:40, 24:40] += 150
    return Images(pixels, labels)


def prepared(name, changes, images=patterns, classes=3):
    system, task = SYSTEMS[name], Task(("normal", "one", "other")[:classes], 30)
    system.warm_up(threads=1)
    space = system.space(task, Hardware(2, 0, 2), 600)
    config = change_space(space, SMALL[name] | changes, system.types(task)).default
    seen = images(18, 0, classes), images(12, 1, classes)
    return Problem(system, task, *seen, StageCache(1e9)), config


def train(problem, config, folder, done=0):
    runner = Runner(problem, Assignment(config, 0, folder, done))
    reports = []
    for _ in range(done, runner.steps):
        runner.worth_saving = -1
        reports.append(runner.step())
    return [(report["loss"], report["metrics"]) for report in reports]


@pytest.mark.parametrize(("name", "changes"), VARIANTS, ids=str)
def test_it_learns_and_its_saved_model_predicts_the_same(name, changes, tmp_path):
    problem, config = prepared(name, changes)
    reports = train(problem, config, tmp_path)
    assert reports[-1][1]["auc"] > 0.8
    saved = tmp_path / str(len(reports))
    loaded = predictor(problem.system, config, problem.task, saved)(problem.validation)
    np.testing.assert_allclose(loaded, load_file(saved / VALIDATION)["probabilities"], atol=1e-5)
    np.testing.assert_allclose(loaded.sum(1), 1)


@only_on_a_cpu
@pytest.mark.parametrize("name", SMALL)
def test_it_repeats_and_resumes_exactly_with_or_without_the_cache(name, tmp_path):
    problem, config = prepared(name, {})
    whole = train(problem, config, tmp_path)
    done = min(len(whole) - 1, 2)
    assert train(replace(problem, cache=StageCache(0)), config, tmp_path, done) == whole[done:]


def colours(count, seed, classes):
    """Two classes that differ in hue alone."""
    pixels = patterns(count, seed, 1).pixels
    labels = np.arange(count) % classes
    tinted = np.concatenate([pixels, pixels // 2, pixels // 2], 3)
    return Images(np.where(labels[:, None, None, None], tinted, tinted[..., ::-1]), labels)


@pytest.mark.parametrize("name", SMALL)
def test_it_tells_two_classes_apart_by_colour(name, tmp_path):
    changes = {"model": "cnn"} if name == "bdhoa-cnn" else {}
    assert train(*prepared(name, changes, colours, 2), tmp_path)[-1][1]["auc"] > 0.9


@pytest.mark.parametrize("name", SMALL)
def test_a_dataset_of_blank_images_gets_a_score(name, tmp_path):
    def blanks(count, seed, classes):
        return Images(np.zeros((count, 64, 64, 1), np.uint8), np.arange(count) % classes)

    assert train(*prepared(name, {}, blanks, 2), tmp_path)[-1][1]["auc"] == pytest.approx(
        0.5, abs=0.2
    )


@pytest.mark.parametrize(
    ("name", "first", "late"),
    [
        ("bcsf", {"learn_ratio": 0}, {"dropout": 0.1, "optimizer": "adamax"}),
        ("lstm", {}, {"head": "svm", "units": 64}),
        ("bdhoa-cnn", {}, {"c": 10, "components": 5}),
        ("bilstm", {"epochs": 2}, {"layers": 1}),
        ("fuzzy-cnn", {}, {"filters": 32}),
    ],
)
def test_a_late_change_computes_no_stage_again(name, first, late, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    train(*prepared(name, first), tmp_path / "first")
    cached = set(stages_folder().iterdir())
    train(*prepared(name, first | late), tmp_path / "second")
    assert cached and set(stages_folder().iterdir()) == cached


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_learns_and_resumes(optimizer, tmp_path):
    problem, config = prepared("bcsf", {"learn_ratio": 0, "optimizer": optimizer})
    whole = train(problem, config, tmp_path)
    assert whole[-1][0] < whole[0][0]
    assert train(problem, config, tmp_path, 1)[-1][0] == pytest.approx(whole[-1][0])


def test_the_learn_ratio_is_the_last_share_of_layers(tmp_path):
    problem, config = prepared("bcsf", {"learn_ratio": 0.25})
    runner = Runner(problem, Assignment(config, 0, tmp_path))
    encoder = runner.learners[0].network.encoder
    before = {key: value.clone() for key, value in encoder.state_dict().items()}
    runner.step()
    changed = [not torch.equal(before[key], value) for key, value in encoder.state_dict().items()]
    assert changed == sorted(changed) and np.mean(changed) == pytest.approx(0.25, abs=0.02)


def test_balancing_repeats_rare_classes_and_drops_no_image():
    problem, config = prepared("bcsf", {})
    labels = np.repeat([0, 1, 2], [10, 3, 1])
    order = problem.system.learner(config, problem.task, 0).order(labels, np.random.default_rng(0))
    assert np.bincount(labels[order]).tolist() == [10, 10, 10] and len(set(order)) == 14


def test_the_backbone_thaws_on_time_and_each_saved_step_shows_where_it_looked(tmp_path):
    train(*prepared("bilstm", {}), tmp_path)
    stems = [load_file(tmp_path / f"{step}/network.safetensors") for step in (1, 2, 3)]
    first, second, third = (stem["encoder.model.conv_stem.weight"] for stem in stems)
    assert np.array_equal(first, second) and not np.array_equal(second, third)
    assert stems[1]["head.dropout._extra_state"][0] != 0.3
    kept = load_file(tmp_path / "3" / VALIDATION)
    assert kept["grad_cam"].shape == (12, 2, 2) and kept["grad_cam"].max() == 1
    assert kept["attention"].shape == (12, 1, 1)
