"""Trains a user's network."""

import numpy as np
from torch import Tensor

from oncotune.trainables.learners.classes import ClassLearner


class ColourLearner(ClassLearner):
    """Always gives three channels, so that one network serves grey and colour datasets."""

    def to_input(self, rows: np.ndarray) -> Tensor:
        return super().to_input(rows).expand(-1, 3, -1, -1).contiguous()
