"""Networks over a vector of features: the fuzzy CNN, and its recurrent baseline."""

import math

import torch
from torch import Tensor, nn

from oncotune.searchers.space import Config
from oncotune.trainables.networks.sequences import in_full_precision

CENTRES, FIRST_SPREAD = (0.3, 0.4, 0.5, 0.7), 0.15
ACTIVATIONS = {"relu": nn.ReLU, "leaky_relu": nn.LeakyReLU, "tanh": nn.Tanh}
GRU_UNITS = 64


class Memberships(nn.Module):
    """Squashes each activation, and expands it into four Gaussian memberships."""

    def __init__(self) -> None:
        super().__init__()
        self.centres = nn.Buffer(torch.tensor(CENTRES), persistent=False)
        self.log_spread = nn.Parameter(torch.full([len(CENTRES)], math.log(FIRST_SPREAD)))

    def forward(self, activations: Tensor) -> Tensor:
        distances = (activations.sigmoid()[..., None] - self.centres) / self.log_spread.exp()
        return torch.exp(-distances.square() / 2)


def fuzzy_cnn(features: int, classes: int, config: Config) -> nn.Sequential:
    """With the classifier `cnn`, it has no memberships."""
    activation, filters = ACTIVATIONS[config["activation"]], config["filters"]
    layers: list[nn.Module] = [nn.Unflatten(1, (1, features))]
    for before in (1, *[filters] * (config["layers"] - 1)):
        convolution = nn.Conv1d(before, filters, config["kernel"], padding="same")
        layers += [convolution, activation(), nn.MaxPool1d(2, ceil_mode=True)]
        features = math.ceil(features / 2)
    if config["classifier"] == "fuzzy":
        layers, features = [*layers, Memberships()], features * len(CENTRES)
    dense = nn.Linear(filters * features, config["dense"])
    return nn.Sequential(
        *layers, nn.Flatten(), dense, activation(), nn.Linear(config["dense"], classes)
    )


class Recurrent(nn.Module):
    """Reads the features from the last to the first, so that it ends on the strongest."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.gru = nn.GRU(1, GRU_UNITS, batch_first=True)
        self.output = nn.Linear(GRU_UNITS, classes)

    def forward(self, rows: Tensor) -> Tensor:
        return self.output(in_full_precision(self.gru, rows.flip(1)[..., None])[:, -1])
