"""The base of every stage that runs part of a pretrained backbone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
import torch

from oncotune.trainables.imaging.batches import Rows
from oncotune.trainables.networks.backbone import Backbone, pristine
from oncotune.trainables.networks.compute import device, inference_type
from oncotune.trainables.networks.pretrained import revision

FLOAT32_COST = 2.5


@dataclass(frozen=True)
class Frozen(ABC):
    backbone: str
    size: int
    provenance: str = field(init=False)

    def __post_init__(self) -> None:
        provenance = f"{revision(self.backbone)} {inference_type()} {device().type}"
        object.__setattr__(self, "provenance", provenance)

    @property
    def network(self) -> Backbone:
        return pristine(self.backbone, self.size, inference_type())

    @property
    def deployed_cost(self) -> float:
        """How many times longer it takes in float32."""
        return FLOAT32_COST if inference_type() == torch.bfloat16 else 1

    @abstractmethod
    def forward(self, pixels: Rows) -> torch.Tensor: ...

    @torch.inference_mode()
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self.forward(batch).cpu().numpy()
