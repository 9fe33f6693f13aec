"""Marks the feature maps that Grad-CAM weighs. It changes nothing unless they are asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

TAPS: ContextVar[list[Tensor] | None] = ContextVar("taps", default=None)


def tapped(maps: Tensor) -> Tensor:
    if (taps := TAPS.get()) is None or maps.shape[2:] == (1, 1):
        return maps
    taps.append(maps.detach().requires_grad_())
    return taps[-1].clone()  # The next layer may work in place.


@contextmanager
def tapping() -> Iterator[list[Tensor]]:
    taps: list[Tensor] = []
    token = TAPS.set(taps)
    try:
        yield taps
    finally:
        TAPS.reset(token)
