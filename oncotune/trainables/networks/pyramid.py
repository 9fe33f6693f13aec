"""A pretrained backbone as four levels of activations, of which the first few may be cached."""

import math
import re
from copy import deepcopy
from itertools import pairwise

import torch
from torch import Tensor, nn

from oncotune.trainables.networks.backbone import Backbone, pristine
from oncotune.trainables.networks.compute import device
from oncotune.trainables.networks.pretrained import timm_name
from oncotune.trainables.parameters import LEVELS


def input_size(backbone: str, size: int) -> int:
    """A whole number of patches. A transformer would drop the rest, and shift every mask."""
    patch = re.search(r"patch(\d+)", timm_name(backbone))
    return round(size / int(patch[1])) * int(patch[1]) if patch else size


def cuts(backbone: Backbone) -> list[int]:
    """How many stages follow each level. A transformer's level is a quarter of its blocks."""
    reach = max(len(backbone.model.feature_info) // LEVELS, 1)
    return [reach * later for later in reversed(range(LEVELS))]


def between_levels(backbone: Backbone) -> list[nn.Module]:
    tails = map(backbone.tail, cuts(backbone))
    return [longer[: len(longer) - len(shorter)] for longer, shorter in pairwise(tails)]


def go_on(levels: list[Tensor], stages: list[nn.Module]) -> list[Tensor]:
    for stage in stages:
        levels = [*levels, stage(levels[-1])]
    return levels


def first_levels(backbone: Backbone, images: Tensor, count: int) -> list[Tensor]:
    return go_on(
        [backbone.prefix(images, cuts(backbone)[0])], between_levels(backbone)[: count - 1]
    )


def to_rows(levels: list[Tensor]) -> Tensor:
    """All levels in one row for each image, with channels last."""
    return torch.cat([(m.movedim(1, 3) if m.ndim == 4 else m).flatten(1) for m in levels], 1)


def to_map(level: Tensor) -> Tensor:
    """Shaped (batch, height, width, channels). Tokens that stand for no patch come first."""
    if level.ndim == 4:
        return level.movedim(1, 3)
    side = math.isqrt(level.shape[1])
    return level[:, -(side**2) :].unflatten(1, (side, side))


class Pyramid(nn.Module):
    """Trains what follows the `frozen` levels. It takes their rows, or images if there are none."""

    def __init__(self, name: str, size: int, frozen: int) -> None:
        super().__init__()
        self.size = input_size(name, size)
        backbone = pristine(name, self.size)
        blank = torch.zeros(1, 1, self.size, self.size, device=device())
        self.shapes = [level.shape[1:] for level in first_levels(backbone, blank, LEVELS)]
        self.frozen = frozen
        self.whole = None if frozen else deepcopy(backbone)
        self.tail = nn.ModuleList(
            deepcopy(between_levels(backbone)[frozen - 1 :]) if frozen else []
        )

    def forward(self, batch: Tensor) -> list[Tensor]:
        if self.whole:
            return [to_map(level) for level in first_levels(self.whole, batch, LEVELS)]
        shapes = self.shapes[: self.frozen]
        parts = zip(batch.split([shape.numel() for shape in shapes], 1), shapes, strict=True)
        levels = [
            part.reshape(-1, *shape[1:], shape[0]).movedim(3, 1)
            if len(shape) == 3
            else part.reshape(-1, *shape)
            for part, shape in parts
        ]
        return [to_map(level) for level in go_on(levels, list(self.tail))]
