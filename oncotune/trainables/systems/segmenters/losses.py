"""Losses of logits against masks, both shaped (batch, classes, height, width)."""

from segmentation_models_pytorch.losses import DiceLoss, FocalLoss, TverskyLoss
from torch import Tensor
from torch.nn import functional

LOSSES = {
    "bce": functional.binary_cross_entropy_with_logits,
    "focal": FocalLoss("binary"),
    "dice": DiceLoss("multilabel", smooth=1),
    "tversky": TverskyLoss("multilabel", smooth=1, alpha=0.3, beta=0.7),
}


def mask_loss(names: str, logits: Tensor, targets: Tensor) -> Tensor:
    """The sum of the losses in a name like `bce+dice`."""
    # As channels of one image, each mask gets its own overlap, so small lesions count in full.
    logits, targets = (maps.flatten(0, 1)[None] for maps in (logits, targets))
    first, *rest = (LOSSES[name](logits, targets) for name in names.split("+"))
    return sum(rest, first)
