"""Systems by name."""

from oncotune.trainables.system import System
from oncotune.trainables.systems.transfer.system import Transfer

SYSTEMS: dict[str, System] = {"transfer": Transfer()}
