"""The one training loop, for every network that learns by gradient."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from oncotune.searchers.space import Config
from oncotune.trainables.learners.optimizers import make_optimizer
from oncotune.trainables.learners.replay import Replayer, backpropagate
from oncotune.trainables.networks.compute import device, seeded, trains_faster_in_bfloat16
from oncotune.trainables.networks.pretrained import SHORT_NAMES
from oncotune.trainables.parameters import NO_BACKBONE
from oncotune.trainables.runner import OPTIMIZER
from oncotune.trainables.stages import Inputs, chunked
from oncotune.trainables.system import Learner

NETWORK, EPOCH = "network.safetensors", "epochs trained"
WARM_UP_SHARE = 0.1

# A GPU gets many batches in one transfer, and augments or scores them together.
PIXELS_AT_ONCE, SCORED_AT_ONCE = 32e6, 64

Examples = Callable[[np.ndarray], tuple[Tensor, Tensor]]
"""The network's input, augmented, and the targets of the images with these numbers."""


def made_ahead(
    examples: Examples, batches: list[np.ndarray], side: int
) -> Iterator[tuple[Tensor, Tensor]]:
    ahead = int(PIXELS_AT_ONCE / side**2 / len(batches[0])) if device().type == "cuda" else 1
    for block in batched(batches, max(ahead, 1)):
        sizes, (rows, targets) = list(map(len, block)), examples(np.concatenate(block))
        yield from zip(rows.split(sizes), targets.split(sizes), strict=True)


def scoring_batches(rows: np.ndarray) -> list[np.ndarray]:
    return chunked(rows, SCORED_AT_ONCE if device().type == "cuda" else None)


class GradientLearner(Learner):
    replayable = True
    """Whether batches of one shape run the same operations, while `variant` stays the same."""

    def __init__(self, network: nn.Module, config: Config, seed: int) -> None:
        self.config, self.seed = config, seed
        self.steps, self.epoch = config["epochs"], 0
        self.network = network.to(device()).requires_grad_()
        self.optimizer = make_optimizer(network, config)
        self.bfloat16 = trains_faster_in_bfloat16(network)
        # Some of timm's other networks may wait for the GPU midway, which a recording cannot hold.
        known = config.get("backbone", NO_BACKBONE) in (NO_BACKBONE, *SHORT_NAMES)
        replays = self.replayable and known and device().type == "cuda"
        self.replayer = Replayer(network) if replays else None

    @abstractmethod
    def examples(self, inputs: Inputs, labels: np.ndarray) -> Examples:
        """For this epoch."""

    @abstractmethod
    def batch_loss(self, batch: Tensor, targets: Tensor) -> Tensor:
        """The mean over its images."""

    @property
    def variant(self) -> Hashable:
        return None

    def precision(self) -> AbstractContextManager:
        return torch.autocast(device().type, torch.bfloat16) if self.bfloat16 else nullcontext()

    def step(self, inputs: Inputs, labels: np.ndarray) -> float:
        examples, total = self.examples(inputs, labels), torch.zeros((), device=device())
        # Each epoch has its own seed, so a resumed trial goes on exactly as it would have.
        rng = np.random.default_rng([self.seed, self.epoch])
        order = self.order(labels, rng)
        # Near-equal batches use every image, and leave none alone with batch normalisation.
        count = max(1, min(round(len(order) / self.config["batch_size"]), len(order) // 2))
        batches = made_ahead(examples, np.array_split(order, count), inputs.images.pixels.shape[1])
        self.network.train()
        with seeded(int(rng.integers(2**31))):
            for number, (batch, targets) in enumerate(batches):
                self._set_rate((self.epoch + (number + 0.5) / count) / self.steps)
                total += self._backpropagate(batch, targets) * len(batch)
                self.optimizer.step()
        self.epoch += 1
        return float(total) / len(order)

    def order(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The numbers of an epoch's images."""
        return rng.permutation(len(labels))

    def _backpropagate(self, batch: Tensor, targets: Tensor) -> Tensor:
        if self.replayer:
            return self.replayer(self.batch_loss, batch, targets, self.variant)
        return backpropagate(self.network, self.batch_loss, batch, targets)

    def _set_rate(self, progress: float) -> None:
        shape = min(progress / WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * (
                1 if self.config.get("schedule") == "constant" else shape
            )

    def save(self, folder: Path) -> None:
        moments = {
            f"{number} {name}": moment
            for number, state in self.optimizer.state_dict()["state"].items()
            for name, moment in state.items()
            if moment is not None and self.epoch < self.steps
        }
        progress = {EPOCH: torch.tensor(self.epoch)}
        for file, tensors in (NETWORK, self.network.state_dict() | progress), (OPTIMIZER, moments):
            save_file({name: value.contiguous() for name, value in tensors.items()}, folder / file)

    def load(self, folder: Path) -> None:
        weights = load_file(folder / NETWORK)
        self.epoch = int(weights.pop(EPOCH))
        self.network.load_state_dict(weights)
        if (folder / OPTIMIZER).exists():  # A bundle only predicts, and has none.
            self._restore_moments(load_file(folder / OPTIMIZER))

    def _restore_moments(self, moments: dict[str, Tensor]) -> None:
        parameters = [p for group in self.optimizer.param_groups for p in group["params"]]
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, moment in moments.items():
            number, name = key.split()
            if moment.ndim:  # Fused optimizers need it laid out in memory as its parameter is.
                moment = torch.empty_like(parameters[int(number)]).copy_(moment)
            state[int(number)][name] = moment
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
