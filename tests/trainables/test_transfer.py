import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from oncotune.data.phantoms import CLASSES, draw_phantom
from oncotune.trainables.cache import StageCache
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.learners import gradient
from oncotune.trainables.networks.backbone import loaded, pristine
from oncotune.trainables.networks.compute import device
from oncotune.trainables.runner import Assignment, Problem, Runner
from oncotune.trainables.stages import Images
from oncotune.trainables.system import Task
from oncotune.trainables.systems import SYSTEMS
from tests.marks import only_on_a_cpu
from tests.toys import predictor

TRANSFER, TASK, LAPTOP = SYSTEMS["transfer"], Task(CLASSES, 800), Hardware(2, 0, 2)
SMALL = {"features": "convnext_atto@64", "backbone": "efficientnet_b0", "size": 64, "epochs": 2}


def phantoms(count, seed):
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    pixels = [np.asarray(draw_phantom(rng, CLASSES[label], 64)[0]) for label in labels]
    return Images(np.stack(pixels)[..., None], labels)


def config_of(regime, **changes):
    return TRANSFER.space(TASK, LAPTOP, 600).nearest({"regime": regime}) | SMALL | changes


@pytest.fixture
def problem(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    TRANSFER.warm_up(threads=1)
    return Problem(TRANSFER, TASK, phantoms(33, 0), phantoms(18, 1), StageCache(1e9))


def train(problem, config, folder, seed=0, done=0):
    runner = Runner(problem, Assignment(config, seed, folder, done))
    reports = [runner.step() for _ in range(done, runner.steps)]
    return [(report["loss"], report["metrics"]) for report in reports]


@pytest.mark.parametrize("regime", ["frozen", "tail", "full"])
def test_each_regime_learns_and_its_saved_model_scores_the_same(problem, tmp_path, regime):
    problem = replace(problem, train=phantoms(90, 0))
    config = config_of(regime, backbone="resnet18", epochs=4, blend=0 if regime != "frozen" else 1)
    runner = Runner(problem, Assignment(config, 0, tmp_path))
    reports = [runner.step() for _ in range(runner.steps)]
    step, best = max(enumerate(reports, 1), key=lambda pair: pair[1]["score"])
    assert best["score"] > 0.75
    probabilities = predictor(TRANSFER, config, TASK, tmp_path / str(step))(problem.validation)
    truth = probabilities[np.arange(18), problem.validation.labels]
    assert -np.log(truth).mean() == pytest.approx(best["metrics"]["log_loss"])


@pytest.mark.parametrize("regime", ["frozen", "tail", "full"])
@only_on_a_cpu
def test_a_trial_scores_the_same_alone_after_another_and_with_no_cache(problem, tmp_path, regime):
    loaded.cache_clear()
    alone = train(problem, config_of(regime), tmp_path / "alone")
    train(problem, config_of("full", learning_rate=0.01), tmp_path / "other", seed=1)
    train(problem, config_of("tail", augmentation="strong"), tmp_path / "other", seed=1)
    assert train(problem, config_of(regime), tmp_path / "after") == alone
    uncached = replace(problem, cache=StageCache(0))
    assert train(uncached, config_of(regime), tmp_path / "uncached") == alone


@pytest.mark.parametrize(
    "config",
    [config_of("tail"), config_of("full"), config_of("tail", optimizer="sgd", momentum=0.9)],
    ids=["tail", "full", "sgd"],
)
@only_on_a_cpu
def test_a_resumed_trial_goes_on_exactly(problem, tmp_path, config):
    whole = train(problem, config, tmp_path)
    assert train(problem, config, tmp_path, done=1) == whole[1:]


@pytest.mark.parametrize("images", [33, 5])
def test_awkward_counts_train_with_batch_normalisation(problem, tmp_path, images):
    # At 32 px the last maps are one pixel, where a batch of one would fail.
    config = config_of("full", backbone="resnet18", size=32, batch_size=32, blend=0)
    problem = replace(problem, train=phantoms(images, 0))
    runner = Runner(problem, Assignment(config, 0, tmp_path))
    before = runner.learners[0].network.body.model.bn1.running_mean.clone()
    assert np.isfinite(runner.step()["loss"])
    assert not torch.equal(runner.learners[0].network.body.model.bn1.running_mean, before)
    assert runner.learners[0].network.head.weight.any()


def test_a_wild_learning_rate_diverges(problem, tmp_path):
    config = config_of("full", optimizer="sgd", momentum=0.9, learning_rate=1e30, batch_size=4)
    assert Runner(problem, Assignment(config, 0, tmp_path)).step() == {"diverged": True}


@pytest.mark.parametrize("name", ["convnext_atto", "efficientnet_b0", "resnet18", "dinov2_small"])
@pytest.mark.parametrize("stages", [1, 2, 99])
def test_a_prefix_and_its_tail_make_the_whole_backbone(name, stages):
    backbone, images = pristine(name, 56), torch.rand(2, 1, 56, 56, device=device())
    halves = backbone.tail(stages)(backbone.prefix(images, stages))
    torch.testing.assert_close(halves, backbone(images))


def test_a_rare_class_is_still_predicted(problem, tmp_path):
    plenty = phantoms(120, 0)
    kept = (plenty.labels != 2) | (np.arange(120) < 9)
    problem = replace(problem, train=Images(plenty.pixels[kept], plenty.labels[kept]))
    train(problem, config_of("frozen", l2=10), tmp_path)
    probabilities = predictor(TRANSFER, config_of("frozen"), TASK, tmp_path / "1")(
        problem.validation
    )
    assert (probabilities.argmax(1)[problem.validation.labels == 2] == 2).mean() > 0.5


def test_the_space_grows_with_time_and_hardware():
    def choices(name, hardware, seconds):
        return set(TRANSFER.space(TASK, hardware, seconds).parameters[name].choices)

    assert choices("regime", LAPTOP, 20) == {"frozen"}
    assert choices("regime", LAPTOP, 600) == {"frozen", "tail", "full"}
    assert choices("features", LAPTOP, 30) == {"convnext_atto@160"}
    assert "convnext_atto@224" in choices("features", replace(LAPTOP, speed=2), 30)
    assert choices("backbone", LAPTOP, 600) < choices("backbone", Hardware(16, 1, 1), 600)


def test_cheap_trials_go_first():
    space = TRANSFER.space(TASK, LAPTOP, 600)
    opening = TRANSFER.opening(space)
    assert (opening[0]["regime"], opening[0]["features"].count("+")) == ("frozen", 0)
    assert opening.index(space.default) < [config["regime"] for config in opening].index("tail")


def test_fetch_gets_only_what_the_study_can_use(tmp_path, command):
    study = "data: later.csv\nspace: {regime: full, blend: 0, backbone: resnet18}"
    (tmp_path / "study.yaml").write_text(study)
    _, printed, _ = command("fetch", tmp_path / "study.yaml", "--json")
    assert json.loads(printed) == {"weights": ["timm/resnet18.a1_in1k"], "notices": []}


def test_a_gpu_gets_the_same_batches_in_fewer_transfers(monkeypatch):
    monkeypatch.setattr(gradient, "device", lambda: torch.device("cuda"))
    batches, transfers = np.array_split(np.arange(67), 8), []

    def examples(numbers):
        transfers.append(len(numbers))
        return torch.tensor(numbers), -torch.tensor(numbers)

    made = list(gradient.made_ahead(examples, batches, side=1024))
    assert [rows.tolist() for rows, _ in made] == [own.tolist() for own in batches]
    assert all((rows == -targets).all() for rows, targets in made) and transfers == [27, 24, 16]
