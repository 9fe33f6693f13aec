"""What the frozen part of a backbone computes once, for all trials."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from oncotune.trainables.imaging.batches import Rows, to_images
from oncotune.trainables.networks.compute import compact
from oncotune.trainables.networks.frozen import Frozen
from oncotune.trainables.networks.taps import tapped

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
    def forward(self, pixels: Rows) -> Tensor:
        maps = self.network.maps(to_images(pixels, self.size), POOLED_STAGES)
        return torch.cat([summarise(tapped(own.float())) for own in maps], 1)


@dataclass(frozen=True)
class Prefix(Frozen):
    tail_stages: int

    def forward(self, pixels: Rows) -> Tensor:
        return compact(self.network.prefix(to_images(pixels, self.size), self.tail_stages))
