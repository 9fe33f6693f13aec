"""The swarm's CNN and the texture features, on one core, beside the plain way to compute each.

python -m benchmarks.paper_kernels IMAGE_FOLDER
"""

import argparse
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage import feature
from threadpoolctl import threadpool_limits
from torch import nn

from oncotune.trainables.imaging.texture import texture_features
from oncotune.trainables.networks import swarm_cnn
from oncotune.trainables.networks.compute import use_threads

HUNTERS, BATCH, CLASSES = 30, 192, 3
PROPERTIES = "ASM", "contrast", "correlation", "variance", "homogeneity", "entropy"


@torch.no_grad()
def hunter_by_hunter(weights: torch.Tensor, images: torch.Tensor, targets: torch.Tensor) -> list:
    """With channels last and pooling before ReLU, as in the batched pass."""
    network = nn.Sequential(
        *(nn.Conv2d(1, 4, 3, padding=1), nn.MaxPool2d(4), nn.ReLU()),
        *(nn.Conv2d(4, 8, 3, padding=1), nn.MaxPool2d(4), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(32, CLASSES)),
    )
    errors = []
    for own in weights:
        nn.utils.vector_to_parameters(own, network.parameters())
        network.to(memory_format=torch.channels_last)
        errors.append((network(images).softmax(1) - targets).square().mean())
    return errors


def by_scikit_image(grey: np.ndarray) -> None:
    """Only the six of Haralick's thirteen statistics that it has."""
    for image in grey:
        matrices = feature.graycomatrix(image // 8, [1], np.arange(4) * np.pi / 4, 32, True, True)
        for name in PROPERTIES:
            feature.graycoprops(matrices, name)
        np.bincount(feature.local_binary_pattern(image, 8, 1).astype(int).ravel(), minlength=256)


def report(name: str, ours: Callable, plain: Callable, *arguments: object) -> None:
    seconds = [min(timeit.repeat(lambda f=f: f(*arguments), number=1)) for f in (ours, plain)]
    milliseconds = " ms against ".join(f"{1000 * own:.1f}" for own in seconds)
    print(f"{name}: {milliseconds} ms, {seconds[1] / seconds[0]:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    files = sorted(f for f in parser.parse_args().folder.rglob("*.png") if "mask" not in f.name)
    scans = [Image.open(file).convert("L") for file in files[:BATCH]]
    use_threads(1)
    threadpool_limits(1)
    images = torch.tensor(np.stack([scan.resize((32, 32)) for scan in scans]))[:, None] / 255
    weights = 2 * torch.rand(HUNTERS, sum(swarm_cnn.layout(1, CLASSES))) - 1
    targets = torch.eye(CLASSES)[torch.arange(len(images)) % CLASSES]
    report("A population", swarm_cnn.squared_errors, hunter_by_hunter, weights, images, targets)
    grey = np.stack([scan.resize((250, 250)) for scan in scans[:16]])
    report("16 images' texture", texture_features, by_scikit_image, grey)
