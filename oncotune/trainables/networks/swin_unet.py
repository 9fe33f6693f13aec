"""Swin-UNet (Cao et al., 2021). Tokens are shaped (batch, height, width, channels)."""

import torch
from timm.layers import PatchEmbed
from timm.models.swin_transformer import PatchMerging, SwinTransformerBlock
from torch import Tensor, nn
from torch.nn import functional

PATCH = 2
HEADS = (4, 8, 8, 8)
WINDOWS = (4, 2, 2, 2)
MLP_WIDTHS = 8
"""Every block's MLP is this many times the first level's width."""


class PatchExpanding(nn.Linear):
    """Each token becomes four, on a grid twice as fine."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__(coarse, 4 * fine, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.pixel_shuffle(super().forward(tokens).movedim(3, 1), 2).movedim(1, 3)


def block_pair(width: int, size: int, level: int) -> nn.Sequential:
    """The second block's windows are shifted."""
    side, window = size // PATCH >> level, WINDOWS[level]
    return nn.Sequential(
        *(
            SwinTransformerBlock(
                dim=width << level,
                input_resolution=(side, side),
                num_heads=HEADS[level],
                window_size=window,
                shift_size=shift,
                mlp_ratio=MLP_WIDTHS / 2**level,
            )
            for shift in (0, window // 2)
        )
    )


class SwinUNet(nn.Module):
    def __init__(self, width: int, classes: int, size: int) -> None:
        super().__init__()
        deeper, shallower = range(1, len(HEADS)), range(len(HEADS) - 2, -1, -1)
        self.patches = PatchEmbed(size, PATCH, 3, width, output_fmt="NHWC")
        self.places = nn.Parameter(0.02 * torch.randn(size // PATCH, size // PATCH, width))
        self.first = block_pair(width, size, 0)
        self.descent = nn.ModuleList(
            nn.Sequential(PatchMerging(width << level - 1), block_pair(width, size, level))
            for level in deeper
        )
        self.expansions = nn.ModuleList(
            PatchExpanding(width << level + 1, width << level) for level in shallower
        )
        self.ascent = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width << level + 1, width << level, bias=False),
                block_pair(width, size, level),
            )
            for level in shallower
        )
        self.head = nn.Sequential(
            nn.LayerNorm(width), PatchExpanding(width, width // 2), nn.Linear(width // 2, classes)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        tokens, skips = self.first(self.patches(images) + self.places), []
        for stage in self.descent:
            skips.append(tokens)
            tokens = stage(tokens)
        for expand, stage in zip(self.expansions, self.ascent, strict=True):
            tokens = stage(torch.cat([expand(tokens), skips.pop()], 3))
        return [self.head(tokens).movedim(3, 1)]
