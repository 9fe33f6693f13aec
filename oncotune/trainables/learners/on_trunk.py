"""Trains a head on a pretrained trunk: on its cached maps while it is frozen, then on pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.batches import Rows, to_images
from oncotune.trainables.learners.classes import ClassLearner
from oncotune.trainables.learners.gradient import Examples
from oncotune.trainables.networks.compute import compact
from oncotune.trainables.networks.frozen import Frozen
from oncotune.trainables.networks.trunk import pristine_trunk
from oncotune.trainables.stages import Chain, Inputs, Stage


@dataclass(frozen=True)
class Maps(Frozen):
    """A trunk's last feature map, or its mean. It always runs in float32."""

    scaler: str = "imagenet"
    pooled: bool = False
    deployed_cost = 1

    def forward(self, pixels: Rows) -> Tensor:
        maps = pristine_trunk(self.backbone, self.size)(to_images(pixels, self.size), self.scaler)
        return compact(maps.mean((2, 3), keepdim=True) if self.pooled else maps)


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

    def examples(self, inputs: Inputs, labels: np.ndarray) -> Examples:
        self.network.takes_maps = self.epoch < self.frozen_epochs
        return super().examples(inputs, labels)
