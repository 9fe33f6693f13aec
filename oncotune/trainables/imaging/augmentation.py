"""Random changes to a whole batch at once, at a few strengths."""

from functools import cache

from torch import nn

STRENGTHS = {"light": 1, "strong": 2}


@cache
def augmentation(preset: str) -> nn.Module:
    """Never flips upside down: in ultrasound, shadows fall below a lesion."""
    if preset == "none":
        return nn.Identity()
    from kornia import augmentation as random

    strength = STRENGTHS[preset]
    return nn.Sequential(
        random.RandomHorizontalFlip(),
        random.RandomAffine(
            degrees=10 * strength,
            translate=(0.05 * strength, 0.05 * strength),
            scale=(1 - 0.08 * strength, 1 + 0.12 * strength),
            p=1,
        ),
        random.RandomGamma((1 - 0.15 * strength, 1 + 0.2 * strength), (1, 1), p=1),
    )
