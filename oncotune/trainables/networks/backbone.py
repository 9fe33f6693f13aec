"""A pretrained timm network: whole, tapped for features, or cut into a prefix and a tail."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from oncotune.trainables.networks.compute import device
from oncotune.trainables.networks.pretrained import timm_name, weights_file

HEAD_LAYERS = ("global_pool", "attn_pool", "pre_logits", "fc_norm", "head_drop", "head")


class ReachedCut(Exception):
    """Carries the activations at a cut out of a forward pass."""


def pool(activations: Tensor) -> Tensor:
    """One vector for each image, from a feature map or a sequence of tokens."""
    return activations.mean((2, 3) if activations.ndim == 4 else 1)


class Backbone(nn.Module):
    """Takes square images in [0, 1], shaped (batch, 1 or 3, size, size)."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__()
        full_name = timm_name(name)
        facts: Any = timm.get_pretrained_cfg(full_name)
        options: dict[str, Any] = {"img_size": size} if facts.fixed_input_size else {}
        self.model: Any = timm.create_model(
            full_name,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(weights_file(name))},
            num_classes=0,
            **options,
        )
        self.mean = nn.Buffer(torch.tensor(facts.mean).view(1, 3, 1, 1), persistent=False)
        self.spread = nn.Buffer(torch.tensor(facts.std).view(1, 3, 1, 1), persistent=False)

    def normalise(self, images: Tensor) -> Tensor:
        scaled = (images - self.mean.float()) / self.spread.float()
        return scaled.to(self.mean.dtype).contiguous(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.model.forward_features(self.normalise(images))

    def maps(self, images: Tensor, stages: int) -> list[Tensor]:
        """What the last few stages put out. Each block of a transformer is a stage."""
        return self.model.forward_intermediates(
            self.normalise(images), indices=stages, intermediates_only=True
        )

    def _layers(self) -> Iterator[tuple[str, nn.Module]]:
        for name, child in self.model.named_children():
            if isinstance(child, nn.Sequential):
                yield from ((f"{name}.{part}", layer) for part, layer in child.named_children())
            else:
                yield name, child

    def tail(self, stages: int) -> nn.Sequential:
        """The layers from the start of the last few stages up to the head."""
        ends = [stage["module"] for stage in self.model.feature_info]
        body = dict(takewhile(lambda layer: layer[0] not in HEAD_LAYERS, self._layers()))
        last_frozen = ends[max(len(ends) - stages - 1, 0)]
        inside = [f"{name}.".startswith(f"{last_frozen}.") for name in body]
        if not any(inside):
            raise ValueError("This backbone cannot be cut. Use the frozen or full regime for it.")
        return nn.Sequential(*list(body.values())[len(inside) - inside[::-1].index(True) :])

    def prefix(self, images: Tensor, stages: int) -> Tensor:
        """What `tail(stages)` takes."""

        def stop(layer: nn.Module, inputs: tuple[Tensor]) -> None:
            raise ReachedCut(inputs[0])

        with self.tail(stages)[0].register_forward_pre_hook(stop):
            try:
                self(images)
            except ReachedCut as reached:
                return reached.args[0]
        raise AssertionError("The tail never ran.")


def pristine(name: str, size: int, dtype: torch.dtype = torch.float32) -> Backbone:
    """Shared by a worker's trials, so one that trains it takes a copy."""
    return loaded(name, size, dtype, weights_file(name))


@lru_cache(maxsize=8)
def loaded(name: str, size: int, dtype: torch.dtype, file: Path) -> Backbone:
    backbone = Backbone(name, size).eval().requires_grad_(False)
    return backbone.to(device(), dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
