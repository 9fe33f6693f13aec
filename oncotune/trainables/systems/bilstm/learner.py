"""Trains the hybrid head, adapts its dropout, and shows where it looks."""

from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.scalers import divided
from oncotune.trainables.learners.on_trunk import OnTrunk, TrunkLearner
from oncotune.trainables.networks.compute import seeded
from oncotune.trainables.networks.sequences import HybridHead
from oncotune.trainables.networks.trunk import pristine_trunk
from oncotune.trainables.parameters import NO_BACKBONE
from oncotune.trainables.stages import Inputs, chunked
from oncotune.trainables.systems.bilstm.stages import AUGMENTATION, views

L2 = 1e-4
STEM_WIDTHS = 3, 16, 32, 64, 128


class Stem(nn.Sequential):
    """Stands in for the backbone in the ablation without one, and learns from scratch."""

    width = STEM_WIDTHS[-1]

    def __init__(self) -> None:
        super().__init__()
        for before, after in pairwise(STEM_WIDTHS):
            convolution = nn.Conv2d(before, after, 3, stride=2, padding=1, bias=False)
            self.extend([convolution, nn.BatchNorm2d(after), nn.LeakyReLU(0.1)])

    def forward(self, images: Tensor, scaler: str = "") -> Tensor:
        return super().forward(images.expand(-1, 3, -1, -1))


def grad_cam(maps: Tensor, logits: Tensor) -> Tensor:
    """Selvaraju et al. (2017), for the predicted class, scaled so that each map peaks at 1."""
    (slopes,) = torch.autograd.grad(logits.amax(1).sum(), maps)
    evidence = (slopes.mean((2, 3), keepdim=True) * maps.detach()).sum(1).relu()
    return divided(evidence, evidence.amax((1, 2), keepdim=True))


class HybridLearner(TrunkLearner):
    def __init__(self, config: Config, classes: int, seed: int) -> None:
        scratch = config["backbone"] == NO_BACKBONE
        frozen_epochs = 0 if scratch else config["frozen_epochs"]
        with seeded(seed):
            stem = Stem()
        trunk = stem if scratch else pristine_trunk(config["backbone"], config["size"])
        reading = config.get("layers", 0), config.get("attention", False)
        with seeded(seed):
            self.head = HybridHead(
                config["head"], trunk.width, classes, config["dropout"], *reading
            )
        network = OnTrunk(deepcopy(trunk) if frozen_epochs < config["epochs"] else None, self.head)
        super().__init__(network, config, seed, views(config), frozen_epochs)

    def augment(self, images: Tensor) -> Tensor:
        return AUGMENTATION(images) if self.config["augment"] else images

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        penalty = L2 * self.head.dense.weight.square().sum() if self.head.reader else 0
        return super().loss(logits, targets) + penalty

    @property
    def variant(self) -> float:
        return self.head.dropout.rate

    def adapt(self, validation_loss: Callable[[], float]) -> None:
        if self.config["adaptive_dropout"]:
            self.head.dropout.adapt(validation_loss())

    def explain(self, inputs: Inputs) -> dict[str, np.ndarray]:
        self.network.eval()
        found: dict[str, list[Tensor]] = {"grad_cam": [], "attention": []}
        for rows in chunked(self.scoring_rows(inputs)):
            with torch.no_grad():
                maps = self.network.maps(self.to_input(rows))
            # cuDNN's LSTM has no gradient outside training.
            with torch.backends.cudnn.flags(enabled=False):
                logits, attention = self.head.look(maps.requires_grad_())
                found["grad_cam"].append(grad_cam(maps, logits))
            found["attention"] += [] if attention is None else [attention.detach()]
        return {name: torch.cat(parts).cpu().numpy() for name, parts in found.items() if parts}
