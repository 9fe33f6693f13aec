"""An ensemble as one ONNX graph, from pixels to calibrated probabilities or maps."""

import logging
import warnings
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from oncotune.trainables.cache import StageCache
from oncotune.trainables.ensemble import Ensemble
from oncotune.trainables.hardware import full_precision
from oncotune.trainables.imaging.batches import resampling, resized
from oncotune.trainables.networks.compute import device
from oncotune.trainables.scoring.calibration import LEAST_PROBABILITY, ClassRule
from oncotune.trainables.stages import Chain, Images, Inputs
from oncotune.trainables.system import NotNeuralError

IMAGE = "image"


class Traced:
    """Stands in for `Inputs`. What a graph cannot compute becomes one of its own inputs."""

    def __init__(self, known: dict[Chain, Tensor], examples: np.ndarray) -> None:
        self.known, self.examples = known, Images(examples, np.zeros(len(examples)))
        self.chains: Mapping[str, Chain] = {}
        self.given: list[Chain] = []

    def with_chains(self, **more: Chain) -> "Traced":
        extended = copy(self)
        extended.chains = {**self.chains, **more}
        return extended

    def __getitem__(self, name: str) -> Tensor:
        return self._result(self.chains[name])

    def _result(self, chain: Chain) -> Tensor:
        if chain not in self.known:
            if chain and (forward := getattr(chain[-1], "forward", None)):
                self.known[chain] = forward(self._result(chain[:-1]))
            else:
                rows = Inputs(self.examples, {"rows": chain}, StageCache())["rows"]
                self.known[chain] = torch.tensor(rows, device=device())
                self.given.append(chain)
        return self.known[chain]


def to_square(image: Tensor, side: int) -> Tensor:
    """As Pillow does for training: across and then down, rounding to whole levels each time."""
    across = (image.float().movedim(3, 1) @ resampling(image.shape[2], side).T + 0.5).floor()
    return (resampling(image.shape[1], side) @ across + 0.5).floor().movedim(1, 3).byte()


def traced_mean(ensemble: Ensemble, plain: Traced) -> Tensor:
    """What `ensemble.predict` gives."""
    pixels, mirrored, found = plain.examples.pixels, None, []

    def by_member(number: int, traced: Any) -> Tensor:
        inputs = traced.with_chains(**ensemble.chains[number])
        return torch.stack([own.trace(inputs) for own in ensemble.learners[number]]).mean(0)

    for number, member in enumerate(ensemble.members):
        own = by_member(number, plain)
        if member.flip:
            mirrored = mirrored or Traced({(): plain.known[()].flip(2)}, pixels)
            own = (own + by_member(number, mirrored).flip(3)) / 2
        found.append(resized(own, pixels.shape[1]) if ensemble.task.name == "segment" else own)
    return torch.stack(found).mean(0)


class Graph(nn.Module):
    def __init__(self, ensemble: Ensemble, rule: ClassRule | None, examples: np.ndarray) -> None:
        super().__init__()
        self.ensemble, self.rule, self.examples = ensemble, rule, examples
        rehearsal = Traced({}, examples)
        traced_mean(ensemble, rehearsal)
        self.feeds = {chain: rehearsal.known[chain] for chain in rehearsal.given}

    def forward(self, feeds: list[Tensor]) -> Tensor:
        known = dict(zip(self.feeds, feeds, strict=True))
        if () in known:
            known[()] = to_square(known[()], self.examples.shape[1])
        mean = traced_mean(self.ensemble, Traced(known, self.examples))
        if not self.rule:
            return mean
        logs = mean.clamp(min=LEAST_PROBABILITY).log()
        return (self.rule.sharpness * logs + mean.new_tensor(self.rule.biases)).softmax(1)


def write_graph(
    ensemble: Ensemble, rule: ClassRule | None, examples: np.ndarray, file: Path
) -> dict[str, tuple[Chain, np.ndarray]]:
    """For each input, the stages that make it and its rows for `examples`. Empty if not neural."""
    with full_precision(), torch.no_grad(), suppress(NotNeuralError):
        graph = Graph(ensemble, rule, examples).eval()
        names = [f"input_{n}" if chain else IMAGE for n, chain in enumerate(graph.feeds)]
        feeds = [rows.clone() for rows in graph.feeds.values()]
        batch, height, width = (torch.export.Dim(name) for name in ("batch", "height", "width"))
        shapes = [{0: batch} if chain else {0: batch, 1: height, 2: width} for chain in graph.feeds]
        if IMAGE in names:  # A size that matches no other cannot be mistaken for a constant.
            count, side, _, channels = examples.shape
            odd = count, side + 3, side + 5, channels
            feeds[names.index(IMAGE)] = torch.zeros(odd, dtype=torch.uint8, device=device())
        for name in "torch.onnx", "onnxscript", "onnx_ir":
            logging.getLogger(name).setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                graph,
                (feeds,),
                file,
                input_names=names,
                output_names=["probabilities" if rule else "maps"],
                dynamic_shapes=(shapes,),
                external_data=False,
                verbose=False,
            )
        without_metadata(file)
        pairs = zip(names, graph.feeds.items(), strict=True)
        return {name: (chain, rows.cpu().numpy()) for name, (chain, rows) in pairs}
    return {}


def without_metadata(file: Path) -> None:
    """The exporter notes each node's stack trace, which names this machine's folders."""
    import onnx_ir
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    onnx_ir.save(ClearMetadataAndDocStringPass()(onnx_ir.load(file)).model, file)
