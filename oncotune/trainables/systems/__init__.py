"""Systems by name."""

from oncotune.trainables.system import System
from oncotune.trainables.systems.segmenters.paper import PAPER_NETWORKS
from oncotune.trainables.systems.segmenters.pretrained import Segmenter
from oncotune.trainables.systems.transfer.system import Transfer

SYSTEMS: dict[str, System] = {"transfer": Transfer(), "segmenter": Segmenter(), **PAPER_NETWORKS}
DEFAULT_SYSTEMS = {"classify": "transfer", "segment": "segmenter"}
