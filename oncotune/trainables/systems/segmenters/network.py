"""One of smp's decoders over a pretrained encoder, with a head for whether there is a lesion."""

import math

import torch
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.decoders.fpn.decoder import FPNDecoder
from segmentation_models_pytorch.decoders.segformer.decoder import SegformerDecoder
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoder
from torch import Tensor, nn
from torch.nn import functional

from oncotune.trainables.networks.pyramid import Pyramid

WIDTHS = [24, 32, 64, 96]
DECODED_WIDTH = 32
# Lesions are small, and a first guess that says so spares the early steps.
FIRST_LOGIT = -2.5
DECODERS = {
    "unet": lambda: UnetDecoder([0, *WIDTHS], [64, 48, DECODED_WIDTH], n_blocks=3),
    "fpn": lambda: FPNDecoder([0, *WIDTHS], 4, 48, DECODED_WIDTH, dropout=0),
    "segformer": lambda: SegformerDecoder([0, *WIDTHS], 4, DECODED_WIDTH),
}


class Neck(nn.ModuleList):
    """Any encoder's levels, as the narrow pyramid that the decoders take."""

    def __init__(self, shapes: list[torch.Size]) -> None:
        # A transformer's levels share one grid, so each level of the pyramid draws on all of them.
        self.flat = len(shapes[0]) == 2
        inputs = [len(shapes) * shape[1] if self.flat else shape[0] for shape in shapes]
        super().__init__(Conv2dReLU(*pair, 1) for pair in zip(inputs, WIDTHS, strict=True))

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        maps = [functional.layer_norm(level, level.shape[3:]).movedim(3, 1) for level in levels]
        maps = [torch.cat(maps, 1)] * len(maps) if self.flat else maps
        coarsest = math.ceil(maps[2].shape[2] / 2)
        return [
            functional.interpolate(narrow(level), coarsest * scale, mode="bilinear")
            for narrow, level, scale in zip(self, maps, (8, 4, 2, 1), strict=True)
        ]


class EncoderDecoder(nn.Module):
    """Gives a list with one logit map, and each class's logit of being in the image at all."""

    def __init__(self, encoder: Pyramid, decoder: str, classes: int) -> None:
        super().__init__()
        self.encoder, self.neck, self.decoder = encoder, Neck(encoder.shapes), DECODERS[decoder]()
        self.head = nn.Conv2d(DECODED_WIDTH, classes, 3, padding=1)
        self.presence = nn.Linear(2 * sum(WIDTHS[2:]), classes)
        nn.init.constant_(self.head.bias, FIRST_LOGIT)  # type: ignore[arg-type]
        nn.init.zeros_(self.presence.weight)

    def forward(self, batch: Tensor) -> tuple[list[Tensor], Tensor]:
        pyramid = self.neck(self.encoder(batch))
        # The decoders look at the image only for its size.
        image = batch.new_empty(batch.shape[0], 0, *(4 * side for side in pyramid[0].shape[2:]))
        pooled = [pool(maps, (2, 3)) for maps in pyramid[2:] for pool in (torch.mean, torch.amax)]
        return [self.head(self.decoder([image, *pyramid]))], self.presence(torch.cat(pooled, 1))
