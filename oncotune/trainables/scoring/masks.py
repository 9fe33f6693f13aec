"""Segmentation scores. A mask holds 0 for background, and classes from 1."""

from collections.abc import Mapping, Sequence

import numpy as np

from oncotune.trainables.scoring import Metrics

# The Dice that it costs to mark every normal image. Fixed, so that prevalence cannot change it.
FALSE_FINDING_COST = 0.25
LEVELS = 256
TOUCHING = np.ones((3, 3))

Measures = Mapping[str, np.ndarray]
"""What `measure` gives, with a row for each image."""


def class_dice(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """For each class that either mask holds."""
    classes = range(1, max(truth.max(), found.max()) + 1)
    pairs = ((truth == number, found == number) for number in classes)
    counts = [[np.count_nonzero(part) for part in (a & b, a, b)] for a, b in pairs]
    return np.array([2 * both / (one + other) for both, one, other in counts if one + other])


def hausdorff_95(truth: np.ndarray, found: np.ndarray) -> float:
    """In pixels, between the outlines: the larger of the two directions' 95th percentiles."""
    from scipy import ndimage, spatial

    edges = [np.argwhere(mask & ~ndimage.binary_erosion(mask)) for mask in (truth, found)]
    gaps = (spatial.KDTree(there).query(here)[0] for here, there in (edges, edges[::-1]))
    return float(max(np.percentile(distances, 95) for distances in gaps))


def around(mask: np.ndarray) -> tuple[slice, ...]:
    """The smallest box that holds all of the mask, or one pixel if it is empty."""
    used = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
    return tuple(slice(line[0], line[-1] + 1) if line.size else slice(1) for line in used)


def measure(truth: np.ndarray, found: np.ndarray, chance: np.ndarray, distance: bool) -> dict:
    """One image's share of every score. `chance` is each pixel's probability of any lesion."""
    from scipy import ndimage

    levels = (chance * (LEVELS - 1) + 0.5).astype(np.uint16) + (truth > 0) * np.uint16(LEVELS)
    box = around(truth | found)
    truth, found = truth[box], found[box]
    real, marked = truth > 0, found > 0
    dice = class_dice(truth, found) if real.any() else np.array([np.nan])
    lesions, count = ndimage.label(real, TOUCHING)
    both = np.count_nonzero(real & marked)
    return {
        "dice": dice.mean(),
        "iou": (dice / (2 - dice)).mean(),
        "hd95": hausdorff_95(real, marked) if distance and count and marked.any() else np.nan,
        "lesions": count,
        "missed": count - np.count_nonzero(np.unique(lesions[marked])),
        "marked": np.array([np.count_nonzero(marked) - both, both]),
        "histogram": np.bincount(levels.ravel(), minlength=2 * LEVELS).reshape(2, LEVELS),
    }


def stack(images: Sequence[dict]) -> Measures:
    return {name: np.array([image[name] for image in images]) for name in images[0]}


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def known_mean(values: np.ndarray) -> float | None:
    return ratio(np.nansum(values), int(np.isfinite(values).sum()))


def net_dice(dice: np.ndarray, marked: np.ndarray) -> float | None:
    """The default objective. `dice` is NaN for normal images, and `marked` tells of findings."""
    lesion_dice, false_findings = known_mean(dice), known_mean(marked[np.isnan(dice)])
    return None if lesion_dice is None else lesion_dice - FALSE_FINDING_COST * (false_findings or 0)


def confusion(marked: np.ndarray, histogram: np.ndarray) -> list[list[int]]:
    """Pixels: rows are background and lesion in truth, and columns in the prediction."""
    return np.column_stack([histogram.sum(1) - marked, marked]).tolist()


def pixel_metrics(marked: np.ndarray, histogram: np.ndarray) -> Metrics:
    """The Aquila paper's scores, over all pixels, of lesion against background."""
    (tn, fp), (fn, tp) = confusion(marked, histogram)
    (background, lesion), p, pixels = (
        histogram.astype(float),
        np.linspace(0, 1, LEVELS),
        histogram.sum(),
    )
    outscored = background.cumsum() - background / 2
    surprise = -np.log(p.clip(0.25 / LEVELS))
    return {
        "pixel_accuracy": ratio(tp + tn, pixels),
        "pixel_precision": ratio(tp, tp + fp),
        "pixel_recall": ratio(tp, tp + fn),
        "pixel_specificity": ratio(tn, tn + fp),
        "pixel_f1": ratio(2 * tp, 2 * tp + fp + fn),
        "pixel_iou": ratio(tp, tp + fp + fn),
        "pixel_auc": ratio(lesion @ outscored, lesion.sum() * background.sum()),
        "cosine": ratio(lesion @ p, np.sqrt(lesion.sum() * ((lesion + background) @ p**2))),
        # As in Keras: truth is -1 or 1, and the prediction is a probability.
        "hinge": ratio(lesion @ (1 - p) + background @ (1 + p), pixels),
        "squared_hinge": ratio(lesion @ (1 - p) ** 2 + background @ (1 + p) ** 2, pixels),
        "log_loss": ratio(lesion @ surprise + background @ surprise[::-1], pixels),
    }


def mask_metrics(measures: Measures) -> Metrics:
    dice, marked = measures["dice"], measures["marked"].sum(1) > 0
    return {
        "net_dice": net_dice(dice, marked),
        "dice": known_mean(dice),
        "false_findings": known_mean(marked[np.isnan(dice)]),
        "iou": known_mean(measures["iou"]),
        "hd95": known_mean(measures["hd95"]),
        "missed": ratio(measures["missed"].sum(), measures["lesions"].sum()),
    } | pixel_metrics(measures["marked"].sum(0), measures["histogram"].sum(0))


def if_left_empty(measures: Measures) -> Measures:
    """The same images under a model that never marks anything."""
    histogram = np.zeros_like(measures["histogram"])
    histogram[..., 0] = measures["histogram"].sum(-1)
    nothing = {name: measures[name] * 0 for name in ("dice", "iou", "marked")}
    lost = {"hd95": measures["hd95"] * np.nan, "missed": measures["lesions"]}
    return {**measures, **nothing, **lost, "histogram": histogram}
