"""Trains a head on a pretrained trunk: on its cached maps while it is frozen, then on pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.batches import to_images
from oncotune.trainables.learners.classes import ClassLearner
from oncotune.trainables.learners.gradient import Objective
from oncotune.trainables.networks.frozen import provenance
from oncotune.trainables.networks.trunk import pristine_trunk
from oncotune.trainables.stages import Chain, Inputs, Stage


@dataclass(frozen=True)
class Maps:
    """A trunk's last feature map, or its mean."""

    backbone: str
    size: int
    scaler: str = "imagenet"
    pooled: bool = False
    provenance: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "provenance", provenance(self.backbone))

    @torch.inference_mode()
    def __call__(self, batch: np.ndarray) -> np.ndarray:
        maps = pristine_trunk(self.backbone, self.size)(to_images(batch, self.size), self.scaler)
        maps = maps.mean((2, 3), keepdim=True) if self.pooled else maps
        return maps.clamp(-6e4, 6e4).half().cpu().numpy()  # Half precision ends at 65,504.


def trunk_chains(before: Chain, views: Sequence[Stage], maps: Maps) -> dict[str, Chain]:
    """The first epoch sees the images as they are, and the next ones each see one of `views`."""
    plain = (*before, maps)
    viewed = [plain, *((*before, view, maps) for view in views)]
    return {"pixels": before, "plain": plain} | {f"view {n}": c for n, c in enumerate(viewed)}


class OnTrunk(nn.Module):
    """`encoder` is None if it never trains, so that its weights are not stored again."""

    def __init__(
        self, encoder: nn.Module | None, head: nn.Module, scaler: str = "imagenet"
    ) -> None:
        super().__init__()
        self.encoder, self.head, self.scaler = encoder, head, scaler
        self.takes_maps = True

    def maps(self, batch: Tensor) -> Tensor:
        return batch if self.takes_maps or not self.encoder else self.encoder(batch, self.scaler)

    def forward(self, batch: Tensor) -> Tensor:
        return self.head(self.maps(batch))


class TrunkLearner(ClassLearner):
    network: OnTrunk

    def __init__(
        self, network: OnTrunk, config: Config, seed: int, views: int, frozen_epochs: int
    ) -> None:
        super().__init__(network, config, seed, views)
        self.frozen_epochs = frozen_epochs

    def training_rows(self, inputs: Inputs) -> np.ndarray:
        return super().training_rows(inputs) if self.network.takes_maps else inputs["pixels"]

    def scoring_rows(self, inputs: Inputs) -> np.ndarray:
        self.network.takes_maps = self.epoch <= self.frozen_epochs
        return inputs["plain" if self.network.takes_maps else "pixels"]

    def objective(self, inputs: Inputs, labels: np.ndarray) -> Objective:
        self.network.takes_maps = self.epoch < self.frozen_epochs
        return super().objective(inputs, labels)
