"""A first-order Sugeno system that mixes four filters' answers, pixel by pixel."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from oncotune.trainables.imaging import filters
from oncotune.trainables.networks.compute import seeded

FILTERS = filters.median, filters.wiener, filters.gaussian, filters.bilateral
NOISE_SIGMA, IMPULSE_SHARE = 0.05, 0.02
UPDATES, PIXELS_PER_UPDATE, RATE = 200, 2048, 0.01
# Few enough that a block's sixteen rules stay in the processor's cache.
PIXELS_PER_BLOCK = 16384


def candidates(images: Tensor) -> Tensor:
    """Shaped (4, pixels)."""
    return torch.stack([smooth(images).flatten() for smooth in FILTERS])


class Sugeno(nn.Module):
    """Two bell memberships for each input make 16 rules. It starts as the inputs' average."""

    def __init__(self) -> None:
        super().__init__()
        self.c = nn.Parameter(torch.tensor([0.0, 1.0]).repeat(4, 1)[..., None])
        self.a = nn.Parameter(torch.full((4, 2, 1), 0.5))
        self.b = nn.Parameter(torch.full((4, 2, 1), 2.0))
        self.q = nn.Parameter(torch.tensor([0, 0.25, 0.25, 0.25, 0.25]).repeat(16, 1))

    def forward(self, x: Tensor) -> Tensor:
        distance = ((x[:, None] - self.c) / self.a).square() + 1e-8
        mu = torch.sigmoid(-self.b * distance.log())  # 1 / (1 + |(x - c) / a| ^ 2b)
        w, *others = mu / mu.sum(1, True)  # Normalising each pair normalises their products.
        for memberships in others:
            w = (w[:, None] * memberships).flatten(0, 1)
        coefficients = self.q.T @ w
        return coefficients[0] + (coefficients[1:] * x).sum(0)

    @torch.inference_mode()
    def denoise(self, images: Tensor) -> Tensor:
        blocks = candidates(images).split(PIXELS_PER_BLOCK, 1)
        return torch.cat([self(block) for block in blocks]).view(images.shape).clamp(0, 1)


def with_noise(images: Tensor) -> Tensor:
    grainy = (images + NOISE_SIGMA * torch.randn_like(images)).clamp(0, 1)
    impulses = torch.rand_like(images).round()
    return torch.where(torch.rand_like(images) < IMPULSE_SHARE, impulses, grainy)


def train_sugeno(images: Tensor, seed: int) -> np.ndarray:
    """Its weights, after it has learnt to restore these images from added noise."""
    system, clean = Sugeno().to(images.device), images.flatten()
    optimizer = torch.optim.Adam(system.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, UPDATES)
    with seeded(seed):
        noisy = candidates(with_noise(images))
        for pixels in torch.randint(len(clean), (UPDATES, PIXELS_PER_UPDATE), device=images.device):
            optimizer.zero_grad()
            (system(noisy[:, pixels]) - clean[pixels]).square().mean().backward()
            optimizer.step()
            schedule.step()
    return parameters_to_vector(system.parameters()).detach().cpu().numpy()
