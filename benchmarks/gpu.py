"""On a GPU, without Ray: every system beside its CPU result, and training beside a stock loop.

    python -m benchmarks.gpu [--parts systems speed]

It uses phantoms, and exits with 1 if a system fails or disagrees with the CPU.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pandas as pd
import timm
import torch
from huggingface_hub.constants import HF_HOME
from PIL import Image
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from oncotune.data.phantoms import CLASSES, draw_phantom
from oncotune.trainables.cache import StageCache
from oncotune.trainables.ensemble import Ensemble, Member
from oncotune.trainables.hardware import Hardware
from oncotune.trainables.networks.pretrained import timm_name
from oncotune.trainables.runner import Assignment, Problem, Runner
from oncotune.trainables.stages import Images, Inputs
from oncotune.trainables.system import Task
from oncotune.trainables.systems import PAPER_NETWORKS, SYSTEMS

TUNED = {"features": "convnext_atto@96", "backbone": "convnext_atto", "size": 96, "epochs": 4}
MASKS = {"backbone": "efficientnet_b0", "size": 96, "epochs": 12, "batch_size": 8}
CASES = {
    **{f"transfer {r}": ("transfer", TUNED | {"regime": r}) for r in ("frozen", "tail", "full")},
    "bcsf": ("bcsf", {"batch_size": 8}),
    "lstm": ("lstm", {"backbone": "efficientnet_b0", "size": 96, "epochs": 8, "batch_size": 8}),
    "bdhoa-cnn": ("bdhoa-cnn", {"generations": 10}),
    "bilstm": ("bilstm", {"size": 96, "batch_size": 8}),
    "fuzzy-cnn": ("fuzzy-cnn", {"generations": 4}),
    **{f"segmenter {r}": ("segmenter", MASKS | {"regime": r}) for r in ("frozen", "tail", "full")},
    **{name: (name, {"epochs": 12, "batch_size": 8}) for name in PAPER_NETWORKS},
}
# For the same weights. Filters round to whole levels, so a few pixels land on the other side.
MOST_GAP = 0.02
# For scores after training on each, which draw other random numbers.
MOST_SHORTFALL = 0.1
BACKBONES = "resnet18", "mobilenetv2", "efficientnet_b0", "convnext_atto"
IMAGES, SIZE, BATCH, EPOCHS, LOADERS = 512, 224, 32, 10, 8


def phantoms(count: int, side: int, seed: int, task: str = "classify") -> Images:
    rng, labels = np.random.default_rng(seed), np.arange(count) % len(CLASSES)
    pixels, masks = zip(*(draw_phantom(rng, CLASSES[n], side) for n in labels), strict=True)
    return Images(np.stack(pixels)[..., None], labels if task == "classify" else np.sign(masks))


def problem_of(case: str) -> tuple[Problem, dict]:
    name, changes = CASES[case]
    system = SYSTEMS[name]
    classes, metric = (CLASSES, "auc") if system.task == "classify" else (("lesion",), "net_dice")
    task = Task(classes, 800, metric, system.task)
    system.warm_up(threads=2)
    wide = system.space(task, Hardware(2, 0, 2), 3600 if "regime" in changes else 600)
    config = wide.nearest(changes)
    config |= {key: value for key, value in changes.items() if key in config}
    images = phantoms(120, 128, 0, system.task), phantoms(60, 128, 1, system.task)
    return Problem(system, task, *images, StageCache(1e9)), config


def train(case: str, folder: Path) -> dict:
    problem, config = problem_of(case)
    runner, began = Runner(problem, Assignment(config, 0, folder)), time.perf_counter()
    scores = [runner.step()["score"] for _ in range(runner.steps)]
    best = len(scores) - scores[::-1].index(max(scores))
    return {"score": max(scores), "s": time.perf_counter() - began, "saved": folder / str(best)}


def predict(case: str, saved: Path) -> np.ndarray:
    problem, config = problem_of(case)
    ensemble = Ensemble([Member(problem.system, config, [saved], False)], problem.task)
    return ensemble.predict(problem.validation.pixels[:16])


def hide_gpus() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def check_systems(scratch: Path) -> pd.DataFrame:
    """Each is trained on both. The GPU's model then predicts on both, in float32."""
    workers, rows = max((os.cpu_count() or 1) // 3, 1), {}
    with ProcessPoolExecutor(workers, get_context("spawn"), hide_gpus) as cpu:
        by_cpu = {case: cpu.submit(train, case, scratch / "cpu" / case) for case in CASES}
        by_gpu = {case: train(case, scratch / "gpu" / case) for case in CASES}
        again = {case: cpu.submit(predict, case, by_gpu[case]["saved"]) for case in CASES}
        for case in CASES:
            gap = np.abs(predict(case, by_gpu[case]["saved"]) - again[case].result()).max()
            rows[case] = {"gap": gap} | {
                f"{where} {name}": run[name]
                for name in ("score", "s")
                for where, run in (("CPU", by_cpu[case].result()), ("GPU", by_gpu[case]))
            }
    return pd.DataFrame(rows).T


def our_epoch(backbone: str, images: Images, replay: bool = True) -> Callable[[], object]:
    system, task = SYSTEMS["transfer"], Task(CLASSES, IMAGES)
    config = system.space(task, Hardware(1, 1, 1), 3600).nearest({"regime": "full"})
    config |= {"backbone": backbone, "size": SIZE, "batch_size": BATCH, "blend": 0}
    system.warm_up(threads=1)
    learner = system.learner(config, task, 0)
    learner.replayer = learner.replayer if replay else None
    return partial(learner.step, Inputs(images, {"plain": ()}, StageCache()), images.labels)


class Scans(list):
    prepare = v2.Compose(
        [
            v2.RandomHorizontalFlip(),
            v2.RandomAffine(10, translate=(0.05, 0.05), scale=(0.92, 1.12)),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
        ]
    )

    def __getitem__(self, row: int) -> tuple[torch.Tensor, int]:
        scan, label = super().__getitem__(row)
        return self.prepare(scan), label


def stock_epoch(backbone: str, images: Images, careful: bool) -> Callable[[], object]:
    """Both hold decoded images and keep their loaders. The careful one is an expert's."""
    pictures = (Image.fromarray(own[..., 0]).convert("RGB") for own in images.pixels)
    scans = Scans(zip(pictures, images.labels.tolist(), strict=True))
    loader = DataLoader(
        scans, BATCH, shuffle=True, num_workers=LOADERS, pin_memory=True, persistent_workers=True
    )
    torch.backends.cudnn.allow_tf32 = True  # The default, which Oncotune turns off.
    layout = torch.channels_last if careful else torch.contiguous_format
    model = timm.create_model(timm_name(backbone), num_classes=len(CLASSES))
    model.to("cuda", memory_format=layout)
    optimizer = torch.optim.AdamW(model.parameters(), fused=careful or None)

    def epoch() -> None:
        for batch, labels in loader:
            batch = batch.to("cuda", memory_format=layout, non_blocking=True)
            with torch.autocast("cuda", torch.bfloat16, enabled=careful):
                loss = functional.cross_entropy(model(batch), labels.cuda(non_blocking=True))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    return epoch


def time_training() -> pd.DataFrame:
    """Images a second, in the median epoch and over a whole trial with its first epoch."""
    images, rows = phantoms(IMAGES, SIZE, 0), {}
    arms = {
        "stock": partial(stock_epoch, careful=False),
        "careful": partial(stock_epoch, careful=True),
        "oncotune, no replay": partial(our_epoch, replay=False),
        "oncotune": our_epoch,
    }
    for arm, make in arms.items():
        for backbone in BACKBONES:
            make(backbone, images)()  # As in a reused worker, cuDNN has met these shapes.
            epoch, ends = make(backbone, images), [time.perf_counter()]
            for _ in range(EPOCHS):
                epoch()
                torch.cuda.synchronize()
                ends.append(time.perf_counter())
            rows["median epoch", arm, backbone] = IMAGES / median(np.diff(ends))
            rows["whole trial", arm, backbone] = IMAGES * EPOCHS / (ends[-1] - ends[0])
    table = pd.Series(rows).unstack()
    return table.assign(mean=table.apply(geometric_mean, axis=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = ["speed", "systems"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("There is no GPU here.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    if "speed" in given.parts:
        print(time_training().round().to_string(), flush=True)
    if "systems" in given.parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            os.environ["HF_HOME"] = HF_HOME
            checked = check_systems(Path(scratch))
        print(checked.to_string(float_format="{:.3g}".format))
        learnt = checked["CPU score"] - checked["GPU score"] <= MOST_SHORTFALL
        sys.exit(int(not (learnt & (checked.gap <= MOST_GAP)).all()))
