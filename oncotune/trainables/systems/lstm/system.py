"""What `lstm` searches, and how it is put together."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import Field

from oncotune.searchers.space import Config
from oncotune.trainables.knobs import (
    Count,
    Dropout,
    Knobs,
    Positive,
    Size,
    TabledSystem,
    among,
    between,
    training,
)
from oncotune.trainables.parameters import TrunkName
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import Learner, Task


class LSTM(TabledSystem):
    summary = "The SqueezeNet/DenseNet paper: enhanced regions, frozen features, and an LSTM"
    heavy_module: ClassVar = "oncotune.trainables.systems.lstm.learner"

    def knobs(self, task: Task) -> Knobs:
        return {
            "preprocessing": among("region", "enhanced", "none"),
            "backbone": among("densenet121", "squeezenet", "densenet201", kind=TrunkName),
            "size": among(224, kind=Size),
            "views": among(3, kind=Count),
            "units": among(128, 64, 256, kind=Annotated[int, Field(ge=0, le=4096)]),
            "dropout": between(0, 0.2, 0.5, Dropout),
            **training(9, 16, ["adam", "sgd"], 5e-4),
            "head": among("softmax", "svm", "forest"),
            "c": between(0.1, 1, 100, Positive, head=["svm"]),
        }

    def stages(self, config: Config) -> Mapping[str, Chain]:
        from oncotune.trainables.systems.lstm.stages import chains

        return chains(config)

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.systems.lstm.learner import SequenceLearner

        return SequenceLearner(config, len(task.classes), seed)
