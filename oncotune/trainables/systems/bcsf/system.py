"""What `bcsf` searches, and how it is put together."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field

from oncotune.searchers.space import Config
from oncotune.trainables.knobs import (
    Count,
    Dropout,
    Knobs,
    Positive,
    Share,
    Size,
    TabledSystem,
    among,
    between,
)
from oncotune.trainables.parameters import OPTIMIZERS, TRAINING_TYPES, TrunkName
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import Learner, Task

BACKBONES = "mobilenetv2", "mobilenet", "nasnet_mobile", "vgg16", "vgg19"
LOSSES = "cross_entropy", "kl", "poisson", "hinge", "squared_hinge", "categorical_hinge"
Extent = Annotated[float, Field(ge=0, le=0.5)]


class BCSF(TabledSystem):
    summary = "The Aquila paper: a pretrained backbone, tuned over losses, optimizers and scalers"
    heavy_module: ClassVar = "oncotune.trainables.systems.bcsf.learner"

    def knobs(self, task: Task) -> Knobs:
        on: dict[str, Any] = {"augment": [True]}
        extents = "width_shift", "height_shift", "shear", "zoom"
        return {
            "backbone": among(*BACKBONES, kind=TrunkName),
            "size": among(100, kind=Size),
            "scaler": among("standard", "normal", "minmax", "maxabs", also=["imagenet"]),
            "learn_ratio": between(0.0, 0.25, 1.0, Share, step=0.05),
            "dropout": between(0, 0.3, 0.6, Dropout),
            "loss": among(*LOSSES),
            "optimizer": among(*OPTIMIZERS[:8], also=OPTIMIZERS),
            "momentum": among(0.0, kind=TRAINING_TYPES["momentum"], optimizer=["sgd"]),
            "learning_rate": among(1e-3, kind=Positive),
            "schedule": among("cosine", also=["constant"]),
            "epochs": among(5, kind=Count),
            "batch_size": between(4, 32, 48, TRAINING_TYPES["batch_size"], step=4),
            "balance": among(True, also=[False]),
            "augment": among(True, False),
            "rotation": between(0, 15, 45, Annotated[float, Field(ge=0, le=180)], **on),
            **dict.fromkeys(extents, between(0, 0.1, 0.25, Extent, **on)),
            "horizontal_flip": among(True, False, **on),
            "vertical_flip": among(False, True, **on),
            "darkest": between(0.5, 0.8, 1, Positive, **on),
            "brightest": between(1, 1.2, 2, Positive, **on),
        }

    def stages(self, config: Config) -> Mapping[str, Chain]:
        from oncotune.trainables.systems.bcsf.learner import chains

        return chains(config)

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.systems.bcsf.learner import BalancedLearner

        return BalancedLearner(config, len(task.classes), seed)
