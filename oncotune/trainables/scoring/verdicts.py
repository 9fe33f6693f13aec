"""What one pass over the validation images says of a model, for each task."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from oncotune.trainables.scoring import Metrics
from oncotune.trainables.scoring.classes import classification_metrics
from oncotune.trainables.scoring.decision import choose_decision, resize, unmirror
from oncotune.trainables.scoring.masks import mask_metrics, measure, stack
from oncotune.trainables.stages import Images, Predict

PREVIEW = (96, 96)
# The first of each task's objectives is its default.
OBJECTIVES = {
    "classify": ("auc", "accuracy", "balanced_accuracy", "f1", "kappa", "fitness"),
    "segment": ("net_dice", "dice"),
}


@dataclass(frozen=True)
class Verdict:
    metrics: Metrics
    per_image: dict[str, np.ndarray]
    """Kept beside the weights of a step that leads."""
    decision: dict[str, Any] = field(default_factory=dict)


def judge_classes(predict: Predict, images: Images, metric: str, last_step: bool) -> Verdict:
    probabilities = predict(images)
    metrics = classification_metrics(images.labels, probabilities)
    return Verdict(metrics, {"probabilities": probabilities})


def judge_masks(predict: Predict, images: Images, metric: str, last_step: bool) -> Verdict:
    maps = predict(images)
    score, decision = choose_decision(maps, images.labels, metric)
    if last_step:  # Mirroring doubles the cost of validating, and the last step is seldom beaten.
        averaged = unmirror(maps, predict(images.mirrored))
        rival, rule = choose_decision(averaged, images.labels, metric)
        if rival > score:
            maps, decision = averaged, replace(rule, flip=True)
    measures = stack(
        [
            measure(truth, *decision.apply(own, truth.shape), distance=False)
            for own, truth in zip(maps, images.labels, strict=True)
        ]
    )
    per_image = {name: measures[name] for name in ("dice", "iou", "lesions", "missed")} | {
        "marked": measures["marked"].sum(1) > 0,
    }
    return Verdict(mask_metrics(measures), per_image | small_maps(maps), asdict(decision))


def small_maps(maps: np.ndarray) -> dict[str, np.ndarray]:
    small = np.stack([(resize(own, PREVIEW) * 255).round().astype(np.uint8) for own in maps])
    return {"peak": maps.max((1, 2, 3)), "maps": small}


def kept_predictions(kept: dict[str, np.ndarray]) -> np.ndarray:
    """Undoes a keeper. Maps get their exact peaks back, since the gate turns on those."""
    if "probabilities" in kept:
        return kept["probabilities"]
    maps = kept["maps"].astype(np.float32) + 1e-3
    return maps * (kept["peak"] / maps.max((1, 2, 3))).reshape(-1, 1, 1, 1)


KEEPERS: dict[str, Callable[[np.ndarray], dict[str, np.ndarray]]] = {
    "classify": lambda probabilities: {"probabilities": probabilities},
    "segment": small_maps,
}
JUDGES = {"classify": judge_classes, "segment": judge_masks}
