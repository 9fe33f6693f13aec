"""Trains a backbone's tail on its cached prefix, or the whole of it on pixels."""

from copy import deepcopy

from torch import Tensor, nn
from torch.nn import functional

from oncotune.searchers.space import Config
from oncotune.trainables.learners.classes import ClassLearner
from oncotune.trainables.networks.backbone import pool, pristine
from oncotune.trainables.networks.taps import tapped

VIEWS = 4


class Classifier(nn.Module):
    def __init__(self, body: nn.Module, width: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.body, self.dropout, self.head = body, nn.Dropout(dropout), nn.Linear(width, classes)
        # A random head's first gradients would undo part of the pretraining.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, batch: Tensor) -> Tensor:
        features = pool(tapped(self.body(batch)))
        return self.head(self.dropout(functional.layer_norm(features, features.shape[1:])))


def fine_tuning(config: Config, classes: int, seed: int) -> ClassLearner:
    whole, backbone = config["regime"] == "full", pristine(config["backbone"], config["size"])
    body = deepcopy(backbone if whole else backbone.tail(config["tail_stages"]))
    network = Classifier(body, backbone.model.num_features, classes, config["dropout"])
    return ClassLearner(network, config, seed, views=0 if whole else VIEWS)
