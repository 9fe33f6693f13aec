"""What a classifier made of a few images: where it looked, and what its stages did to them."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from oncotune.trainables.cache import Scratchpad
from oncotune.trainables.ensemble import Ensemble
from oncotune.trainables.graph import Traced, traced_mean
from oncotune.trainables.hardware import full_precision
from oncotune.trainables.imaging.batches import resized
from oncotune.trainables.networks.frozen import Frozen
from oncotune.trainables.networks.pyramid import to_map
from oncotune.trainables.networks.taps import tapping
from oncotune.trainables.stages import Chain, Images, Inputs, chunked
from oncotune.trainables.system import NotNeuralError

SIDE = 16
# Gradients hold every layer's activations.
AT_ONCE = 4


def evidence(maps: Tensor, slopes: Tensor) -> Tensor:
    """What each place adds to a score, beside a map that is the same everywhere.

    Under mean pooling this is Grad-CAM (Selvaraju et al., 2017) less its mean. Each place keeps its
    own gradient, as in HiResCAM, since averaging would lose what a head takes from peaks and bands.
    """
    maps, slopes = (to_map(own.detach()).movedim(3, 1) for own in (maps, slopes))
    shares = (slopes * (maps - maps.mean((2, 3), keepdim=True))).sum(1, keepdim=True)
    return resized(shares * shares[0].numel(), SIDE)[:, 0]


def grad_cam(ensemble: Ensemble, pixels: np.ndarray, answers: np.ndarray) -> np.ndarray | None:
    """The sum over the ensemble's feature maps, as uint8. None if it has no such map."""
    # cuDNN's LSTM has no gradient outside training.
    with tapping() as taps, torch.backends.cudnn.flags(enabled=False):
        try:
            chances = traced_mean(ensemble, Traced({}, pixels))
        except NotNeuralError:
            return None
        if not taps:
            return None
        claimed = chances[range(len(answers)), answers.tolist()].clamp(min=1e-12)
        slopes = torch.autograd.grad(claimed.log().sum(), taps, materialize_grads=True)
    above = torch.stack(list(map(evidence, taps, slopes))).sum(0).relu()
    return (255 * above / above.amax((1, 2), keepdim=True)).nan_to_num().byte().cpu().numpy()


@dataclass
class Noted(Inputs):
    read: list[Chain] = field(default_factory=list)

    def __getitem__(self, name: str) -> np.ndarray:
        self.read.append(self.chains[name])
        return super().__getitem__(name)


def title(stage: Any) -> str:
    return getattr(stage, "title", None) or re.sub(r"\B([A-Z])", r" \1", type(stage).__name__)


def stage_pictures(ensemble: Ensemble, pixels: np.ndarray) -> dict[str, np.ndarray]:
    """The images after each of the first member's stages that gives images, in order."""
    chains, pictures = ensemble.chains[0], dict[str, np.ndarray]()
    noted = Noted(Images(pixels[:1], np.zeros(1)), chains, Scratchpad())
    ensemble.learners[0][0].predict(noted)  # Fitted stages appear only when they are read.
    results: dict[Chain, np.ndarray] = {(): pixels}
    for chain in *noted.read, chains.get("view 1", ()):
        for done, stage in enumerate(chain):
            if isinstance(stage, Frozen):
                break
            if chain[: done + 1] not in results:
                before = results[chain[:done]]
                after = results[chain[: done + 1]] = stage(before)
                pictures |= stage.pictures(before) if hasattr(stage, "pictures") else {}
                if after.dtype == np.uint8 and after.ndim == 4:
                    pictures[title(stage).capitalize()] = after
    return pictures


def explain(ensemble: Ensemble, pixels: np.ndarray, answers: np.ndarray) -> dict[str, np.ndarray]:
    """`grad_cam`, and `stage NUMBER TITLE` for each stage, with a row for each image."""
    with full_precision():
        pictures = enumerate(stage_pictures(ensemble, pixels).items())
        found = {f"stage {number} {name}": own for number, (name, own) in pictures}
        parts = zip(chunked(pixels, AT_ONCE), chunked(answers, AT_ONCE), strict=True)
        maps = [own for part in parts if (own := grad_cam(ensemble, *part)) is not None]
    return found | ({"grad_cam": np.concatenate(maps)} if any(map(np.any, maps)) else {})
