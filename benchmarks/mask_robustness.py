"""A segmenter's validation scores when the images are altered as another scanner might.

The leading trial is scored alone, since the final model's reruns trained on those images.

python -m benchmarks.mask_robustness STUDY DATA
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import oncotune
from oncotune.data.audit import run_audit, take_inventory
from oncotune.data.dataset import to_dataset
from oncotune.data.sample import Split
from oncotune.data.settings import Data
from oncotune.platform.stored_model import stored_ensemble
from oncotune.platform.study import alone
from oncotune.trainables.scoring.decision import Decision
from oncotune.trainables.scoring.masks import mask_metrics, measure, stack

# What stays in view, as shares of the image: left, top, right, bottom. The rest is black.
WHOLE = (0, 0, 1, 1)
ALTERATIONS = {
    "unaltered": (WHOLE, lambda tones: tones),
    "zoomed in": ((0.15, 0, 0.85, 0.7), lambda tones: tones),
    "black borders": ((-0.25, -0.25, 1.25, 1.25), lambda tones: tones),
    "narrower": ((-0.3, 0, 1.3, 1), lambda tones: tones),
    "wider": ((0.18, 0, 0.82, 1), lambda tones: tones),
    "low gain": (WHOLE, lambda tones: 0.55 * tones),
    "high gain": (WHOLE, lambda tones: 1.5 * tones),
    "low contrast": (WHOLE, lambda tones: 0.2 + 0.5 * tones),
    "high contrast": (WHOLE, lambda tones: 1.7 * tones - 0.2),
}


def reframe(squares: np.ndarray, view: tuple, resample: Image.Resampling) -> np.ndarray:
    side = squares.shape[1]
    box = [side * edge for edge in view]
    pictures = (Image.fromarray(square.squeeze()) for square in squares)
    framed = [p.transform((side, side), Image.Transform.EXTENT, box, resample) for p in pictures]
    return np.stack(framed).reshape(squares.shape)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path)
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    study = oncotune.load_study(given.study)
    model, header = alone(study.ranking()[0]), study.header
    inventory = take_inventory(Data(path=given.data.absolute()), "segment")
    audit = run_audit(inventory, seed=header["settings"]["seed"], side=header["data"]["side"])
    dataset, decision = to_dataset(audit), Decision(**model["decision"])
    ensemble = stored_ensemble(study, model)
    table = {}
    for name, (view, tone) in ALTERATIONS.items():
        pixels = np.uint8(tone(dataset.pixels[Split.VALIDATION] / 255).clip(0, 1) * 255 + 0.5)
        truths = reframe(dataset.labels[Split.VALIDATION], view, Image.Resampling.NEAREST)
        maps = ensemble.predict(reframe(pixels, view, Image.Resampling.BILINEAR))
        pairs = zip(truths, maps, strict=True)
        table[name] = mask_metrics(
            stack([measure(t, *decision.apply(m, t.shape), False) for t, m in pairs])
        )
    print(pd.DataFrame(table).T[["dice", "false_findings", "missed"]].astype(float).round(3))
