"""Images per second of full fine-tuning on one core: 128 px, batch 32, all layers.

    python -m benchmarks.training_speed MANIFEST.csv

Each figure comes from a process of its own, and is the median epoch after one to warm up.
As in a search, every core is busy.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pandas as pd
import torch

from benchmarks import yardstick
from oncotune.trainables.cache import StageCache
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.stages import Images, Inputs
from oncotune.trainables.system import Task
from oncotune.trainables.systems import SYSTEMS

IMAGES, EPOCHS = 64, 3


def oncotune_epoch(backbone: str, rows: pd.DataFrame) -> Callable[[], object]:
    system, task = SYSTEMS["transfer"], Task(tuple(rows.label.unique()), len(rows))
    system.warm_up(threads=1)
    config = system.space(task, Hardware(1, 0, 1), 3600).nearest({"regime": "full"})
    config |= {"backbone": backbone, "size": yardstick.SIZE, "batch_size": 32, "blend": 0}
    images = Images(np.stack([np.asarray(scan) for scan in rows.scan]), rows.target.to_numpy())
    learner, inputs = system.learner(config, task, 0), Inputs(images, {"plain": ()}, StageCache())
    return lambda: learner.step(inputs, images.labels)


def images_per_second(arm: str, backbone: str, manifest: Path) -> float:
    torch.set_num_threads(1)
    rows = yardstick.read_rows(manifest, careful=arm != "plain")
    rows = rows[rows.split == "train"].sample(IMAGES, random_state=0)
    if arm == "oncotune":
        epoch = oncotune_epoch(backbone, rows)
    else:
        config = yardstick.FIRST_CHOICE | {"backbone": backbone}
        epoch = yardstick.FineTuning(config, rows, careful=arm == "careful").train_epoch
    ends = []
    for _ in range(1 + EPOCHS):
        epoch()
        ends.append(time.perf_counter())
    return IMAGES / median(np.diff(ends))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    manifest = parser.parse_args().manifest
    cases = list(product(("plain", "careful", "oncotune"), yardstick.BACKBONES))
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        speeds = {case: pool.submit(images_per_second, *case, manifest) for case in cases}
        table = pd.Series({case: speed.result() for case, speed in speeds.items()}).unstack()
    table["geometric mean"] = table.apply(geometric_mean, axis=1)
    table["oncotune's lead"] = table["geometric mean"]["oncotune"] / table["geometric mean"]
    print(table.round(2).to_string())
