"""What the frozen part of a backbone computes once, for all trials."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from oncotune.trainables.imaging.batches import to_images
from oncotune.trainables.networks.frozen import Frozen

POOLED_STAGES = 3
BANDS = 3


def summarise(maps: Tensor) -> Tensor:
    """Each channel's mean in horizontal bands, its peak and its spread.

    One mean over the whole image would dilute a small lesion, and lose what lies below it.
    """
    bands = functional.adaptive_avg_pool2d(maps, (BANDS, 1)).flatten(1)
    spread = (maps - maps.mean((2, 3), keepdim=True)).square().mean((2, 3)).sqrt()
    return torch.cat([bands, maps.amax((2, 3)), spread], 1)


@dataclass(frozen=True)
class Features(Frozen):
    @torch.inference_mode()
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        maps = self.network.maps(to_images(batch, self.size), POOLED_STAGES)
        return torch.cat([summarise(activations.float()) for activations in maps], 1).cpu().numpy()


@dataclass(frozen=True)
class Prefix(Frozen):
    tail_stages: int

    @torch.inference_mode()
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        activations = self.network.prefix(to_images(batch, self.size), self.tail_stages)
        return activations.half().cpu().numpy()
