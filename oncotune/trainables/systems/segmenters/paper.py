"""The Aquila paper's five networks, trained from scratch."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, Literal

from oncotune.searchers.space import Choice, Config, Space
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.parameters import extremes
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import Learner, System, Task
from oncotune.trainables.systems.segmenters.space import (
    MASK_TYPES,
    MOST_EPOCHS,
    epochs_of_one_second,
    training_parameters,
)

SCALES = ("small", "medium", "paper")


@dataclass(frozen=True)
class PaperNetwork(System):
    module: str
    network: str
    widths: tuple[int, int, int]
    """The first level's channels, at each scale."""
    small_seconds: float
    """What an epoch costs a reference core for each image, at the small scale."""
    sizes: tuple[int, int, int] = (96, 160, 256)

    summary = "One of the Aquila paper's five networks, trained from scratch"
    task: ClassVar = "segment"
    heavy_module: ClassVar = "oncotune.trainables.systems.segmenters.learners"

    def types(self, task: Task) -> Mapping[str, Any]:
        return MASK_TYPES | {"scale": Literal["small", "medium", "paper"]}

    def shape(self, scale: str) -> tuple[int, int]:
        return self.widths[SCALES.index(scale)], self.sizes[SCALES.index(scale)]

    def epoch_seconds(self, scale: str) -> float:
        (width, size), (least_width, least_size) = self.shape(scale), self.shape("small")
        return self.small_seconds * (width / least_width) ** 1.5 * (size / least_size) ** 2

    def space(self, task: Task, hardware: Hardware, seconds: float) -> Space:
        work = epochs_of_one_second(task, hardware, seconds)
        epochs = {scale: work / self.epoch_seconds(scale) for scale in SCALES}
        scale = next((s for s in SCALES[::-1] if epochs[s] >= MOST_EPOCHS), "small")
        training = training_parameters(epochs[scale], "light")
        return Space({"scale": Choice([scale], scale), **training})

    def resolution(self, space: Space) -> int:
        return max(self.shape(scale)[1] for scale in extremes(space, "scale"))

    def stages(self, config: Config) -> Mapping[str, Chain]:
        return {"pixels": (), "plain": ()}

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.networks.compute import seeded
        from oncotune.trainables.systems.segmenters.learners import FromScratch, MaskLearner

        build = getattr(import_module(f"oncotune.trainables.networks.{self.module}"), self.network)
        width, size = self.shape(config["scale"])
        with seeded(seed):
            network = FromScratch(build(width, len(task.classes), size))
        return MaskLearner(network, config, seed, size)


PAPER_NETWORKS = {
    "unet": PaperNetwork("unets", "UNet", (8, 16, 64), 0.03),
    "unet++": PaperNetwork("unets", "NestedUNet", (8, 16, 64), 0.05),
    "attention-unet": PaperNetwork("unets", "AttentionUNet", (8, 16, 64), 0.03),
    "vnet": PaperNetwork("unets", "VNet", (8, 16, 16), 0.037),
    "swin-unet": PaperNetwork("swin_unet", "SwinUNet", (16, 32, 64), 0.035, (64, 128, 256)),
}
