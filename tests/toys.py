"""A system that needs no torch and does as its configuration says.

`python -m tests.toys ...` is the `oncotune` command with this system added.
"""

import math
import os
import time

import numpy as np
from PIL import Image

from oncotune.searchers.space import Choice, Range, Space
from oncotune.trainables.cache import StageCache
from oncotune.trainables.rerun import Rerun, rerun
from oncotune.trainables.runner import Runner
from oncotune.trainables.stages import Inputs
from oncotune.trainables.system import Learner, System

CURVES = {"peak": (0.6, 0.9, 0.7), "nan": (1.0, math.nan, 1.0)}


def gpu_share():
    import ray

    return ray.get_runtime_context().get_assigned_resources()["GPU"]


class ToyLearner(Learner):
    """Gets a chosen share of the images right at each step."""

    def __init__(self, config):
        self.config, self.done = config, 0
        rising = [config["skill"] * (0.6 + step / 10) for step in range(1, 5)]
        self.curve = CURVES.get(config["habit"], rising)
        self.steps = len(self.curve)

    def step(self, inputs, labels):
        if self.config["habit"] == "raise":
            raise ArithmeticError("the toy broke")
        if self.config["habit"] == "die":
            os._exit(1)
        if self.config["habit"] == "greedy" and gpu_share() < 0.5:
            raise RuntimeError("CUDA out of memory")
        time.sleep(1000 if self.config["habit"] == "hang" else self.config["pause"])
        self.done += 1
        return 1 - self.curve[self.done - 1]

    def predict(self, inputs):
        bright = inputs["pixels"].mean((1, 2, 3)) > 127
        right = np.arange(len(bright)) < round(self.curve[self.done - 1] * len(bright))
        return np.where((bright == right)[:, None], [0.2, 0.8], [0.8, 0.2])

    def save(self, folder):
        (folder / "done.safetensors").write_text(str(self.done))

    def load(self, folder):
        self.done = int((folder / "done.safetensors").read_text())


class Toy(System):
    def space(self, task, hardware, seconds):
        return Space(
            {
                "skill": Range(0.0, 0.8, default=0.3),
                "habit": Choice(["rise"]),
                "pause": Choice([0]),
                "optimizer": Choice(["adam", "sgd"]),
                "momentum": Range(0.0, 1.0, when={"optimizer": ["sgd"]}),
            }
        )

    def stages(self, config):
        return {"pixels": ()}

    def learner(self, config, task, seed):
        return ToyLearner(config)

    def resolution(self, space):
        return 32


class ShadowLearner(Learner):
    """Marks what is dark, the more exactly the higher its skill."""

    steps = 1

    def __init__(self, config):
        self.level = 100 - 40 * config["skill"]

    def step(self, inputs, labels):
        return 1.0

    def predict(self, inputs):
        from scipy import ndimage, special

        grey = ndimage.uniform_filter(inputs["pixels"].astype(np.float32), (0, 3, 3, 0))
        return special.expit((self.level - grey) / 5).transpose(0, 3, 1, 2)

    def save(self, folder):
        (folder / "nothing.safetensors").touch()

    def load(self, folder):
        pass


class ToyMasks(Toy):
    task = "segment"

    def learner(self, config, task, seed):
        return ShadowLearner(config)


def write_toy_data(folder):
    """50 images of dim or bright noise, of which 10 will validate and 10 test."""
    folder.mkdir(parents=True)
    rng, rows = np.random.default_rng(0), ["image,label,group"]
    for number in range(50):
        noise = rng.integers(0, 128, (32, 32)) + 128 * (number % 2)
        Image.fromarray(noise.astype(np.uint8)).save(folder / f"{number}.png")
        rows.append(f"{number}.png,{('dim', 'light')[number % 2]},p{number}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder / "manifest.csv"


def predictor(system, config, task, weights):
    """One saved model, at the precision at which it trained."""
    learner = system.learner(config, task, seed=0)
    learner.load(weights)
    return lambda images: learner.predict(Inputs(images, system.stages(config), StageCache()))


def run_without_ray(conductor, problems, scratch, on_turn, site):
    """Gives each running trial one step in turn."""
    runners = {}
    while not conductor.is_over():
        while started := conductor.next_job():
            trial, job = started
            problem = problems[trial.system]
            problem.system.warm_up(problem.threads)
            if isinstance(job, Rerun):
                conductor.report_rerun(trial, job.fold, rerun(problem, job))
            else:
                runners[trial.id] = Runner(problem, job)
        for number in list(runners):
            conductor.report(conductor.trials[number], runners[number].step())
            if conductor.trials[number].state != "running":
                del runners[number]
        on_turn()


if __name__ == "__main__":
    from oncotune.cli.commands import main
    from oncotune.trainables.systems import SYSTEMS
    from tests import toys

    SYSTEMS["toy"] = toys.Toy()
    main()
