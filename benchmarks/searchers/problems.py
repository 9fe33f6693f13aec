"""Tuning problems that are quick to evaluate. Higher scores are better."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from oncotune.searchers.space import Choice, Config, Range, Space

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

EPOCHS = 52
LCBENCH = Space(
    {
        "batch_size": Range(16, 512, log=True, step=1),
        "learning_rate": Range(1e-4, 0.1, log=True),
        "momentum": Range(0.1, 0.99),
        "weight_decay": Range(1e-5, 0.1),
        "num_layers": Range(1, 5, step=1),
        "max_units": Range(64, 1024, log=True, step=1),
        "max_dropout": Range(0.0, 1.0),
    }
)
MIXED = Space(
    {
        "model": Choice(["cnn", "transformer", "linear"]),
        "depth": Range(1, 8, step=1, when={"model": ["cnn", "transformer"]}),
        "kernel": Choice([3, 5, 7], when={"model": ["cnn"]}),
        "heads": Choice([2, 4, 8], when={"model": ["transformer"]}),
        "optimizer": Choice(["adam", "sgd", "rmsprop"]),
        "momentum": Range(0.0, 0.99, when={"optimizer": ["sgd"]}),
        "learning_rate": Range(1e-5, 0.1, log=True),
        "weight_decay": Range(1e-6, 0.1, log=True),
        "dropout": Range(0.0, 0.6),
        "schedule": Choice(["constant", "cosine", "steps"]),
    }
)
AUGMENTED = {"augment": [True]}
AQUILA_PAPER = Space(
    {
        "loss": Choice(["entropy", "kl", "poisson", "hinge", "squared", "categorical"]),
        "optimizer": Choice([f"optimizer {number}" for number in range(8)]),
        "scaler": Choice(["max", "standard", "min-max", "max-abs"]),
        "batch_size": Range(4, 48, step=4),
        "dropout": Range(0.0, 0.6),
        "learn_ratio": Range(0, 100, step=1),
        "augment": Choice([True, False]),
        "rotation": Range(0, 45, step=1, when=AUGMENTED),
        **{name: Range(0.0, 0.25, when=AUGMENTED) for name in ("across", "down", "shear", "zoom")},
        **{name: Choice([True, False], when=AUGMENTED) for name in ("mirror", "flip")},
        "brightness": Range(0.5, 2.0, when=AUGMENTED),
    }
)


@cache
def session(folder: Path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(folder / "model.onnx", options)


@dataclass(frozen=True)
class LCBench:
    """YAHPO Gym's model of real learning curves. The score is validation accuracy."""

    folder: Path
    task: int
    space = LCBENCH
    noise = 0.0

    def _predict(self, epochs: list[int], configs: list[Config]) -> np.ndarray:
        rows = [[e, *map(config.get, self.space.parameters)] for config in configs for e in epochs]
        inputs = {"x_cat": np.full((len(rows), 1), self.task, np.int32), "x_cont": np.float32(rows)}
        return session(self.folder).run(None, inputs)[0].astype(float)

    def scores(self, configs: list[Config]) -> np.ndarray:
        return self._predict([EPOCHS], configs)[:, 1]

    def curve(self, config: Config) -> list[float]:
        return self._predict(list(range(1, EPOCHS + 1)), [config])[:, 1].tolist()

    def seconds(self, config: Config) -> float:
        return max(float(self._predict([EPOCHS], [config])[0, 0]), 1.0)


@dataclass(frozen=True)
class MadeUp:
    """A random landscape with the traits of real ones.

    A few parameters matter most, options move the best value of the numbers beside them, scores
    level off at chance, results are noisy, and a corner of the space diverges.
    """

    space: Space
    task: int
    noise = 0.01

    @cached_property
    def _terms(self) -> tuple[np.ndarray, ...]:
        rng, count = np.random.default_rng(self.task), len(self.space.parameters)
        importance = rng.permutation(1 / np.arange(1, count + 1))
        return importance, rng.uniform(0.1, 0.9, count), rng.random((count, 8)), rng.random(count)

    def scores(self, configs: list[Config]) -> np.ndarray:
        importance, optima, effects, inactive = self._terms
        parameters = self.space.parameters
        points = np.array([self.space.encode(config) for config in configs])
        optimizer = parameters["optimizer"].indices(points[:, list(parameters).index("optimizer")])
        loss = 0
        for j, (name, parameter) in enumerate(parameters.items()):
            if isinstance(parameter, Choice):
                term = effects[j, parameter.indices(points[:, j])]
            else:
                term = 4 * (points[:, j] - optima[j] - 0.3 * (effects[j, optimizer] - 0.5)) ** 2
            active = np.array([name in config for config in configs])
            loss = loss + importance[j] * np.where(active, term, inactive[j] / 2)
        diverges = (points[:, list(parameters).index("dropout")] > 0.8) & (optimizer == 1)
        return np.where(diverges, np.nan, np.exp(-loss))

    def seconds(self, config: Config) -> float:
        return float(np.exp(2 * np.mean(self.space.encode(config)[::2])))
