"""A model's results for each image of a test, and the scores that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from oncotune.platform.journal import Record, damaged
from oncotune.trainables.scoring import Metrics, classes, masks
from oncotune.trainables.scoring.intervals import intervals, unstuck, whole_ranges


def load_arrays(file: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(file)
    except (OSError, SafetensorError):
        raise damaged(file) from None


@dataclass(frozen=True)
class Predictions:
    arrays: dict[str, np.ndarray]
    """`case` identifies an image's pixels and truth. Beside it are `group`, and either `label`,
    `probabilities` and `predicted`, or a mask's measures."""
    positive: int | None = None

    def __len__(self) -> int:
        return len(self.arrays["group"])

    def metrics(self, rows: np.ndarray | slice = slice(None)) -> Metrics:
        """Empty for a resample that has lost a class."""
        own = self.only(rows).arrays
        if "probabilities" not in own:
            return masks.mask_metrics(own)
        if len(np.unique(own["label"])) < len(np.unique(self.arrays["label"])):
            return {}
        outcomes = own["label"], own["probabilities"], own["predicted"]
        return classes.classification_metrics(*outcomes, self.positive)

    def only(self, rows: np.ndarray | slice) -> "Predictions":
        return Predictions({name: own[rows] for name, own in self.arrays.items()}, self.positive)

    def by_case(self) -> "Predictions":
        """In an order that does not depend on the images' names."""
        return self.only(self.arrays["case"].argsort(kind="stable"))

    @property
    def fewest_groups(self) -> int:
        """Of any class, or of the images with a lesion and those without."""
        own = self.arrays
        kinds = own["label"] if "label" in own else own["lesions"] > 0
        return min(len(np.unique(own["group"][kinds == kind])) for kind in np.unique(kinds))

    @property
    def can_resample(self) -> bool:
        """One group of a class is the same in every resample, which would feign certainty."""
        own = self.arrays
        if "label" in own:
            return self.fewest_groups > 1
        return len(np.unique(own["group"][own["lesions"] > 0])) > 1

    def intervals(self, seed: int) -> dict[str, list[float]]:
        if not self.can_resample:
            return whole_ranges(self.metrics())
        return unstuck(intervals(self.metrics, self.arrays["group"], seed), self.fewest_groups)

    def report(self, names: Sequence[str], seed: int) -> Record:
        own = self.arrays
        scores = {
            "metrics": self.metrics(),
            "intervals": self.intervals(seed),
        }
        if "probabilities" not in own:
            return scores | {
                "empty_mask": masks.mask_metrics(masks.if_left_empty(own)),
                "confusion": masks.confusion(own["marked"].sum(0), own["histogram"].sum(0)),
            }
        per_class = classes.class_metrics(own["label"], own["probabilities"], own["predicted"])
        return scores | {
            "per_class": {
                name: {metric: classes.defined(v[number]) for metric, v in per_class.items()}
                for number, name in enumerate(names)
            },
            "confusion": classes.confusion(own["label"], own["predicted"], len(names)).tolist(),
        }

    @classmethod
    def load(cls, file: Path) -> "Predictions":
        return cls(load_arrays(file))
