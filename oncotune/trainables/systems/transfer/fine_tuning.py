"""Trains a backbone's tail on its cached prefix, or the whole of it on pixels."""

import math
from collections import defaultdict
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.augmentation import augmentation
from oncotune.trainables.imaging.batches import to_images
from oncotune.trainables.networks.backbone import pool, pristine
from oncotune.trainables.networks.compute import device, seeded, trains_faster_in_bfloat16
from oncotune.trainables.stages import Inputs
from oncotune.trainables.systems.transfer.frozen_head import class_weights

NETWORK, OPTIMIZER = "network.safetensors", "optimizer.safetensors"
VIEWS = 4
WARM_UP_SHARE = 0.1
SCORING_BATCH = 16
# SGD needs larger steps than AdamW, and one range of learning rates serves both.
SGD_RATE_FACTOR = 10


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


def make_optimizer(network: nn.Module, config: Config) -> torch.optim.Optimizer:
    parameters, decay = network.parameters(), config["weight_decay"]
    if config["optimizer"] == "sgd":
        return torch.optim.SGD(
            parameters, momentum=config["momentum"], weight_decay=decay / 100, fused=True
        )
    return torch.optim.AdamW(parameters, weight_decay=decay, fused=True)


class FineTuning:
    def __init__(self, config: Config, classes: int, seed: int) -> None:
        self.config, self.seed = config, seed
        self.steps, self.epoch = config["epochs"], 0
        self.whole = config["regime"] == "full"
        backbone = pristine(config["backbone"], config["size"])
        body = deepcopy(backbone if self.whole else backbone.tail(config["tail_stages"]))
        self.network = Classifier(body, backbone.model.num_features, classes, config["dropout"])
        self.network.to(device()).requires_grad_()
        self.optimizer = make_optimizer(self.network, config)
        self.bfloat16 = trains_faster_in_bfloat16(self.network)

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        rows = inputs["plain" if self.whole else f"view {self.epoch % VIEWS}"]
        augment = augmentation(self.config["augmentation"] if self.whole else "none")
        balance, total = class_weights(labels).to(device()), torch.zeros((), device=device())
        # Each epoch has its own seed, so a resumed trial goes on exactly as it would have.
        rng = np.random.default_rng([self.seed, self.epoch])
        # Near-equal batches use every image, and leave none alone with batch normalisation.
        count = max(1, min(round(len(labels) / self.config["batch_size"]), len(labels) // 2))
        self.network.train()
        with seeded(int(rng.integers(2**31))):
            for number, batch in enumerate(np.array_split(rng.permutation(len(labels)), count)):
                self._set_rate((self.epoch + (number + 0.5) / count) / self.steps)
                logits = self._logits(augment(self._tensor(rows[batch])))
                targets = torch.tensor(labels[batch], device=device())
                loss = functional.cross_entropy(logits, targets, balance, reduction="sum")
                self.optimizer.zero_grad()
                (loss / len(batch)).backward()
                self.optimizer.step()
                total += loss.detach()
        self.epoch += 1
        return float(total) / len(labels)

    def _set_rate(self, progress: float) -> None:
        peak = self.config["learning_rate"]
        peak *= SGD_RATE_FACTOR if self.config["optimizer"] == "sgd" else 1
        shape = min(progress / WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)
        self.optimizer.param_groups[0]["lr"] = peak * shape

    def _tensor(self, rows: np.ndarray) -> Tensor:
        if self.whole:
            return to_images(rows, self.config["size"])
        layout = torch.channels_last if rows.ndim == 4 else torch.contiguous_format
        return torch.from_numpy(rows).to(device(), torch.float32, memory_format=layout)

    def _logits(self, batch: Tensor) -> Tensor:
        with torch.autocast(device().type, torch.bfloat16, enabled=self.bfloat16):
            return self.network(batch).float()

    @torch.inference_mode()
    def predict(self, inputs: Inputs) -> np.ndarray:
        self.network.eval()
        batches = np.array_split(inputs["plain"], math.ceil(len(inputs) / SCORING_BATCH))
        logits = torch.cat([self._logits(self._tensor(batch)) for batch in batches])
        return logits.cpu().double().softmax(1).numpy()

    def save(self, folder: Path) -> None:
        moments = {
            f"{number} {name}": moment
            for number, state in self.optimizer.state_dict()["state"].items()
            for name, moment in state.items()
            if moment is not None and self.epoch < self.steps
        }
        progress = {"epoch": torch.tensor(self.epoch)}
        for file, tensors in (NETWORK, self.network.state_dict()), (OPTIMIZER, moments | progress):
            save_file({name: value.contiguous() for name, value in tensors.items()}, folder / file)

    def load(self, folder: Path) -> None:
        self.network.load_state_dict(load_file(folder / NETWORK))
        moments = load_file(folder / OPTIMIZER)
        self.epoch = int(moments.pop("epoch"))
        parameters = list(self.network.parameters())
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, moment in moments.items():
            number, name = key.split()
            if moment.ndim:  # Fused optimizers need it laid out in memory as its parameter is.
                moment = torch.empty_like(parameters[int(number)]).copy_(moment)
            state[int(number)][name] = moment
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
