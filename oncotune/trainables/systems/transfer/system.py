"""The default classification system."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from oncotune.searchers.space import Config, Space
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.parameters import (
    LARGEST_SIZE,
    PRETRAINED_TYPES,
    SMALLEST_SIZE,
    TRAINING_TYPES,
    Committee,
    extremes,
    members,
)
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import Learner, System, Task
from oncotune.trainables.systems.transfer.space import opening_moves, transfer_space


def networks(space: Space) -> set[tuple[str, int]]:
    """The backbones that a space can ask for, with their sizes."""
    regimes, wanted = set(extremes(space, "regime")), set()
    tuned = regimes - {"frozen"}
    if tuned:
        wanted |= {(name, max(extremes(space, "size"))) for name in extremes(space, "backbone")}
    if "frozen" in regimes or any(extremes(space, "blend")):
        wanted.update(*(members(committee).values() for committee in extremes(space, "features")))
    return wanted


class Transfer(System):
    summary = "Pretrained backbones, frozen or tuned"
    heavy_module: ClassVar = "oncotune.trainables.systems.transfer.stages"
    regime_prices: ClassVar = {"frozen": 1, "tail": 2, "full": 3}

    def types(self, task: Task) -> Mapping[str, Any]:
        return {
            **TRAINING_TYPES,
            **PRETRAINED_TYPES,
            "features": Committee,
            "l2": Annotated[float, Field(gt=0)],
            "size": Annotated[int, Field(ge=SMALLEST_SIZE, le=LARGEST_SIZE)],
            "dropout": Annotated[float, Field(ge=0, lt=1)],
            "blend": Annotated[float, Field(ge=0, lt=1)],
        }

    def space(self, task: Task, hardware: Hardware, seconds: float) -> Space:
        return transfer_space(task, hardware, seconds)

    def opening(self, space: Space) -> list[Config]:
        return opening_moves(space)

    def backbones(self, space: Space) -> set[str]:
        return {name for name, _ in networks(space)}

    def resolution(self, space: Space) -> int:
        return max(size for _, size in networks(space))

    def stages(self, config: Config) -> Mapping[str, Chain]:
        from oncotune.trainables.imaging.views import View
        from oncotune.trainables.systems.transfer.fine_tuning import VIEWS
        from oncotune.trainables.systems.transfer.stages import Features, Prefix

        chains: dict[str, Chain] = {"plain": ()}
        if config.get("blend", 1):
            committee = members(config["features"])
            chains |= {member: (Features(*network),) for member, network in committee.items()}
        if config["regime"] == "tail":
            prefix = Prefix(config["backbone"], config["size"], config["tail_stages"])
            chains["plain"] = (prefix,)
            for number in range(VIEWS):
                view = View(config["augmentation"], number, config["size"])
                chains[f"view {number}"] = (prefix,) if view.preset == "none" else (view, prefix)
        return chains

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.systems.transfer.blend import Blend
        from oncotune.trainables.systems.transfer.fine_tuning import fine_tuning
        from oncotune.trainables.systems.transfer.frozen_head import FrozenHead

        head = FrozenHead(list(members(config["features"])), config["l2"])
        if config["regime"] == "frozen":
            return head
        tuned = fine_tuning(config, len(task.classes), seed)
        return Blend(tuned, head, config["blend"]) if config["blend"] else tuned
