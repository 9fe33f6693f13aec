"""Random changes to a whole batch at once, at a few strengths."""

from functools import cache

from torch import Tensor, nn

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


@cache
def paired_augmentation(preset: str) -> nn.Module:
    """Imitates other scanners. Tones change first, so a shrunk scan gets black borders."""
    from kornia import augmentation as random

    strength = STRENGTHS[preset]
    zoom = 1 - 0.18 * strength, 1 + 0.22 * strength
    return random.AugmentationSequential(
        random.RandomGamma((1 - 0.17 * strength, 1 + 0.25 * strength), (1, 1), p=0.8),
        random.RandomContrast((1 - 0.15 * strength, 1 + 0.15 * strength), p=0.8),
        random.RandomBrightness((1 - 0.04 * strength, 1 + 0.06 * strength), p=0.5),
        random.RandomHorizontalFlip(),
        random.RandomAffine(
            degrees=7 * strength,
            translate=(0.06 * strength, 0.06 * strength),
            scale=(*zoom, *zoom),
            p=1,
        ),
        data_keys=["input", "mask"],
    )


def augment_pair(preset: str, images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    return (
        (images, masks) if preset == "none" else tuple(paired_augmentation(preset)(images, masks))
    )
