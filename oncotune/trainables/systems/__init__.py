"""Systems by name."""

from oncotune.trainables.system import System
from oncotune.trainables.systems.bcsf.system import BCSF
from oncotune.trainables.systems.bdhoa_cnn.system import DeerHuntingCNN
from oncotune.trainables.systems.bilstm.system import BiLSTM
from oncotune.trainables.systems.fuzzy_cnn.system import FuzzyCNN
from oncotune.trainables.systems.lstm.system import LSTM
from oncotune.trainables.systems.segmenters.paper import PAPER_NETWORKS
from oncotune.trainables.systems.segmenters.pretrained import Segmenter
from oncotune.trainables.systems.transfer.system import Transfer

SYSTEMS: dict[str, System] = {
    "transfer": Transfer(),
    "bcsf": BCSF(),
    "lstm": LSTM(),
    "bdhoa-cnn": DeerHuntingCNN(),
    "bilstm": BiLSTM(),
    "fuzzy-cnn": FuzzyCNN(),
    "segmenter": Segmenter(),
    **PAPER_NETWORKS,
}
DEFAULT_SYSTEMS = {"classify": "transfer", "segment": "segmenter"}
