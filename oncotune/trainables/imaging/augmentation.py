"""Random changes to a whole batch at once, at a few strengths."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn

STRENGTHS = {"light": 1, "strong": 2}


@dataclass(frozen=True)
class Distortion:
    """The papers' augmentation. Rotation is in degrees, and other extents are shares."""

    rotation: float = 0
    width_shift: float = 0
    height_shift: float = 0
    shear: float = 0
    zoom: float = 0
    horizontal_flip: bool = False
    vertical_flip: bool = False
    darkest: float = 1
    brightest: float = 1
    eighth_turns: bool = False
    """Whether to rotate by a multiple of 45 degrees."""

    def __call__(self, images: Tensor) -> Tensor:
        from kornia.geometry import transform

        count, side = len(images), images.shape[-1]

        def within(extent: float) -> Tensor:
            return extent * (2 * torch.rand(count, device=images.device) - 1)

        def scales(flip: bool) -> Tensor:
            return (1 + within(self.zoom)) * torch.where(within(flip) < 0, -1, 1)

        turns = torch.randint(8 if self.eighth_turns else 1, [count], device=images.device)
        matrices = transform.get_affine_matrix2d(
            side * torch.stack([within(self.width_shift), within(self.height_shift)], 1),
            images.new_full((count, 2), (side - 1) / 2),
            torch.stack([scales(self.horizontal_flip), scales(self.vertical_flip)], 1),
            within(self.rotation) + 45 * turns,
            within(self.shear),
        )
        gain = (self.darkest + self.brightest) / 2 + within((self.brightest - self.darkest) / 2)
        moved = transform.warp_affine(images, matrices[:, :2], (side, side))
        return (moved * gain.view(-1, 1, 1, 1)).clamp(0, 1)


def augmentation(preset: str | Distortion) -> Callable[[Tensor], Tensor]:
    return named_augmentation(preset) if isinstance(preset, str) else preset


@cache
def named_augmentation(preset: str) -> nn.Module:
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
