"""The peer: a search put together from Ray Tune, Optuna's TPE, ASHA and timm.

    python -m benchmarks.yardstick MANIFEST.csv --seconds 600 --careful --out curve.csv

Each core fine-tunes one pretrained backbone at a time from a torchvision DataLoader. `--careful`
is the expert's version: a good first configuration, five random trials instead of ten, a zeroed
head, images decoded once, reused actors, channels-last tensors and a fused optimizer.

The curve has a row per epoch. Its clock starts with the process. The test AUC in it steers
nothing, and the time that it takes is given back.
"""

import argparse
import sys
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

LAUNCHED = time.time()  # A user waits for the imports below too.

import optuna
import pandas as pd
import ray
import timm
import torch
from PIL import Image
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch
from sklearn.metrics import roc_auc_score
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

from oncotune.platform.embedded import private_ray

SIZE = 128
EPOCHS = 9
BACKBONES = ["resnet18.a1_in1k", "mobilenetv2_100.ra_in1k", "efficientnet_b0.ra_in1k"]
# Each parameter's range, and the expert's first choice.
PARAMETERS = {
    "backbone": (tune.choice(BACKBONES), "efficientnet_b0.ra_in1k"),
    "learning_rate": (tune.loguniform(1e-4, 1e-2), 1e-3),
    "weight_decay": (tune.loguniform(1e-5, 1e-1), 1e-2),
    "batch_size": (tune.choice([16, 32]), 32),
    "dropout": (tune.uniform(0.0, 0.5), 0.2),
    "rotation": (tune.uniform(0.0, 30.0), 15.0),
}
FIRST_CHOICE = {name: first for name, (_, first) in PARAMETERS.items()}


def open_scan(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB").resize((SIZE, SIZE), Image.Resampling.BILINEAR)


def read_rows(manifest: Path, careful: bool) -> pd.DataFrame:
    rows = pd.read_csv(manifest)
    paths = [manifest.resolve().parent / name for name in rows.image]
    scans = [open_scan(path) for path in paths] if careful else paths
    return rows.assign(
        scan=pd.Series(scans, dtype=object), target=pd.factorize(rows.label, sort=True)[0]
    )


class Scans(Dataset):
    def __init__(self, rows: pd.DataFrame, split: str, *augmentations: v2.Transform) -> None:
        part = rows[rows.split == split]
        self.scans, self.targets = part.scan.tolist(), part.target.tolist()
        scale = v2.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
        self.prepare = v2.Compose(
            [*augmentations, v2.ToImage(), v2.ToDtype(torch.float32, scale=True), scale]
        )

    def __len__(self) -> int:
        return len(self.scans)

    def __getitem__(self, row: int) -> tuple[torch.Tensor, int]:
        scan = self.scans[row]
        return self.prepare(open_scan(scan) if isinstance(scan, Path) else scan), self.targets[row]


class FineTuning:
    def __init__(self, config: dict, rows: pd.DataFrame, careful: bool) -> None:
        self.rows = rows
        self.layout = torch.channels_last if careful else torch.contiguous_format
        self.model = timm.create_model(
            config["backbone"],
            pretrained=True,
            num_classes=rows.target.nunique(),
            drop_rate=config["dropout"],
        ).to(memory_format=self.layout)
        if careful:
            torch.nn.init.zeros_(self.model.get_classifier().weight)
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(),
            lr=config["learning_rate"],
            weight_decay=config["weight_decay"],
            fused=careful,
        )
        affine = v2.RandomAffine(config["rotation"], translate=(0.05, 0.05), scale=(0.9, 1.1))
        scans = Scans(rows, "train", v2.RandomHorizontalFlip(), affine)
        self.batches = DataLoader(scans, config["batch_size"], shuffle=True, drop_last=True)
        self.schedule = torch.optim.lr_scheduler.CosineAnnealingLR(
            self.optimizer, EPOCHS * len(self.batches)
        )

    def train_epoch(self) -> None:
        self.model.train()
        for images, targets in self.batches:
            self.optimizer.zero_grad()
            logits = self.model(images.to(memory_format=self.layout))
            functional.cross_entropy(logits, targets).backward()
            self.optimizer.step()
            self.schedule.step()

    @torch.inference_mode()
    def auc(self, split: str) -> float:
        self.model.eval()
        scans = Scans(self.rows, split)
        logits = torch.cat([self.model(images) for images, _ in DataLoader(scans, 32)])
        truth = functional.one_hot(torch.tensor(scans.targets), logits.shape[1])
        return float(roc_auc_score(truth, logits.softmax(1).nan_to_num(), average="macro"))


def run_trial(config: dict, rows: pd.DataFrame, careful: bool, seed: int) -> None:
    torch.manual_seed(seed)
    tuning = FineTuning(config, rows, careful)
    for _ in range(EPOCHS):
        tuning.train_epoch()
        validation = tuning.auc("val")
        paused = time.time()
        test = tuning.auc("test")
        tune.report({"validation": validation, "test": test, "refund": time.time() - paused})


@dataclass
class Clock(tune.Stopper):
    """Notes when each epoch ends, and stops the search when its time is spent."""

    seconds: float
    workers: int
    refunded: float = 0
    epochs: dict[tuple[str, int], dict] = field(default_factory=dict)

    def elapsed(self) -> float:
        return time.time() - LAUNCHED - self.refunded

    def __call__(self, trial_id: str, result: dict) -> bool:
        epoch = trial_id, result["training_iteration"]
        if epoch not in self.epochs:  # Tune repeats a trial's last result.
            self.refunded += result["refund"] / self.workers
            scores = {k: v for k, v in result.items() if k.startswith(("validation", "test"))}
            self.epochs[epoch] = {"seconds": self.elapsed(), "trial": trial_id} | scores
            print(self.epochs[epoch], file=sys.stderr, flush=True)
        return False

    def stop_all(self) -> bool:
        return self.elapsed() > self.seconds


def search(
    trial, parameters: dict, epochs: int, seconds: float, careful: bool, seed: int
) -> pd.DataFrame:
    """`trial()` gives the trainable, once Ray is running."""
    first_choice = {name: first for name, (_, first) in parameters.items()}
    searcher = OptunaSearch(
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=5 if careful else 10),
        points_to_evaluate=[first_choice] if careful else None,
    )
    with private_ray() as scratch:
        workers = int(ray.cluster_resources()["CPU"])
        clock = Clock(seconds, workers)
        tune.Tuner(
            trial(),
            param_space={name: domain for name, (domain, _) in parameters.items()},
            tune_config=tune.TuneConfig(
                metric="validation",
                mode="max",
                num_samples=-1,
                search_alg=searcher,
                scheduler=ASHAScheduler(max_t=epochs, grace_period=1, reduction_factor=3),
                max_concurrent_trials=workers,
                reuse_actors=careful,
            ),
            run_config=tune.RunConfig(storage_path=str(scratch), verbose=0, stop=clock),
        ).fit()
    return pd.DataFrame(clock.epochs.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--careful", action="store_true")
    given = parser.parse_args()
    rows = read_rows(given.manifest, given.careful)
    trial = partial(
        tune.with_parameters, run_trial, rows=rows, careful=given.careful, seed=given.seed
    )
    curve = search(trial, PARAMETERS, EPOCHS, given.seconds, given.careful, given.seed)
    curve.to_csv(given.out, index=False)
