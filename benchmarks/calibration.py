"""How fast this machine is now, so that a peer's saved run is reused only when that is fair."""

import time

import timm
import torch

SECONDS = 30
TOLERANCE = 0.1


def machine_speed() -> float:
    """Training steps per second of a fixed network, on all cores."""
    model = timm.create_model("resnet18")
    images = torch.rand(16, 3, 128, 128)
    steps, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < SECONDS:
        model(images).sum().backward()
        steps += 1
    return steps / elapsed


def agrees(saved: float, now: float) -> bool:
    return abs(saved / now - 1) <= TOLERANCE


if __name__ == "__main__":
    print(machine_speed())
