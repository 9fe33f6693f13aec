"""Scales each image of a batch by its own tones."""

from collections.abc import Callable

from torch import Tensor

PIXELS = 1, 2, 3


def divided(values: Tensor, by: Tensor) -> Tensor:
    """A constant image gives zeros."""
    return values / by.clamp(min=1e-4)


def stretched(images: Tensor) -> Tensor:
    """Each image from 0 to 1."""
    lifted = images - images.amin(PIXELS, True)
    return divided(lifted, lifted.amax(PIXELS, True))


SCALERS: dict[str, Callable[[Tensor], Tensor]] = {
    "standard": lambda x: divided(x - x.mean(PIXELS, True), x.std(PIXELS, keepdim=True)),
    "normal": lambda x: divided(x, x.amax(PIXELS, True)),
    "minmax": stretched,
    "maxabs": lambda x: divided(x, x.abs().amax(PIXELS, True)),
}
