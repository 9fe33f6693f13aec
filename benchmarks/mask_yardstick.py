"""The peer for masks: smp's U-Net under the careful yardstick's Ray Tune, Optuna and ASHA.

    python -m benchmarks.mask_yardstick MANIFEST.csv --seconds 1200 --out curve.csv

It chooses by validation Dice over images with a lesion, and scores at each image's own size. The
test scores steer nothing, and the time that they take is given back.
"""

from benchmarks import yardstick  # First, as it starts the clock.

# isort: split
import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import segmentation_models_pytorch as smp
import timm
import torch
from PIL import Image
from ray import tune
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision import tv_tensors
from torchvision.transforms import v2

SIZE = 160
EPOCHS = 18
PARAMETERS = {
    name: yardstick.PARAMETERS[name]
    for name in ("backbone", "learning_rate", "weight_decay", "rotation")
} | {"batch_size": (tune.choice([8, 16]), 8), "dice_share": (tune.uniform(0.2, 0.8), 0.5)}


def read_rows(manifest: Path) -> pd.DataFrame:
    rows, folder = pd.read_csv(manifest), manifest.resolve().parent
    scans = [Image.open(folder / name).convert("RGB").resize((SIZE, SIZE)) for name in rows.image]
    masks = [
        np.any([np.asarray(Image.open(folder / n).convert("L")) > 127 for n in cell.split(";")], 0)
        for cell in rows["mask"]
    ]
    return rows.assign(scan=pd.Series(scans, dtype=object), truth=pd.Series(masks, dtype=object))


class Pairs(Dataset):
    def __init__(self, rows: pd.DataFrame, *augmentations: v2.Transform) -> None:
        self.scans = rows.scan.tolist()
        self.masks = [
            tv_tensors.Mask(Image.fromarray(np.uint8(truth)).resize((SIZE, SIZE), Image.NEAREST))
            for truth in rows.truth
        ]
        scale = v2.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
        self.prepare = v2.Compose(
            [*augmentations, v2.ToImage(), v2.ToDtype(torch.float32, scale=True), scale]
        )

    def __len__(self) -> int:
        return len(self.scans)

    def __getitem__(self, row: int) -> tuple[torch.Tensor, torch.Tensor]:
        return self.prepare(self.scans[row], self.masks[row])


@torch.inference_mode()
def scores(model: torch.nn.Module, rows: pd.DataFrame) -> tuple[float, float]:
    """Mean Dice over images with a lesion, and the share of the others with a finding."""
    model.eval()
    logits = torch.cat([model(images) for images, _ in DataLoader(Pairs(rows), 16)])
    dice, alarms = [], []
    for own, truth in zip(logits, rows.truth, strict=True):
        found = (functional.interpolate(own[None], truth.shape, mode="bilinear") > 0).numpy()[0, 0]
        if truth.any():
            dice.append(2 * (found & truth).sum() / (found.sum() + truth.sum()))
        else:
            alarms.append(found.any())
    return float(np.mean(dice)), float(np.mean(alarms))


def run_trial(config: dict, rows: pd.DataFrame, seed: int) -> None:
    torch.manual_seed(seed)
    model = smp.Unet(f"tu-{config['backbone']}", encoder_weights=True)
    model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(
        model.parameters(), config["learning_rate"], weight_decay=config["weight_decay"], fused=True
    )
    affine = v2.RandomAffine(config["rotation"], translate=(0.05, 0.05), scale=(0.9, 1.1))
    pairs = Pairs(
        rows[rows.split == "train"], v2.RandomHorizontalFlip(), affine, v2.ColorJitter(0.2, 0.2)
    )
    batches = DataLoader(pairs, config["batch_size"], shuffle=True, drop_last=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS * len(batches))
    dice_loss, share = smp.losses.DiceLoss("binary"), config["dice_share"]
    for _ in range(EPOCHS):
        model.train()
        for images, masks in batches:
            optimizer.zero_grad()
            logits, targets = model(images.to(memory_format=torch.channels_last)), masks.float()
            entropy = functional.binary_cross_entropy_with_logits(logits, targets)
            (share * dice_loss(logits, targets) + (1 - share) * entropy).backward()
            optimizer.step()
            schedule.step()
        validation, _ = scores(model, rows[rows.split == "val"])
        paused = time.time()
        test, alarms = scores(model, rows[rows.split == "test"])
        report = {"validation": validation, "test": test, "test_false_findings": alarms}
        tune.report(report | {"refund": time.time() - paused})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=1200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    trial = partial(
        tune.with_parameters, run_trial, rows=read_rows(given.manifest), seed=given.seed
    )
    curve = yardstick.search(trial, PARAMETERS, EPOCHS, given.seconds, True, given.seed)
    curve.to_csv(given.out, index=False)
