"""What the frozen levels of an encoder compute once, for all trials."""

from dataclasses import dataclass

import torch

from oncotune.trainables.imaging.batches import Rows, to_images
from oncotune.trainables.networks.compute import compact
from oncotune.trainables.networks.frozen import Frozen
from oncotune.trainables.networks.pyramid import first_levels, to_rows


@dataclass(frozen=True)
class Levels(Frozen):
    count: int

    def forward(self, pixels: Rows) -> torch.Tensor:
        return compact(
            to_rows(first_levels(self.network, to_images(pixels, self.size), self.count))
        )
