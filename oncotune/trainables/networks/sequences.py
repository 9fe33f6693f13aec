"""Heads that read a feature map's positions, row by row, as a sequence."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS, DILATIONS = (256, 256, 128), (1, 2, 2)
BI_LSTM_UNITS, DENSE_UNITS = 256, 512


def to_sequence(maps: Tensor) -> Tensor:
    positions = maps.flatten(2).mT
    return functional.layer_norm(positions, positions.shape[2:])


def in_full_precision(layer: nn.RNNBase, sequence: Tensor) -> Tensor:
    """Every step's output. Recurrent kernels in bfloat16 are slow or missing on many machines."""
    if not torch.is_autocast_enabled(sequence.device.type):
        return layer(sequence)[0]
    with torch.autocast(sequence.device.type, enabled=False):
        return layer(sequence.float())[0]


class LSTMHead(nn.Module):
    """With no `units`, the positions are averaged in place of the LSTM."""

    def __init__(self, width: int, units: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, units, batch_first=True) if units else None
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(units or width, classes))
        if self.lstm:
            # Forget gates start open, or the last state would see only the last row.
            nn.init.constant_(self.lstm.bias_hh_l0[units : 2 * units], 3)  # type: ignore[index]

    def state(self, maps: Tensor) -> Tensor:
        sequence = to_sequence(maps)
        return in_full_precision(self.lstm, sequence)[:, -1] if self.lstm else sequence.mean(1)

    def forward(self, maps: Tensor) -> Tensor:
        return self.output(self.state(maps))


class AdaptiveDropout(nn.Module):
    """Its rate rises by a step when the validation loss does, and otherwise falls."""

    STEP, LEAST, MOST = 0.05, 0.1, 0.5

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self.last_loss = rate, torch.inf

    def adapt(self, loss: float) -> None:
        if self.last_loss != torch.inf:
            moved = self.rate + (self.STEP if loss > self.last_loss else -self.STEP)
            self.rate = min(max(moved, self.LEAST), self.MOST)
        self.last_loss = loss

    def get_extra_state(self) -> Tensor:
        return torch.tensor([self.rate, self.last_loss], dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.rate, self.last_loss = state.tolist()

    def forward(self, values: Tensor) -> Tensor:
        return functional.dropout(values, self.rate, self.training)


def dilated_cnn(width: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after, gap in zip((width, *WIDTHS[:-1]), WIDTHS, DILATIONS, strict=True):
        convolution = nn.Conv2d(before, after, 3, padding=gap, dilation=gap, bias=False)
        layers += [convolution, nn.BatchNorm2d(after), nn.LeakyReLU(0.1)]
    return nn.Sequential(*layers, nn.AvgPool2d(2, ceil_mode=True))


class AttentiveBiLSTM(nn.Module):
    def __init__(self, layers: int, attention: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(WIDTHS[-1], BI_LSTM_UNITS, layers, batch_first=True, bidirectional=True)
        both = 2 * BI_LSTM_UNITS
        project, score = nn.Linear(both, BI_LSTM_UNITS, False), nn.Linear(BI_LSTM_UNITS, 1, False)
        self.attend = nn.Sequential(project, nn.Tanh(), score, nn.Softmax(1)) if attention else None

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor | None]:
        """A summary of the sequence, and the attention paid to each position."""
        states = in_full_precision(self.lstm, to_sequence(maps))
        if not self.attend:  # Each direction's last state lies at its own end.
            return torch.cat([states[:, -1, :BI_LSTM_UNITS], states[:, 0, BI_LSTM_UNITS:]], 1), None
        weights = self.attend(states)
        return (weights * states).sum(1), weights.view(-1, *maps.shape[2:])


class HybridHead(nn.Module):
    """`kind` is hybrid, cnn (no Bi-LSTM) or plain (pooling and one dense layer)."""

    def __init__(
        self, kind: str, width: int, classes: int, dropout: float, layers: int, attention: bool
    ) -> None:
        super().__init__()
        self.cnn = nn.Identity() if kind == "plain" else dilated_cnn(width)
        self.dropout = AdaptiveDropout(dropout)
        self.cnn_output = nn.Linear(width if kind == "plain" else WIDTHS[-1], classes)
        self.reader = AttentiveBiLSTM(layers, attention) if kind == "hybrid" else None
        if self.reader:
            self.dense = nn.Linear(2 * BI_LSTM_UNITS, DENSE_UNITS)
            self.lstm_output = nn.Linear(DENSE_UNITS, classes)
            self.mix = nn.Parameter(torch.zeros(1))

    def look(self, maps: Tensor) -> tuple[Tensor, Tensor | None]:
        """The logits, and any attention map."""
        features = self.dropout(self.cnn(maps))
        by_cnn = self.cnn_output(features.mean((2, 3)))
        if not self.reader:
            return by_cnn, None
        summary, attention = self.reader(features)
        by_lstm = self.lstm_output(self.dropout(self.dense(summary).relu()))
        share = self.mix.sigmoid()
        return share * by_cnn + (1 - share) * by_lstm, attention

    def forward(self, maps: Tensor) -> Tensor:
        return self.look(maps)[0]
