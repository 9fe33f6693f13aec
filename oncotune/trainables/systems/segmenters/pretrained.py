"""The default segmentation system: smp's decoders over pretrained encoders, at three costs."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from oncotune.searchers.space import Choice, Config, Range, Space
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.parameters import LARGEST_SIZE, LEVELS, PRETRAINED_TYPES
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import RERUNS, Learner, System, Task
from oncotune.trainables.systems.segmenters.space import (
    MASK_TYPES,
    epochs_of_one_second,
    training_parameters,
)

CACHED = {"regime": ["frozen", "tail"]}
TUNED = {"regime": ["tail", "full"]}
SIZES = (96, 128, 160, 224)
VIEWS = 4
# A larger size, or a dearer regime, is worth it once the budget gives it this many epochs.
ENOUGH_EPOCHS = 10
# Seconds that a reference core needs for one image at 160 px: to tune the whole of ConvNeXt-Atto,
# and to cache a view and train on it under DINOv2.
FULL_SECONDS = 0.106
VIEW_SECONDS = 0.17
CACHED_SECONDS = {"tail": 0.155, "frozen": 0.033}
# Transformers forget their pretraining at rates that suit convolutions.
TRANSFORMER_RATE = 0.03


def area(size: int) -> float:
    return (size / 160) ** 2


def frozen_levels(config: Config) -> int:
    return {"frozen": LEVELS, "full": 0}.get(
        config["regime"], LEVELS - config.get("tail_stages", 0)
    )


class Segmenter(System):
    summary = "Decoders over pretrained encoders, frozen or tuned"
    task: ClassVar = "segment"
    regime_prices: ClassVar = {"frozen": 1, "tail": 2, "full": 3}
    heavy_module: ClassVar = "oncotune.trainables.systems.segmenters.learners"

    def types(self, task: Task) -> Mapping[str, Any]:
        return {
            **MASK_TYPES,
            **PRETRAINED_TYPES,
            "size": Annotated[int, Field(ge=64, le=LARGEST_SIZE, multiple_of=32)],
            "decoder": Literal["unet", "fpn", "segformer"],
            "tail_stages": Annotated[int, Field(ge=1, lt=LEVELS)],
            "views": Annotated[int, Field(ge=1, le=100)],
            "encoder_rate": Annotated[float, Field(gt=0)],
        }

    def space(self, task: Task, hardware: Hardware, seconds: float) -> Space:
        work = epochs_of_one_second(task, hardware, seconds)
        # Longer training gains less than an ensemble of reruns, once a turn gives enough epochs.
        turns = 1 + math.ceil(RERUNS / hardware.workers)
        work /= turns if work / turns >= ENOUGH_EPOCHS * FULL_SECONDS else 1
        epochs = {size: work / (FULL_SECONDS * area(size)) for size in SIZES}
        size = max((size for size in SIZES if epochs[size] >= ENOUGH_EPOCHS), default=SIZES[0])
        return Space(
            {
                "regime": Choice(["frozen", "tail", "full"], "full"),
                "backbone": Choice(["convnext_atto", "dinov2_small"], "convnext_atto"),
                "decoder": Choice(["unet", "fpn", "segformer"], "unet"),
                "size": Choice(SIZES[: max(SIZES.index(size), 1) + 1][-3:], size),
                "tail_stages": Choice([1, 2], 1, {"regime": ["tail"]}),
                "views": Choice([VIEWS], VIEWS, CACHED),
                "encoder_rate": Range(0.01, 0.5, True, None, 0.15, TUNED),
                **training_parameters(epochs[size], "strong"),
            }
        )

    def opening(self, space: Space) -> list[Config]:
        """A quick answer, the default, and then DINOv2 in the time that the default takes."""
        default = space.default
        spare = default["epochs"] * FULL_SECONDS - VIEWS * VIEW_SECONDS
        regime = "tail" if spare / CACHED_SECONDS["tail"] >= ENOUGH_EPOCHS else "frozen"
        transformer = {
            "regime": regime,
            "backbone": "dinov2_small",
            "encoder_rate": TRANSFORMER_RATE,
            "epochs": int(spare / CACHED_SECONDS[regime]),
        }
        quick = {"regime": "frozen", "decoder": "segformer", "epochs": 1}
        return [space.nearest(c) for c in (quick, {}, *[transformer] * (spare > 0))]

    def stages(self, config: Config) -> Mapping[str, Chain]:
        from oncotune.trainables.imaging.views import PairedView
        from oncotune.trainables.networks.pyramid import input_size
        from oncotune.trainables.systems.segmenters.stages import Levels

        if not (frozen := frozen_levels(config)):
            return {"pixels": (), "plain": ()}
        size = input_size(config["backbone"], config["size"])
        levels = Levels(config["backbone"], size, frozen)
        chains: dict[str, Chain] = {"pixels": (), "plain": (levels,)}
        for number in range(config["views"]):
            view = PairedView(config["augmentation"], number, size)
            chains[f"view {number}"] = (levels,) if view.preset == "none" else (view, levels)
        return chains

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.networks.compute import seeded
        from oncotune.trainables.networks.pyramid import Pyramid
        from oncotune.trainables.systems.segmenters.learners import CachedMaskLearner, MaskLearner
        from oncotune.trainables.systems.segmenters.network import EncoderDecoder

        encoder = Pyramid(config["backbone"], config["size"], frozen_levels(config))
        with seeded(seed):
            network = EncoderDecoder(encoder, config["decoder"], len(task.classes))
        learner = CachedMaskLearner if encoder.frozen else MaskLearner
        return learner(network, config, seed, encoder.size)
