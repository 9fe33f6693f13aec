"""The rule that turns probability maps into masks, and its choice on validation images.

Maps are shaped (classes, height, width), and background is not among the classes.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from PIL import Image

from oncotune.trainables.scoring.masks import TOUCHING, around, class_dice, known_mean, net_dice
from oncotune.trainables.stages import Images, Predict

# The plainest of each comes first, and wins a tie.
THRESHOLDS = (0.5, 0.3, 0.7)
SMALLEST = (0.0, 0.3, 1.0)
GATES = (0.0, *(1 / (1 + np.exp(-np.linspace(-3, 7, 21)))).round(4).tolist())


def resize(maps: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if maps.shape[1:] == shape:
        return maps
    size = shape[1], shape[0]
    return np.array([Image.fromarray(m).resize(size, Image.Resampling.BILINEAR) for m in maps])


def unmirror(maps: np.ndarray, of_mirrored: np.ndarray) -> np.ndarray:
    return (maps + of_mirrored[..., ::-1]) / 2


@dataclass(frozen=True)
class Decision:
    threshold: float = THRESHOLDS[0]
    """A pixel is marked above this share of its image's highest probability."""
    smallest: float = 0.0
    """A region goes if its probabilities sum to less than this share of the greatest one's."""
    gate: float = 0.0
    """An image whose highest probability is lower has no lesion."""
    flip: bool = False
    """Whether the maps are averaged with those of the mirrored image."""

    def maps(self, predict: Predict, images: Images) -> np.ndarray:
        plain = predict(images)
        return unmirror(plain, predict(images.mirrored)) if self.flip else plain

    def outline(self, maps: np.ndarray) -> np.ndarray:
        from scipy import ndimage

        chance = maps.max(0)
        inside = chance > self.threshold * chance.max()
        if self.smallest and inside.any():
            regions, _ = ndimage.label(inside, TOUCHING)
            weights = np.bincount(regions[inside], chance[inside])
            inside = (weights >= self.smallest * weights.max())[regions]
        if len(maps) == 1:
            return inside.astype(np.uint8)
        return (inside * (maps.argmax(0) + 1)).astype(np.uint8)

    def apply(self, maps: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """A mask of that shape, and each pixel's probability of any lesion."""
        sized = resize(maps, shape)
        mask = self.outline(sized) if maps.max() >= self.gate else np.zeros(shape, np.uint8)
        return mask, sized.max(0)


def dice_under(rules: list[Decision], maps: np.ndarray, truth: np.ndarray) -> list[float]:
    if not truth.any():
        return [np.nan] * len(rules)
    maps = resize(maps, truth.shape)
    rows, columns = around((maps.max(0) > min(THRESHOLDS) * maps.max()) | (truth > 0))
    maps, truth = maps[:, rows, columns], truth[rows, columns]
    return [class_dice(truth, rule.outline(maps)).mean() for rule in rules]


def choose_decision(maps: np.ndarray, truths: np.ndarray, metric: str) -> tuple[float, Decision]:
    """The best rule for these images, after its score."""
    rules = [Decision(*values) for values in product(THRESHOLDS, SMALLEST)]
    table = np.array([dice_under(rules, *pair) for pair in zip(maps, truths, strict=True)]).T
    peaks = maps.max((1, 2, 3))

    def score(dice: np.ndarray, gate: float) -> float:
        marked = (peaks >= gate) & (peaks > 0)
        passed = dice * marked
        return (net_dice(passed, marked) if metric == "net_dice" else known_mean(passed)) or 0.0

    options = product(zip(rules, table, strict=True), GATES)
    scored = ((score(dice, gate), replace(rule, gate=gate)) for (rule, dice), gate in options)
    return max(scored, key=lambda option: option[0])
