"""Computes gradients, on a GPU by replaying the kernels that an earlier batch launched.

At these batch sizes a GPU finishes each kernel before Python has launched the next.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

import torch
from torch import Tensor, nn

# Libraries choose their algorithms and allocate on first use, which a recording cannot hold.
REHEARSALS = 2

Loss = Callable[[Tensor, Tensor], Tensor]


def backpropagate(network: nn.Module, loss_of: Loss, batch: Tensor, targets: Tensor) -> Tensor:
    network.zero_grad()
    loss = loss_of(batch, targets)
    loss.backward()
    return loss.detach()


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: Tensor
    targets: Tensor
    loss: Tensor
    gradients: list[Tensor | None]


class Replayer:
    """`backpropagate` as CUDA graphs, one for each shape of batch. A new `variant` voids them."""

    def __init__(self, network: nn.Module) -> None:
        self.network, self.weights = network, list(network.parameters())
        self.met = Counter[Hashable]()
        self._start_over(None)

    def _start_over(self, variant: Hashable) -> None:
        self.recordings: dict[Hashable, Recording] = {}
        self.variant, self.memory = variant, torch.cuda.graph_pool_handle()

    def __call__(self, loss_of: Loss, batch: Tensor, targets: Tensor, variant: Hashable) -> Tensor:
        if variant != self.variant:
            self._start_over(variant)
        key = batch.shape, targets.shape
        self.met[key] += 1
        if self.met[key] <= REHEARSALS:
            return backpropagate(self.network, loss_of, batch, targets)
        if key not in self.recordings:
            self.recordings[key] = self._record(loss_of, batch.clone(), targets.clone())
        recording = self.recordings[key]
        recording.batch.copy_(batch)
        recording.targets.copy_(targets)
        recording.graph.replay()
        for weight, gradient in zip(self.weights, recording.gradients, strict=True):
            weight.grad = gradient
        return recording.loss

    def _record(self, loss_of: Loss, batch: Tensor, targets: Tensor) -> Recording:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self.memory):
            loss = backpropagate(self.network, loss_of, batch, targets)
        return Recording(graph, batch, targets, loss, [weight.grad for weight in self.weights])
