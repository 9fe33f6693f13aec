"""Needs a GPU. `python -m benchmarks.gpu` also sets every system beside its CPU result."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn

from oncotune.trainables.cache import StageCache
from oncotune.trainables.hardware import full_precision
from oncotune.trainables.learners.classes import ClassLearner
from oncotune.trainables.learners.optimizers import OPTIMIZERS
from oncotune.trainables.stages import Images, Inputs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_replayed_training_gives_the_weights_that_plain_training_does(optimizer):
    rng = np.random.default_rng(0)
    images = Images(rng.integers(0, 256, (67, 16, 16, 1), np.uint8), np.arange(67) % 3)
    inputs = Inputs(images, {"plain": ()}, StageCache())
    config = {"epochs": 3, "batch_size": 8, "size": 16, "augmentation": "light"}
    config |= {"optimizer": optimizer, "learning_rate": 0.01}
    layers = nn.Conv2d(1, 4, 3, bias=False), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(784, 3)
    with full_precision():
        replayed, plain = (ClassLearner(deepcopy(nn.Sequential(*layers)), config, 0) for _ in "ab")
    plain.replayer = None
    for _ in range(3):
        losses = [learner.step(inputs, images.labels) for learner in (replayed, plain)]
        assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert len(replayed.replayer.recordings) == 2  # Batches of 8 and of 9.
    states = replayed.network.state_dict(), plain.network.state_dict()
    torch.testing.assert_close(*states, atol=2e-3, rtol=1e-3)
