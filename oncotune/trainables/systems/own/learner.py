"""Trains a user's network."""

from contextlib import ExitStack

import numpy as np
from torch import Tensor, nn

from oncotune.trainables.learners.classes import ClassLearner
from oncotune.trainables.networks.taps import TAPS, tapped
from oncotune.trainables.stages import Inputs


class ColourLearner(ClassLearner):
    """Always gives three channels, so that one network serves grey and colour datasets."""

    replayable = False  # Its forward pass may branch on the data.

    def to_input(self, rows: np.ndarray) -> Tensor:
        return super().to_input(rows).expand(-1, 3, -1, -1).contiguous()

    def trace(self, inputs: Inputs) -> Tensor:
        """Grad-CAM weighs its last convolution that still has places."""
        last: nn.Module | None = None

        def note(layer: nn.Module, given: object, maps: Tensor) -> None:
            nonlocal last
            last = layer if maps.shape[2:] != (1, 1) else last

        with ExitStack() as hooks:
            if TAPS.get() is not None:
                for layer in (own for own in self.network.modules() if isinstance(own, nn.Conv2d)):
                    hooks.enter_context(layer.register_forward_hook(note))
                super().trace(inputs)
            if last:
                hooks.enter_context(last.register_forward_hook(lambda *given: tapped(given[2])))
            return super().trace(inputs)
