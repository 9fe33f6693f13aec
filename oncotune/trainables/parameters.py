"""Parameters that several systems share: what users may give, and where to search."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from oncotune.searchers.space import Choice, Range, Space
from oncotune.trainables.networks.pretrained import ARCHIVES, timm_name

SMALLEST_SIZE, LARGEST_SIZE = 32, 1024
OPTIMIZERS = (
    "adam",
    "nadam",
    "adagrad",
    "adadelta",
    "adamax",
    "rmsprop",
    "sgd",
    "nesterov",
    "adamw",
)
BACKBONE_PARAMETERS = ("backbone", "features")
NO_BACKBONE = "none"
# Of the pyramid that a segmenter takes from its backbone.
LEVELS = 4


def check_backbone(name: str) -> str:
    timm_name(name)
    return name


def check_trunk(name: str) -> str:
    return name if name in ARCHIVES else check_backbone(name)


def members(committee: str) -> dict[str, tuple[str, int]]:
    """`a@224+b@128` names two backbones and the size that each sees. The size defaults to 224."""
    parts = (member.partition("@") for member in committee.replace(" ", "").split("+"))
    return {f"{name}@{size or 224}": (name, int(size or 224)) for name, _, size in parts}


def within(value: str) -> set[str]:
    """The backbones that a value of one of the `BACKBONE_PARAMETERS` names."""
    return {name for name, _ in members(value).values()} - {NO_BACKBONE}


def check_committee(committee: str) -> str:
    for name, size in members(committee).values():
        check_backbone(name)
        if not SMALLEST_SIZE <= size <= LARGEST_SIZE:
            raise ValueError(f"sizes run from {SMALLEST_SIZE} to {LARGEST_SIZE}")
    return committee


Committee = Annotated[str, AfterValidator(check_committee)]
TrunkName = Annotated[str, AfterValidator(check_trunk)]
TRAINING_TYPES: dict[str, Any] = {
    "epochs": Annotated[int, Field(ge=1)],
    "batch_size": Annotated[int, Field(ge=2)],
    "optimizer": Literal[OPTIMIZERS],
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
