"""Trains a backbone's tail on its cached prefix, or the whole of it on pixels."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.augmentation import augmentation
from oncotune.trainables.imaging.batches import to_images
from oncotune.trainables.networks.backbone import pool, pristine
from oncotune.trainables.networks.compute import device
from oncotune.trainables.stages import Inputs
from oncotune.trainables.systems.transfer.frozen_head import class_weights
from oncotune.trainables.training import GradientLearner, Objective, scoring_batches

VIEWS = 4


class Classifier(nn.Module):
    def __init__(self, body: nn.Module, width: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.body, self.dropout, self.head = body, nn.Dropout(dropout), nn.Linear(width, classes)
        # A random head's first gradients would undo part of the pretraining.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, batch: Tensor) -> Tensor:
        features = pool(self.body(batch))
        return self.head(self.dropout(functional.layer_norm(features, features.shape[1:])))


class FineTuning(GradientLearner):
    def __init__(self, config: Config, classes: int, seed: int) -> None:
        self.whole = config["regime"] == "full"
        backbone = pristine(config["backbone"], config["size"])
        body = deepcopy(backbone if self.whole else backbone.tail(config["tail_stages"]))
        network = Classifier(body, backbone.model.num_features, classes, config["dropout"])
        super().__init__(network, config, seed)

    def objective(self, inputs: Inputs, labels: np.ndarray) -> Objective:
        rows = inputs["plain" if self.whole else f"view {self.epoch % VIEWS}"]
        augment = augmentation(self.config["augmentation"] if self.whole else "none")
        balance = class_weights(labels).to(device())

        def loss_of(batch: np.ndarray) -> Tensor:
            logits = self._logits(augment(self._tensor(rows[batch])))
            targets = torch.tensor(labels[batch], device=device())
            return functional.cross_entropy(logits, targets, balance, reduction="sum") / len(batch)

        return loss_of

    def _tensor(self, rows: np.ndarray) -> Tensor:
        if self.whole:
            return to_images(rows, self.config["size"])
        layout = torch.channels_last if rows.ndim == 4 else torch.contiguous_format
        return torch.from_numpy(rows).to(device(), torch.float32, memory_format=layout)

    def _logits(self, batch: Tensor) -> Tensor:
        with self.precision():
            return self.network(batch).float()

    @torch.inference_mode()
    def predict(self, inputs: Inputs) -> np.ndarray:
        self.network.eval()
        batches = map(self._tensor, scoring_batches(inputs["plain"]))
        return torch.cat(list(map(self._logits, batches))).cpu().double().softmax(1).numpy()
