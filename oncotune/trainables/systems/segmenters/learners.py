"""Trains networks that mark pixels: on augmented images, or on cached views of them."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from oncotune.searchers.space import Config
from oncotune.trainables.imaging.augmentation import augment_pair
from oncotune.trainables.imaging.batches import to_images, to_masks, to_tensor
from oncotune.trainables.imaging.views import PairedView
from oncotune.trainables.learners.gradient import Examples, GradientLearner, scoring_batches
from oncotune.trainables.networks.compute import device
from oncotune.trainables.stages import Inputs
from oncotune.trainables.systems.segmenters.losses import mask_loss

PRESENCE_WEIGHT = 0.3


class MaskLearner(GradientLearner):
    """The network gives logit maps, the last being its answer, and perhaps presence logits."""

    def __init__(self, network: nn.Module, config: Config, seed: int, size: int) -> None:
        super().__init__(network.to(memory_format=torch.channels_last), config, seed)
        self.size = size

    def to_input(self, rows: np.ndarray) -> Tensor:
        return to_images(rows, self.size)

    def examples(self, inputs: Inputs, labels: np.ndarray) -> Examples:
        pixels, preset = inputs["pixels"], self.config["augmentation"]
        return lambda batch: augment_pair(
            preset, self.to_input(pixels[batch]), to_masks(labels[batch], self.size)
        )

    def guess(self, batch: Tensor) -> tuple[list[Tensor], Tensor | None]:
        with self.precision():
            maps, presence = self.network(batch)
        sized = [functional.interpolate(m.float(), self.size, mode="bilinear") for m in maps]
        return sized, None if presence is None else presence.float()

    def batch_loss(self, batch: Tensor, targets: Tensor) -> Tensor:
        maps, presence = self.guess(batch)
        classes = torch.arange(1, maps[0].shape[1] + 1, device=device()).view(1, -1, 1, 1)
        masks = (targets == classes).float()
        loss = torch.stack([mask_loss(self.config["loss"], m, masks) for m in maps]).mean()
        if presence is None:
            return loss
        doubt = functional.binary_cross_entropy_with_logits(presence, masks.amax((2, 3)))
        return loss + PRESENCE_WEIGHT * doubt

    def chances(self, rows: np.ndarray) -> Tensor:
        self.network.eval()
        maps, presence = self.guess(self.to_input(rows))
        return maps[-1].sigmoid() * (1 if presence is None else presence.sigmoid()[..., None, None])

    def trace(self, inputs: Inputs) -> Tensor:
        return self.chances(inputs["plain"])

    @torch.inference_mode()
    def predict(self, inputs: Inputs) -> np.ndarray:
        chances = [self.chances(rows) for rows in scoring_batches(inputs["plain"])]
        return torch.cat(chances).cpu().contiguous().numpy()


class CachedMaskLearner(MaskLearner):
    def to_input(self, rows: np.ndarray) -> Tensor:
        return to_tensor(rows)

    def examples(self, inputs: Inputs, labels: np.ndarray) -> Examples:
        number = self.epoch % self.config["views"]
        view, rows = (
            PairedView(self.config["augmentation"], number, self.size),
            inputs[f"view {number}"],
        )
        chunks = zip(*map(inputs.images.split, (inputs["pixels"], labels)), strict=True)
        masks = np.concatenate([view.with_masks(*chunk)[1] for chunk in chunks])
        return lambda batch: (self.to_input(rows[batch]), to_masks(masks[batch], self.size))


class FromScratch(nn.Module):
    """Fits one of the paper's networks, which take centred RGB and judge no presence."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[list[Tensor], None]:
        centred = (4 * images - 1.5).expand(-1, 3, -1, -1)
        return self.network(centred.contiguous(memory_format=torch.channels_last)), None
