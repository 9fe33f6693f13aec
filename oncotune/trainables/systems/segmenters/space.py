"""What every segmenter searches."""

from typing import Annotated

from pydantic import AfterValidator

from oncotune.errors import unknown
from oncotune.searchers.space import Choice, Parameter, Range
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.parameters import MOMENTUM, TRAINING_TYPES
from oncotune.trainables.system import Task, seconds_per_image

LOSSES = ("bce", "dice", "focal", "tversky")
MOST_EPOCHS = 50
# The share of a dataset that an epoch trains on, with validating counted in.
EPOCH_SHARE = 0.7
# Of a worker's time. The rest absorbs errors of estimate, so that the learning rate gets to fall.
PLANNED_SHARE = 0.85


def check_loss(loss: str) -> str:
    for name in loss.split("+"):
        if name not in LOSSES:
            raise unknown("loss", name, LOSSES)
    return loss


MASK_TYPES = TRAINING_TYPES | {"loss": Annotated[str, AfterValidator(check_loss)]}


def epochs_of_one_second(task: Task, hardware: Hardware, seconds: float) -> float:
    """The epochs that each worker can train, if an image costs a reference core one second."""
    work = seconds_per_image(task, hardware, seconds) / hardware.workers
    return PLANNED_SHARE * work / EPOCH_SHARE


def training_parameters(epochs: float, augmentation: str) -> dict[str, Parameter]:
    """`epochs` is as many as the budget allows."""
    epochs = min(max(int(epochs), 2), MOST_EPOCHS)
    return {
        "epochs": Range(max(epochs // 3, 1), epochs, True, 1, epochs),
        "loss": Choice(["bce+dice", "focal+dice", "bce+tversky", "focal+tversky"], "bce+dice"),
        "augmentation": Choice(["light", "strong"], augmentation),
        "batch_size": Choice([8, 16], 8),
        "optimizer": Choice(["adamw", "sgd"], "adamw"),
        "learning_rate": Range(4e-4, 6e-3, True, None, 2e-3),
        "momentum": MOMENTUM,
        "weight_decay": Range(1e-3, 0.3, True, None, 0.05),
    }
