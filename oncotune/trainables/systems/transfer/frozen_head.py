"""Logistic regression on the pooled features of frozen backbones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from oncotune.trainables.learners.classes import class_weights
from oncotune.trainables.stages import Inputs
from oncotune.trainables.system import Learner

FILE = "head.safetensors"
MOST_ITERATIONS = 100


class FrozenHead(Learner):
    steps = 1

    def __init__(self, members: Sequence[str], l2: float) -> None:
        self.members, self.l2 = members, l2
        self.fitted: dict[str, Tensor] = {}

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        blocks = [torch.from_numpy(inputs[member]) for member in self.members]
        features = torch.cat(blocks, 1)
        # Each backbone gets the same total variance, however many features it has.
        widths = torch.cat([torch.full(block.shape[1:], block.shape[1]) for block in blocks])
        centre = features.mean(0)
        scale = (features.std(0) + 1e-4) * (widths * len(blocks)).sqrt()
        features = (features - centre) / scale
        targets, balance = torch.tensor(labels), class_weights(labels)
        weight = torch.zeros(len(balance), features.shape[1], requires_grad=True)
        bias = torch.zeros(len(balance), requires_grad=True)
        solver = torch.optim.LBFGS(
            [weight, bias], max_iter=MOST_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
        )

        def objective() -> Tensor:
            solver.zero_grad()
            logits = functional.linear(features, weight, bias)
            penalty = self.l2 / 2 * weight.square().sum() / len(targets)
            loss = functional.cross_entropy(logits, targets, balance) + penalty
            loss.backward()
            return loss.detach()

        solver.step(objective)
        self.fitted = {"centre": centre, "weight": weight.detach() / scale, "bias": bias.detach()}
        return float(objective())

    def logits(self, inputs: Inputs) -> Tensor:
        features = torch.cat([torch.as_tensor(inputs[member]) for member in self.members], 1)
        centre, weight, bias = (
            self.fitted[name].to(features.device) for name in ("centre", "weight", "bias")
        )
        return functional.linear(features - centre, weight, bias)

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.logits(inputs).double().softmax(1).numpy()

    def trace(self, inputs: Inputs) -> Tensor:
        return self.logits(inputs).softmax(1)

    def save(self, folder: Path) -> None:
        save_file(self.fitted, folder / FILE)

    def load(self, folder: Path) -> None:
        self.fitted = load_file(folder / FILE)
