"""Trains a dense head and the last share of a backbone's layers, on evened classes."""

from copy import deepcopy
from dataclasses import fields

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.augmentation import Distortion
from oncotune.trainables.imaging.views import View
from oncotune.trainables.knobs import chosen
from oncotune.trainables.learners.on_trunk import Maps, OnTrunk, TrunkLearner, trunk_chains
from oncotune.trainables.networks.compute import seeded
from oncotune.trainables.networks.trunk import pristine_trunk
from oncotune.trainables.stages import Chain
from oncotune.trainables.systems.bcsf.losses import LOSSES

DENSE_UNITS = 1024


def distortion(config: Config) -> Distortion:
    return Distortion(**chosen(config, *(field.name for field in fields(Distortion))))


def views(config: Config) -> int:
    return config["epochs"] if config["augment"] else 1


def chains(config: Config) -> dict[str, Chain]:
    copies = [
        View(distortion(config), number, config["size"]) for number in range(1, views(config))
    ]
    maps = Maps(config["backbone"], config["size"], config["scaler"], pooled=True)
    return trunk_chains((), copies, maps)


def freeze_first_layers(network: nn.Module, learn_ratio: float) -> list[nn.Module]:
    """A layer is a module that has weights of its own. Gives those that it froze."""
    layers = [module for module in network.modules() if list(module.parameters(recurse=False))]
    frozen = layers[: round(len(layers) * (1 - learn_ratio))]
    for layer in frozen:
        for weight in layer.parameters(recurse=False):
            weight.requires_grad_(False)
    return frozen


class BalancedLearner(TrunkLearner):
    def __init__(self, config: Config, classes: int, seed: int) -> None:
        trunk, tuned = pristine_trunk(config["backbone"], config["size"]), config["learn_ratio"] > 0
        with seeded(seed):
            dense = nn.Linear(trunk.width, DENSE_UNITS), nn.ReLU(), nn.Dropout(config["dropout"])
            output = nn.Linear(DENSE_UNITS, classes)
        head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), *dense, output)
        network = OnTrunk(deepcopy(trunk) if tuned else None, head, config["scaler"])
        super().__init__(network, config, seed, views(config), 0 if tuned else config["epochs"])
        encoder = network.encoder
        self.frozen = freeze_first_layers(encoder, config["learn_ratio"]) if encoder else []

    def order(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Repeats each class's images until it has as many as the largest."""
        if not self.config["balance"]:
            return super().order(labels, rng)
        counts = np.bincount(labels)
        members = (rng.permutation(np.flatnonzero(labels == own)) for own in range(len(counts)))
        return rng.permutation(np.concatenate([np.resize(own, counts.max()) for own in members]))

    def augment(self, images: Tensor) -> Tensor:
        return distortion(self.config)(images) if self.config["augment"] else images

    def logits(self, batch: Tensor) -> Tensor:
        for layer in self.frozen:
            layer.training = False  # Keeps its batch statistics, and leaves its children alone.
        return super().logits(batch)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        one_hot = functional.one_hot(targets, logits.shape[1]).float()
        return LOSSES[self.config["loss"]](logits.log_softmax(1), one_hot).mean()
