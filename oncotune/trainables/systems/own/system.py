"""Systems around a user's network or estimator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from oncotune.searchers.space import Config, Space
from oncotune.trainables.knobs import Knobs, TabledSystem, among, between, chosen, training
from oncotune.trainables.parameters import TRAINING_TYPES, Committee, extremes, members
from oncotune.trainables.stages import Chain
from oncotune.trainables.system import Learner, Task
from oncotune.trainables.systems.transfer.system import Transfer


@dataclass
class OwnSystem(TabledSystem):
    name: str
    model: Any
    own_knobs: Knobs

    heavy_module: ClassVar = "oncotune.trainables.systems.transfer.stages"

    def shared_knobs(self, task: Task) -> Knobs:
        """What this kind of model has without asking."""
        return {}

    def knobs(self, task: Task) -> Knobs:
        return {**self.shared_knobs(task), **self.own_knobs}


class OwnNetwork(OwnSystem):
    """`model(config, classes)` builds a module from RGB images in [0, 1] to logits."""

    model: Callable[[Config, int], Any]

    def shared_knobs(self, task: Task) -> Knobs:
        return {
            "size": among(128, kind=Transfer().types(task)["size"]),
            "augmentation": among("light", "strong", also=["none"]),
            **training(10, 16, ["adamw"], 1e-3),
            "weight_decay": between(1e-3, 0.05, 0.3, TRAINING_TYPES["weight_decay"]),
        }

    def stages(self, config: Config) -> Mapping[str, Chain]:
        return {"plain": ()}

    def backbones(self, space: Space) -> set[str]:
        return set()

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.networks.compute import seeded
        from oncotune.trainables.systems.own.learner import ColourLearner

        with seeded(seed):
            network = self.model(dict(config), len(task.classes))
        return ColourLearner(network, config, seed)


class OwnBackbone(OwnNetwork):
    """`model` is a pretrained timm name, which is tuned whole."""

    model: Any

    def shared_knobs(self, task: Task) -> Knobs:
        types = Transfer().types(task)
        return {
            "backbone": among(self.model, kind=types["backbone"]),
            **super().shared_knobs(task),
            **training(6, 16, ["adamw"], 5e-4),
            "dropout": between(0, 0.1, 0.5, types["dropout"]),
        }

    def backbones(self, space: Space) -> set[str]:
        return set(extremes(space, "backbone"))

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from oncotune.trainables.systems.transfer.fine_tuning import fine_tuning

        return fine_tuning(config | {"regime": "full"}, len(task.classes), seed)


class OwnEstimator(OwnSystem):
    """`model` is a scikit-learn classifier, which is fitted to frozen backbones' features."""

    def shared_knobs(self, task: Task) -> Knobs:
        return {"features": among("convnext_atto@224", kind=Committee)}

    def resolution(self, space: Space) -> int:
        committees = map(members, extremes(space, "features"))
        return max(size for committee in committees for _, size in committee.values())

    def stages(self, config: Config) -> Mapping[str, Chain]:
        from oncotune.trainables.systems.transfer.stages import Features

        return {name: (Features(*own),) for name, own in members(config["features"]).items()}

    def learner(self, config: Config, task: Task, seed: int) -> Learner:
        from sklearn.base import clone

        from oncotune.trainables.learners.estimators import EstimatorLearner

        estimator = None  # A stored one brings its own settings.
        if self.model is not None:
            given = self.model.get_params()
            seeds = {k: seed for k, v in given.items() if k.endswith("random_state") and v is None}
            estimator = clone(self.model).set_params(**seeds | chosen(config, *given))
        return EstimatorLearner(estimator, *members(config["features"]))


OWN_KINDS: dict[str, type[OwnSystem]] = {
    "network": OwnNetwork,
    "backbone": OwnBackbone,
    "estimator": OwnEstimator,
}
