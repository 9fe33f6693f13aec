"""What every segmenter searches."""

from typing import Annotated

from pydantic import AfterValidator

from oncotune.errors import unknown
from oncotune.searchers.space import Choice, Parameter, Range
from oncotune.trainables.parameters import MOMENTUM, TRAINING_TYPES

LOSSES = ("bce", "dice", "focal", "tversky")
MOST_EPOCHS = 60


def check_loss(loss: str) -> str:
    for name in loss.split("+"):
        if name not in LOSSES:
            raise unknown("loss", name, LOSSES)
    return loss


MASK_TYPES = TRAINING_TYPES | {"loss": Annotated[str, AfterValidator(check_loss)]}


def training_parameters(epochs: float, rate: float, augmentation: str) -> dict[str, Parameter]:
    """Around these defaults. `epochs` is as many as the budget allows."""
    epochs = min(max(int(epochs), 2), MOST_EPOCHS)
    return {
        "epochs": Range(max(epochs // 3, 1), epochs, True, 1, epochs),
        "loss": Choice(["bce+dice", "focal+dice", "bce+tversky", "focal+tversky"], "bce+dice"),
        "augmentation": Choice(["light", "strong"], augmentation),
        "batch_size": Choice([8, 16], 8),
        "optimizer": Choice(["adamw", "sgd"], "adamw"),
        "learning_rate": Range(rate / 5, rate * 3, True, None, rate),
        "momentum": MOMENTUM,
        "weight_decay": Range(1e-3, 0.3, True, None, 0.05),
    }
