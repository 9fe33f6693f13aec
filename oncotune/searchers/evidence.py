"""What each finished trial says about the score of a full run."""

import math
from typing import NamedTuple

import numpy as np

from oncotune.searchers.proposer import History, Observation
from oncotune.searchers.space import Config

NEIGHBOURS = 5
MOST_REFERENCES = 100
# Variances, on the scale of standardised scores.
DOUBT_OF_SHORT_RUN = 0.05
DOUBT_OF_FAILURE = 0.1


class Evidence(NamedTuple):
    config: Config
    score: float
    doubt: float


def weigh(history: History) -> list[Evidence]:
    """Best first. A short run is extrapolated, and a failed one counts as the worst seen."""
    finished = [trial for trial in history if not trial.running]
    scored = [trial for trial in finished if trial.score is not None]
    if not scored:
        return []
    longest = max(len(trial.curve) for trial in scored)
    shares = [len(trial.curve) / (trial.planned or longest) for trial in scored]
    full = [trial for trial, share in zip(scored, shares, strict=True) if share >= 1]
    forecast = Forecast(full[-MOST_REFERENCES:])
    evidence = [
        Evidence(trial.config, trial.curve[-1], 0.0)
        if share >= 1
        else Evidence(trial.config, forecast(trial.curve[-1], share), DOUBT_OF_SHORT_RUN)
        for trial, share in zip(scored, shares, strict=True)
    ]
    evidence.sort(key=lambda known: -known.score)
    failed = [trial for trial in finished if trial.score is None]
    return evidence + [Evidence(t.config, evidence[-1].score, DOUBT_OF_FAILURE) for t in failed]


class Forecast:
    """A short run gains what the full runs that stood nearest to it went on to gain."""

    def __init__(self, full: list[Observation]) -> None:
        self.curves = [trial.curve for trial in full if len(trial.curve) > 1]
        self.finals = np.array([curve[-1] for curve in self.curves])
        self.standings: dict[float, np.ndarray] = {}

    def __call__(self, score: float, share: float) -> float:
        if not self.curves:
            return score
        if share not in self.standings:
            steps = [max(math.ceil(share * len(curve) - 1e-9), 1) for curve in self.curves]
            self.standings[share] = np.array(
                [curve[step - 1] for curve, step in zip(self.curves, steps, strict=True)]
            )
        then = self.standings[share]
        nearest = np.abs(then - score).argsort()[:NEIGHBOURS]
        gain = np.nan_to_num(self.finals[nearest] - then[nearest], posinf=0, neginf=0).mean()
        # It was stopped for trailing, so it is not expected to beat those that ran on.
        return float(min(score + gain, self.finals[nearest].mean()))
