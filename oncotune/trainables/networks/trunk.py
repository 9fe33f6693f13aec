"""Any pretrained network, from images to its last feature map, with a choice of input scaling."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models import load_state_dict
from torch import Tensor, nn

from oncotune.trainables.imaging.batches import resized
from oncotune.trainables.imaging.scalers import SCALERS
from oncotune.trainables.networks.backbone import Backbone
from oncotune.trainables.networks.compute import device
from oncotune.trainables.networks.pretrained import ARCHIVES, weights_file
from oncotune.trainables.networks.pyramid import to_map
from oncotune.trainables.networks.taps import tapped

IMAGENET = IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD


def architecture(name: str) -> nn.Module:
    """One of those that timm lacks, with random weights."""
    if name == "squeezenet":
        from torchvision.models import squeezenet1_1

        return squeezenet1_1()
    from pytorchcv.models.nasnet import nasnet_4a1056

    network = nasnet_4a1056()
    network.features.final_pool = nn.Identity()  # Its window fits only 224 px.
    return network


class Trunk(nn.Module):
    def __init__(self, name: str, size: int) -> None:
        super().__init__()
        # NASNet's branches meet at one size only if the image's is a multiple of 32.
        self.size = 32 * round(size / 32) if name == "nasnet_mobile" else size
        self.from_timm = name not in ARCHIVES
        if self.from_timm:
            backbone = Backbone(name, size)
            self.model: Any = backbone.model
            self.model.head = self.model.pre_logits = nn.Identity()  # VGG's are 120M weights.
            mean, spread = backbone.mean, backbone.spread
        else:
            whole = architecture(name)
            whole.load_state_dict(load_state_dict(str(weights_file(name))))
            self.model = whole.features
            mean, spread = torch.tensor(IMAGENET).view(2, 1, 3, 1, 1)
        self.mean, self.spread = (nn.Buffer(part, persistent=False) for part in (mean, spread))

    def forward(self, images: Tensor, scaler: str = "imagenet") -> Tensor:
        rgb = resized(images, self.size).expand(-1, 3, -1, -1)
        scaled = (rgb - self.mean) / self.spread if scaler == "imagenet" else SCALERS[scaler](rgb)
        scaled = scaled.contiguous(memory_format=torch.channels_last)
        last = self.model.forward_features(scaled) if self.from_timm else self.model(scaled)
        return tapped(to_map(last).movedim(3, 1))

    @property
    def width(self) -> int:
        return self(torch.zeros(2, 1, self.size, self.size, device=device())).shape[1]


def pristine_trunk(name: str, size: int) -> Trunk:
    """Shared by a worker's trials, so one that trains it takes a copy."""
    return loaded_trunk(name, size, weights_file(name))


@lru_cache(maxsize=4)
def loaded_trunk(name: str, size: int, file: Path) -> Trunk:
    trunk = Trunk(name, size).eval().requires_grad_(False)
    return trunk.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
