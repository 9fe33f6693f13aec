"""Parameters that several systems share: what users may give, and where to search."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from oncotune.searchers.space import Choice, Range, Space
from oncotune.trainables.networks.pretrained import timm_name

SMALLEST_SIZE, LARGEST_SIZE = 32, 1024


def check_backbone(name: str) -> str:
    timm_name(name)
    return name


TRAINING_TYPES = {
    "epochs": Annotated[int, Field(ge=1)],
    "batch_size": Annotated[int, Field(ge=2)],
    "optimizer": Literal["adamw", "sgd"],
    "learning_rate": Annotated[float, Field(gt=0)],
    "momentum": Annotated[float, Field(ge=0, lt=1)],
    "weight_decay": Annotated[float, Field(ge=0)],
    "augmentation": Literal["none", "light", "strong"],
}
PRETRAINED_TYPES = {
    "regime": Literal["frozen", "tail", "full"],
    "backbone": Annotated[str, AfterValidator(check_backbone)],
    "tail_stages": Annotated[int, Field(ge=1)],
}
MOMENTUM = Range(0.8, 0.95, default=0.9, when={"optimizer": ["sgd"]})


def extremes(space: Space, name: str) -> list[Any]:
    """A choice's values, or a range's ends."""
    parameter: Choice | Range = space.parameters[name]
    return [parameter.low, parameter.high] if isinstance(parameter, Range) else [*parameter.choices]
