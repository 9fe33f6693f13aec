"""What `fuzzy-cnn` searches, and how it is put together."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import Field

from oncotune.searchers.space import Config
from oncotune.trainables.knobs import (
    Count,
    Knobs,
    Positive,
    Size,
    TabledSystem,
    among,
    between,
    training,
)
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import Learner, Task


class FuzzyCNN(TabledSystem):
    summary = "The fuzzy-CNN paper: a clustered region's features, selected by MCSO"
    heavy_module: ClassVar = "oncotune.trainables.systems.fuzzy_cnn.learner"

    def knobs(self, task: Task) -> Knobs:
        cnn, network = {"classifier": ["fuzzy", "cnn"]}, {"classifier": ["fuzzy", "cnn", "gru"]}
        generations = Annotated[int, Field(ge=1, le=10_000)]
        return {
            "size": among(320, kind=Size),
            "clustering": among("weighted", also=["plain"]),
            "components": among(50, kind=Count),
            "selection": among("chicken", also=["cso", "none"]),
            "generations": among(50, kind=generations, selection=["chicken", "cso"]),
            "classifier": among("fuzzy", also=["cnn", "gru", "elm", "kelm"]),
            "layers": between(1, 1, 3, Count, step=1, **cnn),
            "filters": between(8, 16, 64, Count, step=8, **cnn),
            "dense": between(16, 64, 128, Count, step=16, **cnn),
            "kernel": among(3, 5, 7, kind=Count, **cnn),
            "activation": among("leaky_relu", "relu", "tanh", **cnn),
            **training(16, 32, ["adam", "rmsprop", "sgd"], 2e-3, **network),
            "c": between(0.01, 1, 1000, Positive, classifier=["elm", "kelm"]),
        }

    def stages(self, config: Config) -> Mapping[str, Chain]:
        from oncotune.trainables.systems.fuzzy_cnn.stages import RegionFeatures

        return {"features": (RegionFeatures(config["size"], config["clustering"] == "weighted"),)}

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.systems.fuzzy_cnn.learner import SelectingLearner

        return SelectingLearner(config, task, seed)
