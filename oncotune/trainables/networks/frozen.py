"""The base of every stage that runs part of a pretrained backbone."""

from dataclasses import dataclass, field

from oncotune.trainables.networks.backbone import Backbone, pristine
from oncotune.trainables.networks.compute import device, inference_type
from oncotune.trainables.networks.pretrained import revision


@dataclass(frozen=True)
class Frozen:
    backbone: str
    size: int
    provenance: str = field(init=False)

    def __post_init__(self) -> None:
        provenance = f"{revision(self.backbone)} {inference_type()} {device().type}"
        object.__setattr__(self, "provenance", provenance)

    @property
    def network(self) -> Backbone:
        return pristine(self.backbone, self.size, inference_type())
