"""What `bilstm` searches, and how it is put together."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from oncotune.searchers.space import Config
from oncotune.trainables.knobs import (
    Count,
    Dropout,
    Knobs,
    Size,
    TabledSystem,
    among,
    between,
    training,
)
from oncotune.trainables.parameters import NO_BACKBONE, check_trunk
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import Learner, Task

OptionalTrunk = Annotated[
    str, AfterValidator(lambda name: name if name == NO_BACKBONE else check_trunk(name))
]


class BiLSTM(TabledSystem):
    summary = "The EfficientNet paper: a dilated CNN and an attentive Bi-LSTM, with a learned mix"
    heavy_module: ClassVar = "oncotune.trainables.systems.bilstm.learner"

    def knobs(self, task: Task) -> Knobs:
        hybrid = {"head": ["hybrid"]}
        return {
            "preprocessing": among(True, False),
            "augment": among(True, also=[False]),
            "backbone": among("efficientnet_b0", kind=OptionalTrunk),
            "size": among(160, 224, kind=Size),
            "head": among("hybrid", also=["cnn", "plain"]),
            "layers": among(2, 1, kind=Count, **hybrid),
            "attention": among(True, False, **hybrid),
            "dropout": between(0.1, 0.3, 0.5, Dropout),
            "adaptive_dropout": among(True, also=[False]),
            "frozen_epochs": among(5, kind=Annotated[int, Field(ge=0)]),
            **training(10, 32, ["adam", "rmsprop", "sgd"], 5e-4),
        }

    def stages(self, config: Config) -> Mapping[str, Chain]:
        from oncotune.trainables.systems.bilstm.stages import chains

        return chains(config)

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.systems.bilstm.learner import HybridLearner

        return HybridLearner(config, len(task.classes), seed)
