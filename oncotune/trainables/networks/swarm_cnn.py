"""A CNN of about 400 weights, evaluated for a whole population of weight vectors in one pass."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from oncotune.searchers.swarm import Swarm

FIRST, SECOND, POOL, GRID = 4, 8, 4, 2
# Few enough that a population's first activations stay in the processor's cache.
CPU_PIXELS_PER_PASS = 8 * 32 * 32
RATE, WEIGHT_DECAY = 0.03, 0.01


def layout(channels: int, classes: int) -> list[int]:
    """How many weights and biases each layer takes from a vector."""
    return [
        FIRST * channels * 9,
        FIRST,
        SECOND * FIRST * 9,
        SECOND,
        classes * SECOND * GRID**2,
        classes,
    ]


def logits_of(weights: Tensor, images: Tensor, classes: int) -> Tensor:
    """Weights (agents, count) and images in [0, 1] give logits (images, agents, classes)."""
    agents, channels = len(weights), images.shape[1]
    w1, b1, w2, b2, w3, b3 = weights.split(layout(channels, classes), 1)
    w1, w2 = w1.reshape(-1, channels, 3, 3), w2.reshape(-1, FIRST, 3, 3)
    # Agents lie side by side as channels. Pooling goes before ReLU, with which it commutes.
    w1 = torch.empty_like(w1, memory_format=torch.channels_last).copy_(w1)
    maps = functional.conv2d(images - 0.5, w1, b1.flatten(), padding=1)
    maps = functional.max_pool2d(maps, POOL).relu()
    maps = functional.conv2d(maps, w2, b2.flatten(), padding=1, groups=agents)
    maps = functional.adaptive_avg_pool2d(functional.max_pool2d(maps, POOL).relu(), GRID)
    features = maps.reshape(images.shape[0], agents, 1, -1)
    # Sums of weights near 1 would saturate the softmax, and leave the swarm no slope.
    return (features * w3.view(agents, classes, -1)).sum(3) / features.shape[3] ** 0.5 + b3


@torch.inference_mode()
def squared_errors(weights: Tensor, images: Tensor, targets: Tensor) -> Tensor:
    """Each agent's mean squared error against one-hot `targets`."""
    batch = max(CPU_PIXELS_PER_PASS * 30 // len(weights) // images[0, 0].numel(), 1)
    passes = images.split(batch if images.is_cpu else len(images))
    logits = torch.cat([logits_of(weights, part, targets.shape[1]) for part in passes])
    return (logits.softmax(2) - targets[:, None]).square().mean((0, 2))


def train_by_swarm(
    algorithm: type[Swarm],
    images: Tensor,
    targets: Tensor,
    agents: int,
    generations: int,
    seed: int,
) -> np.ndarray:
    bound = np.ones(sum(layout(images.shape[1], targets.shape[1])))
    moves = len(algorithm(-bound, bound, budget=1, population=agents).moves)
    budget = agents * (1 + moves * generations)
    swarm = algorithm(-bound, bound, budget=budget, population=agents, seed=seed)
    best, _ = swarm.minimise(
        lambda positions: squared_errors(images.new_tensor(positions), images, targets).cpu()
    )
    return best.astype(np.float32)


def train_by_gradient(images: Tensor, targets: Tensor, updates: int, seed: int) -> np.ndarray:
    count = sum(layout(images.shape[1], targets.shape[1]))
    start = np.random.default_rng(seed).uniform(-0.5, 0.5, (1, count))
    weights = images.new_tensor(start).requires_grad_()
    optimizer = torch.optim.AdamW([weights], RATE, weight_decay=WEIGHT_DECAY)
    for _ in range(updates):
        optimizer.zero_grad()
        logits = logits_of(weights, images, targets.shape[1])[:, 0]
        functional.cross_entropy(logits, targets).backward()
        optimizer.step()
    return weights[0].detach().cpu().numpy()
