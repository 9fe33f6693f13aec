"""U-Net, U-Net++, Attention U-Net and V-Net. Each takes RGB, and gives a list of logit maps."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from segmentation_models_pytorch.decoders.unet.decoder import (
    UnetCenterBlock as DoubleConvolution,
)
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoder, UnetDecoderBlock
from torch import Tensor, nn
from torch.nn import functional

V_NET_CONVOLUTIONS = (1, 2, 3, 3, 3)


def doubling(width: int, levels: int) -> list[int]:
    return [width * 2**level for level in range(levels)]


class Descent(nn.ModuleList):
    """Two convolutions at each level, with pooling between. Gives every level, finest first."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(DoubleConvolution(*pair) for pair in pairwise([3, *widths]))

    def forward(self, images: Tensor) -> list[Tensor]:
        levels: list[Tensor] = []
        for block in self:
            levels.append(block(functional.max_pool2d(levels[-1], 2) if levels else images))
        return levels


class UNet(nn.Module):
    """Ronneberger et al. (2015), with padding and batch normalisation."""

    def __init__(self, width: int, classes: int, size: int) -> None:
        super().__init__()
        widths = doubling(width, 5)
        self.descent = Descent(widths)
        self.ascent = UnetDecoder([3, *widths], widths[-2::-1], n_blocks=4)
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.head(self.ascent([images, *self.descent(images)]))]


class NestedUNet(nn.Module):
    """U-Net++ (Zhou et al., 2018). Each node of the top row has a head: deep supervision."""

    def __init__(self, width: int, classes: int, size: int) -> None:
        super().__init__()
        widths = doubling(width, 4)
        self.descent = Descent(widths)
        # smp's own U-Net++ hides its inner nodes, so the grid is laid out here from its blocks.
        self.columns = nn.ModuleList(
            nn.ModuleList(
                UnetDecoderBlock(widths[row + 1], column * widths[row], widths[row])
                for row in range(len(widths) - column)
            )
            for column in range(1, len(widths))
        )
        self.heads = nn.ModuleList(nn.Conv2d(width, classes, 1) for _ in self.columns)

    def forward(self, images: Tensor) -> list[Tensor]:
        rows = [[level] for level in self.descent(images)]
        for column in self.columns:
            for node, (row, below) in zip(column.children(), pairwise(rows), strict=False):
                row.append(node(below[-1], *row[0].shape[2:], torch.cat(row, 1)))
        return [head(node) for head, node in zip(self.heads, rows[0][1:], strict=True)]


class AttentionGate(nn.Module):
    """x · sigmoid(psi(ReLU(Wx x + Wg g))), where g is the upsampled decoder map."""

    def __init__(self, skip_width: int, guide_width: int) -> None:
        super().__init__()
        inner = max(skip_width // 2, 1)
        self.skip, self.guide = nn.Conv2d(skip_width, inner, 1), nn.Conv2d(guide_width, inner, 1)
        self.psi = nn.Conv2d(inner, 1, 1)

    def forward(self, skip: Tensor, coarse: Tensor) -> Tensor:
        # A 1 x 1 convolution commutes with upsampling, and costs a quarter before it.
        guide = functional.interpolate(self.guide(coarse), skip.shape[2:])
        return skip * self.psi(functional.relu(self.skip(skip) + guide)).sigmoid()


class AttentionUNet(nn.Module):
    """Oktay et al. (2018)."""

    def __init__(self, width: int, classes: int, size: int) -> None:
        super().__init__()
        widths = doubling(width, 4)
        steps = list(pairwise(reversed(widths)))
        self.descent = Descent(widths)
        self.gates = nn.ModuleList(AttentionGate(fine, coarse) for coarse, fine in steps)
        self.ascent = nn.ModuleList(UnetDecoderBlock(coarse, fine, fine) for coarse, fine in steps)
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps, *skips = reversed(self.descent(images))
        for gate, block, skip in zip(self.gates, self.ascent, skips, strict=True):
            maps = block(maps, *skip.shape[2:], gate(skip, maps))
        return [self.head(maps)]


def activated(layer: nn.Module, width: int) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(width), nn.PReLU(width))


class ResidualStage(nn.Module):
    """Changes resolution, convolves the result with any skip, and adds the result back."""

    def __init__(self, entry: nn.Module, width: int, convolutions: int, skips: int = 0) -> None:
        super().__init__()
        self.entry = activated(entry, width)
        inputs = [width * (1 + skips), *[width] * (convolutions - 1)]
        blocks = (activated(nn.Conv2d(n, width, 3, padding=1, bias=False), width) for n in inputs)
        *layers, self.activation = (layer for block in blocks for layer in block)
        self.body = nn.Sequential(*layers)

    def forward(self, maps: Tensor, *skips: Tensor) -> Tensor:
        entered = self.entry(maps)
        return self.activation(self.body(torch.cat([entered, *skips], 1)) + entered)


class VNet(nn.Module):
    """Milletari et al. (2016), in two dimensions."""

    def __init__(self, width: int, classes: int, size: int) -> None:
        super().__init__()
        first, *counts = V_NET_CONVOLUTIONS
        steps = list(pairwise(doubling(width, 5)))
        self.first = ResidualStage(nn.Conv2d(3, width, 1, bias=False), width, first)
        self.descent = nn.ModuleList(
            ResidualStage(nn.Conv2d(fine, coarse, 2, 2, bias=False), coarse, count)
            for (fine, coarse), count in zip(steps, counts, strict=True)
        )
        self.ascent = nn.ModuleList(
            ResidualStage(nn.ConvTranspose2d(coarse, fine, 2, 2, bias=False), fine, count, skips=1)
            for (fine, coarse), count in zip(steps[::-1], V_NET_CONVOLUTIONS[-2::-1], strict=True)
        )
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps, skips = self.first(images), []
        for stage in self.descent:
            skips.append(maps)
            maps = stage(maps)
        for stage in self.ascent:
            maps = stage(maps, skips.pop())
        return [self.head(maps)]
