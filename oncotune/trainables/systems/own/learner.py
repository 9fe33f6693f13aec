"""Trains a user's network."""

import numpy as np
from torch import Tensor, nn

from oncotune.trainables.learners.classes import ClassLearner
from oncotune.trainables.networks.taps import tapped
from oncotune.trainables.stages import Inputs


class ColourLearner(ClassLearner):
    """Always gives three channels, so that one network serves grey and colour datasets."""

    replayable = False  # Its forward pass may branch on the data.

    def to_input(self, rows: np.ndarray) -> Tensor:
        return super().to_input(rows).expand(-1, 3, -1, -1).contiguous()

    def trace(self, inputs: Inputs) -> Tensor:
        """Grad-CAM weighs its last convolution."""
        convolutions = [own for own in self.network.modules() if isinstance(own, nn.Conv2d)]
        if not convolutions:
            return super().trace(inputs)
        with convolutions[-1].register_forward_hook(lambda layer, given, maps: tapped(maps)):
            return super().trace(inputs)
