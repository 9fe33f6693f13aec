"""What the frozen levels of an encoder compute once, for all trials."""

from dataclasses import dataclass

import numpy as np
import torch

from oncotune.trainables.imaging.batches import to_images
from oncotune.trainables.networks.frozen import Frozen
from oncotune.trainables.networks.pyramid import first_levels, to_rows


@dataclass(frozen=True)
class Levels(Frozen):
    count: int

    @torch.inference_mode()
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        levels = first_levels(self.network, to_images(batch, self.size), self.count)
        return to_rows(levels).half().cpu().numpy()
