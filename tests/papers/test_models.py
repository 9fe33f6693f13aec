"""The papers' networks, losses and fitted steps."""

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

from oncotune.searchers import BalancedDeerHunting
from oncotune.trainables.learners.extreme import ExtremeLearner
from oncotune.trainables.networks import swarm_cnn
from oncotune.trainables.networks.compute import device
from oncotune.trainables.networks.sequences import AdaptiveDropout, HybridHead
from oncotune.trainables.networks.trunk import pristine_trunk
from oncotune.trainables.networks.vectors import Memberships
from oncotune.trainables.systems.bcsf.losses import LOSSES
from oncotune.trainables.systems.bdhoa_cnn.learner import fuse
from oncotune.trainables.systems.bdhoa_cnn.system import default_no_cancer
from oncotune.trainables.systems.bilstm.learner import grad_cam
from oncotune.trainables.systems.fuzzy_cnn.reduction import fit_reduction, neighbour_error

WIDTHS = {
    "mobilenet": 1024,
    "nasnet_mobile": 1056,
    "squeezenet": 512,
    "vgg19": 512,
    "densenet169": 1664,
    "densenet201": 1920,
}


@pytest.mark.parametrize("name", WIDTHS)
def test_each_backbone_loads_its_file_and_takes_the_papers_size(name, random_weights):
    stored = next(iter(random_weights(name).values()))
    trunk = pristine_trunk(name, 100)
    assert torch.equal(next(trunk.parameters()).cpu(), stored)
    maps = trunk(torch.rand(2, 3, 100, 100, device=device()), "standard")
    assert maps.shape[:2] == (2, WIDTHS[name]) and maps.shape[2] > 1


def test_the_losses_have_their_known_values():
    log_p, y = torch.tensor([[0.7, 0.2, 0.1]]).log(), torch.tensor([[1.0, 0, 0]])
    surprise = -np.log(0.7)
    assert {name: float(loss(log_p, y)) for name, loss in LOSSES.items()} == pytest.approx(
        {
            "cross_entropy": surprise,
            "kl": surprise,
            "poisson": (1 + surprise) / 3,
            "hinge": (0.3 + 1.2 + 1.1) / 3,
            "squared_hinge": (0.09 + 1.44 + 1.21) / 3,
            "categorical_hinge": 0.5,
        }
    )


@pytest.mark.parametrize("channels", [1, 3])
def test_a_population_in_one_pass_equals_each_hunters_own_network(channels):
    network = nn.Sequential(
        *(nn.Conv2d(channels, 4, 3, padding=1), nn.ReLU(), nn.MaxPool2d(4)),
        *(nn.Conv2d(4, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(4)),
        *(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(32, 3)),
    ).requires_grad_(False)
    weights = 2 * torch.rand(5, sum(swarm_cnn.layout(channels, 3))) - 1
    images = torch.rand(7, channels, 48, 48)
    for own, logits in zip(weights, swarm_cnn.logits_of(weights, images, 3).unbind(1), strict=True):
        nn.utils.vector_to_parameters(own.clone(), network.parameters())
        network[-1].weight /= 32**0.5
        torch.testing.assert_close(logits, network(images - 0.5), atol=1e-4, rtol=1e-4)


def test_the_swarm_trains_the_cnn_without_a_gradient(monkeypatch):
    monkeypatch.delattr(torch.Tensor, "backward")
    labels = torch.arange(16) % 2
    images = 0.3 * torch.rand(16, 1, 16, 16) + 0.6 * labels.view(-1, 1, 1, 1)
    targets = torch.eye(2)[labels]
    weights = swarm_cnn.train_by_swarm(BalancedDeerHunting, images, targets, 10, 20, seed=0)
    assert np.abs(weights).max() <= 1
    assert swarm_cnn.squared_errors(torch.tensor(weights[None]), images, targets) < 0.1


def test_fusion_says_cancer_if_either_branch_does_and_takes_that_ones_kind():
    normal, ductal, lobular = np.eye(3)
    by_cnn, by_texture = [normal, normal, ductal, ductal], [normal, lobular, normal, lobular]
    fused = fuse(np.array(by_cnn), np.array(by_texture), np.array([True, False, False]))
    assert fused.argmax(1).tolist() == [0, 2, 1, 1]


@pytest.mark.parametrize(
    ("classes", "clear"),
    [
        (("benign", "malignant", "normal"), "normal+benign"),
        (("Benign", "Normal"), "Normal"),
        (("a", "b"), "commonest"),
    ],
)
def test_which_classes_are_not_cancer_never_follows_the_alphabet(classes, clear):
    assert default_no_cancer(classes) == clear


def test_dropout_follows_the_validation_loss_within_its_bounds():
    dropout, rates = AdaptiveDropout(0.3), []
    for loss in [1, 2, 3, 4, 5, 6, *np.linspace(5, 1, 9)]:
        dropout.adapt(loss)
        rates.append(round(100 * dropout.rate))
    assert rates == [30, 35, 40, 45, 50, 50, 45, 40, 35, 30, 25, 20, 15, 10, 10]


def test_the_hybrid_head_mixes_its_outputs_and_its_attention_sums_to_one():
    head, maps = HybridHead("hybrid", 8, 3, 0.3, 2, True).eval(), torch.rand(2, 8, 7, 7)
    even, attention = head.look(maps)
    torch.testing.assert_close(attention.sum((1, 2)), torch.ones(2))
    ends = []
    for mix in (-50.0, 50.0):
        head.mix.data.fill_(mix)
        ends.append(head(maps))
    torch.testing.assert_close(even, sum(ends) / 2)
    torch.testing.assert_close(ends[1], head.cnn_output(head.cnn(maps).mean((2, 3))))


def test_grad_cam_of_a_linear_head_is_its_class_activation_map():
    head, maps = nn.Linear(6, 3), torch.randn(4, 6, 5, 5, requires_grad=True)
    logits = head(maps.mean((2, 3)))
    expected = torch.einsum("bc,bchw->bhw", head.weight[logits.argmax(1)], maps).relu()
    torch.testing.assert_close(grad_cam(maps, logits), expected / expected.amax((1, 2), True))


def test_memberships_are_gaussians_about_the_papers_constants():
    expected = np.exp(-((0.5 - np.array([0.3, 0.4, 0.5, 0.7])) ** 2) / (2 * 0.15**2))
    np.testing.assert_allclose(Memberships()(torch.zeros(1))[0].detach(), expected, 1e-5)


@pytest.mark.parametrize("kernel", [False, True])
def test_extreme_learners_agree_with_scikit_learns_ridge(kernel):
    rows, labels = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3
    learner = ExtremeLearner(kernel, c=5, classes=3, seed=0)
    learner.step({"plain": rows}, labels)
    peer = KernelRidge(0.2, kernel="rbf") if kernel else Ridge(0.2, fit_intercept=False)
    given = rows if kernel else learner.hidden(rows)
    expected = peer.fit(given, np.eye(3)[labels]).predict(given)
    np.testing.assert_allclose(learner.hidden(rows) @ learner.fitted["output"], expected, atol=1e-8)


def test_a_masks_error_agrees_with_scikit_learns_neighbours():
    rows, labels = np.random.default_rng(0).normal(size=(60, 6)), np.arange(60) % 2
    folds, mask = np.arange(60) // 20, np.array([1, 0, 1, 1, 0, 0], bool)
    guessed = cross_val_predict(
        KNeighborsClassifier(), rows[:, mask], labels, cv=PredefinedSplit(folds)
    )
    assert neighbour_error(rows, labels, folds)(mask) == pytest.approx((guessed != labels).mean())


def test_selection_keeps_the_component_that_tells_the_classes_apart():
    labels = np.arange(90) % 2
    rows = np.random.default_rng(0).normal(size=(90, 12))
    rows[:, :4] += 4 * labels[:, None]
    config = {"components": 15, "selection": "chicken", "generations": 15}
    kept = fit_reduction(rows, labels, np.arange(90), config, seed=0).transform(rows)
    assert kept.shape[1] < 8
    assert max(abs(np.corrcoef(column, labels)[0, 1]) for column in kept.T) > 0.9
