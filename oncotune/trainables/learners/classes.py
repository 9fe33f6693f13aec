"""Trains a network that gives a logit for each class."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.augmentation import augmentation
from oncotune.trainables.imaging.batches import are_pixels, to_images, to_tensor
from oncotune.trainables.learners.gradient import Examples, GradientLearner, scoring_batches
from oncotune.trainables.networks.compute import device
from oncotune.trainables.stages import Inputs


def class_weights(labels: np.ndarray) -> Tensor:
    """Make every class count the same in a loss, however rare it is."""
    counts = torch.bincount(torch.tensor(labels))
    return len(labels) / (len(counts) * counts)


class ClassLearner(GradientLearner):
    """Reads the input `plain`. With `views`, epochs take `view 0`, `view 1`, ... in turn.

    uint8 rows are images, which are resized and augmented here. Others are features.
    """

    def __init__(self, network: nn.Module, config: Config, seed: int, views: int = 0) -> None:
        super().__init__(network, config, seed)
        self.views = views
        self.balance: Tensor | None = None

    def training_rows(self, inputs: Inputs) -> np.ndarray:
        return inputs[f"view {self.epoch % self.views}" if self.views else "plain"]

    def scoring_rows(self, inputs: Inputs) -> np.ndarray:
        return inputs["plain"]

    def augment(self, images: Tensor) -> Tensor:
        return augmentation(self.config["augmentation"])(images)

    def to_input(self, rows: np.ndarray) -> Tensor:
        if not are_pixels(rows):
            return to_tensor(rows)
        images = to_images(rows, self.config["size"])
        return self.augment(images) if self.network.training else images

    def logits(self, batch: Tensor) -> Tensor:
        with self.precision():
            return self.network(batch).float()

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        total = functional.cross_entropy(logits, targets, self.balance, reduction="sum")
        return total / len(targets)

    def batch_loss(self, batch: Tensor, targets: Tensor) -> Tensor:
        return self.loss(self.logits(batch), targets)

    def examples(self, inputs: Inputs, labels: np.ndarray) -> Examples:
        if self.balance is None:  # A replay needs it to stay where it is.
            self.balance = class_weights(labels).to(device())
        rows = self.training_rows(inputs)
        return lambda own: (self.to_input(rows[own]), torch.tensor(labels[own], device=device()))

    def trace(self, inputs: Inputs) -> Tensor:
        self.network.eval()
        return self.logits(self.to_input(self.scoring_rows(inputs))).softmax(1)

    @torch.inference_mode()
    def predict(self, inputs: Inputs) -> np.ndarray:
        self.network.eval()
        batches = map(self.to_input, scoring_batches(self.scoring_rows(inputs)))
        return torch.cat(list(map(self.logits, batches))).cpu().double().softmax(1).numpy()
