"""A model's results for each test image, as a study stores them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from oncotune.files import flush
from oncotune.platform.journal import damaged
from oncotune.trainables.scoring import Metrics, masks
from oncotune.trainables.scoring.classes import classification_metrics


@dataclass(frozen=True)
class Predictions:
    arrays: dict[str, np.ndarray]
    """`case` identifies an image's pixels and truth. Beside it are `group`, and either `label` and
    `probabilities`, or a mask's measures."""

    def __len__(self) -> int:
        return len(self.arrays["case"])

    def metrics(self, rows: np.ndarray | slice = slice(None)) -> Metrics:
        """Empty for a resample that lacks a class."""
        own = {name: array[rows] for name, array in self.arrays.items()}
        if "probabilities" not in own:
            return masks.mask_metrics(own)
        complete = len(np.unique(own["label"])) == own["probabilities"].shape[1]
        return classification_metrics(own["label"], own["probabilities"]) if complete else {}

    def by_case(self) -> "Predictions":
        """In an order that does not depend on the images' names."""
        order = self.arrays["case"].argsort(kind="stable")
        return Predictions({name: array[order] for name, array in self.arrays.items()})

    def save(self, file: Path) -> None:
        file.parent.mkdir(exist_ok=True)
        save_file({name: np.ascontiguousarray(own) for name, own in self.arrays.items()}, file)
        for path in file, file.parent, file.parent.parent:
            flush(path)

    @classmethod
    def load(cls, file: Path) -> "Predictions":
        try:
            return cls(load_file(file))
        except (OSError, SafetensorError):
            raise damaged(file) from None
