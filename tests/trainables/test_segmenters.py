"""One contract for every segmenter, and what is particular to each."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from oncotune.data.phantoms import CLASSES, draw_phantom
from oncotune.trainables.cache import StageCache
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.imaging.views import PairedView
from oncotune.trainables.networks import unets
from oncotune.trainables.networks.backbone import pristine
from oncotune.trainables.networks.compute import device
from oncotune.trainables.networks.pyramid import Pyramid, first_levels, to_rows
from oncotune.trainables.networks.swin_unet import SwinUNet
from oncotune.trainables.runner import Assignment, Problem, Runner
from oncotune.trainables.scoring.decision import Decision
from oncotune.trainables.stages import Images, Inputs
from oncotune.trainables.system import Task
from oncotune.trainables.systems import SYSTEMS
from oncotune.trainables.systems.segmenters.losses import mask_loss
from oncotune.trainables.systems.segmenters.paper import PAPER_NETWORKS
from oncotune.trainables.systems.segmenters.space import LOSSES
from tests.marks import only_on_a_cpu
from tests.toys import predictor

TASK = Task(("lesion",), 800, "net_dice", "segment")
PRETRAINED = {"backbone": "resnet18", "size": 64, "views": 2}
VARIANTS = {
    "frozen": {"regime": "frozen", "decoder": "fpn"},
    "tail": {"regime": "tail", "decoder": "segformer"},
    "full": {"regime": "full", "decoder": "unet"},
}
EVERY = [*PAPER_NETWORKS, *VARIANTS]


def phantoms(count, seed):
    rng = np.random.default_rng(seed)
    pairs = [draw_phantom(rng, CLASSES[number % 3], 64) for number in range(count)]
    scans, masks = (np.stack(part) for part in zip(*pairs, strict=True))
    return Images(scans[..., None], masks // 255)


def prepared(name, task=TASK, **changes):
    """A small system, its configuration and a few phantoms."""
    if name in PAPER_NETWORKS:
        system = replace(SYSTEMS[name], sizes=(32, 32, 32))
    else:
        system, changes = SYSTEMS["segmenter"], PRETRAINED | VARIANTS[name] | changes
    system.warm_up(threads=1)
    config = system.space(task, Hardware(2, 0, 2), 600).nearest(changes) | changes
    return Problem(system, task, phantoms(12, 0), phantoms(6, 1), StageCache(1e9)), config


@pytest.mark.parametrize("name", EVERY)
def test_it_learns_phantoms_and_its_saved_model_predicts_the_same(name, tmp_path):
    problem, config = prepared(name, epochs=16, batch_size=4, augmentation="none")
    problem = replace(problem, validation=problem.train)
    runner = Runner(problem, Assignment(config | {"learning_rate": 6e-3}, 0, tmp_path, 0, 2))
    inputs = Inputs(problem.train, runner.chains, problem.cache)
    for _ in range(15):
        runner.learners[0].step(inputs, problem.train.labels)
    runner.worth_saving = -1
    assert runner.step()["metrics"]["dice"] > 0.6
    loaded = predictor(problem.system, config, TASK, tmp_path / "1")(problem.train)
    np.testing.assert_allclose(loaded, runner.learners[0].predict(inputs), atol=1e-6)


@pytest.mark.parametrize("name", EVERY)
def test_every_weight_gets_a_gradient_and_masks_take_any_shape(name):
    problem, config = prepared(name, replace(TASK, classes=("1", "2")))
    learner = problem.system.learner(config, problem.task, 0)
    inputs = Inputs(problem.train, problem.system.stages(config), problem.cache)
    learner.batch_loss(*learner.examples(inputs, problem.train.labels)(np.arange(4))).backward()
    idle = [n for n, p in learner.network.named_parameters() if p.grad is None or not p.grad.any()]
    assert [name for name in idle if not name.endswith("bias")] == []
    maps = learner.predict(inputs)
    assert maps.shape == (12, 2, learner.size, learner.size) and 0 <= maps.min() <= maps.max() <= 1
    assert Decision().apply(maps[0], (275, 800))[0].shape == (275, 800)


@pytest.mark.parametrize("name", ["vnet", *VARIANTS])
@only_on_a_cpu
def test_a_trial_repeats_and_resumes_exactly_with_or_without_the_cache(name, tmp_path):
    problem, config = prepared(name, epochs=2)
    runner = Runner(problem, Assignment(config, 0, tmp_path))
    _, whole = runner.step(), runner.step()
    again = Runner(replace(problem, cache=StageCache(0)), Assignment(config, 0, tmp_path, 1)).step()
    assert (again["loss"], again["metrics"]) == (whole["loss"], whole["metrics"])


@pytest.mark.parametrize("preset", ["light", "strong"])
def test_masks_move_with_their_images(preset):
    masks = np.zeros((8, 64, 64), np.uint8)
    masks[:, 12:30, 8:26] = 2
    view = PairedView(preset, 1, 64)
    pixels, moved = view.with_masks(masks[..., None] * 120, masks)
    assert np.array_equal(view(masks[..., None] * 120), pixels)
    assert set(np.unique(moved)) == {0, 2} and (moved != masks).mean() > 0.03
    assert ((pixels[..., 0] > 100) != (moved > 0)).mean() < 0.01


@pytest.mark.parametrize("name", ["convnext_atto", "efficientnet_b0", "dinov2_small"])
def test_cached_levels_and_their_tail_make_the_whole_encoder(name):
    whole, tail = Pyramid(name, 64, frozen=0), Pyramid(name, 64, frozen=2)
    images = torch.rand(2, 1, whole.size, whole.size, device=device())
    rows = to_rows(first_levels(pristine(name, whole.size), images, 2))
    torch.testing.assert_close(tail(rows), whole(images))


@pytest.mark.parametrize("name", LOSSES)
def test_each_loss_falls_as_the_mask_comes_right(name):
    targets = torch.tensor(phantoms(3, 0).labels[:, None]).float()
    right, unsure, wrong = (mask_loss(name, k * (2 * targets - 1), targets) for k in (12, 0, -12))
    assert right < 0.01 < unsure < wrong


def test_the_papers_scale_has_the_papers_sizes():
    with torch.device("meta"):
        networks = {name: system.shape("paper") for name, system in PAPER_NETWORKS.items()}
        unet = unets.UNet(networks["unet"][0], 1, 256)
    assert [
        level.shape[1] for level in unet.descent(torch.empty(1, 3, 256, 256, device="meta"))
    ] == [64, 128, 256, 512, 1024]
    assert networks == dict.fromkeys(PAPER_NETWORKS, (64, 256)) | {"vnet": (16, 256)}


def test_the_nested_unet_is_supervised_at_every_depth():
    network = unets.NestedUNet(4, 1, 32)
    shallowest, *deeper = network(torch.rand(2, 3, 32, 32))
    shallowest.sum().backward()
    reached = [next(block.parameters()).grad is not None for block in network.descent]
    assert len(deeper) == 2 and reached == [True, True, False, False]


def test_an_attention_gate_follows_its_formula():
    gate, x, coarse = unets.AttentionGate(4, 8), torch.rand(1, 4, 8, 8), torch.rand(1, 8, 4, 4)
    g = coarse.repeat_interleave(2, 2).repeat_interleave(2, 3)
    expected = x * torch.sigmoid(gate.psi(torch.relu(gate.skip(x) + gate.guide(g))))
    torch.testing.assert_close(gate(x, coarse), expected)


def test_swin_blocks_alternate_plain_and_shifted_windows():
    first = SwinUNet(8, 1, 32).first
    assert [(block.window_size[0], block.shift_size[0]) for block in first] == [(4, 0), (4, 2)]
