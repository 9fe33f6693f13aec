"""The base of every stage that runs part of a pretrained backbone."""

from dataclasses import dataclass, field

from oncotune.trainables.networks.backbone import Backbone, pristine
from oncotune.trainables.networks.compute import device, inference_type
from oncotune.trainables.networks.pretrained import revision


def provenance(backbone: str) -> str:
    """What else a frozen network's results depend on."""
    return f"{revision(backbone)} {inference_type()} {device().type}"


@dataclass(frozen=True)
class Frozen:
    backbone: str
    size: int
    provenance: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "provenance", provenance(self.backbone))

    @property
    def network(self) -> Backbone:
        return pristine(self.backbone, self.size, inference_type())
