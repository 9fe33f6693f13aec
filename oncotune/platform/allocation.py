"""Which system, and which of its training regimes, gets the next trial."""

import math
from collections.abc import Mapping, Sequence

from oncotune.platform.trial import Trial

# A regime whose best is this far behind the leader gets 1/e as many turns.
SCORE_SCALE = 0.02
# Systems get more slack, as an untuned default says less of what a whole system can do.
SYSTEM_SCORE_SCALE = 0.05


def rank_systems(names: Sequence[str], trials: Sequence[Trial], timed: bool) -> list[str]:
    """Most deserving first: near the lead, and with little of the budget spent on it.

    The budget is seconds if the study is `timed`, and otherwise trials.
    """
    lead = max((trial.score or 0 for trial in trials), default=0.0)

    def claim(name: str) -> float:
        own = [trial for trial in trials if trial.system == name]
        scores = [score for trial in own if (score := trial.score) is not None]
        if not scores:
            return 0.0
        # A running trial is charged what the longest has taken, until it has taken more.
        longest = max(trial.seconds for trial in own)
        seconds = sum(trial.seconds if trial.finished else longest for trial in own)
        return math.exp((max(scores) - lead) / SYSTEM_SCORE_SCALE) / (
            seconds if timed else len(own)
        )

    return sorted(names, key=claim, reverse=True)


def rank_regimes(prices: Mapping[str, float], trials: Sequence[Trial]) -> list[str]:
    """Most deserving first: near the lead, still improving, and cheap."""
    scores = {trial.id: score for trial in trials if (score := trial.score) is not None}
    lead = max(scores.values(), default=0.0)

    def claim(regime: str) -> float:
        own = [trial.id for trial in trials if trial.regime == regime]
        best = max((id for id in own if id in scores), key=scores.__getitem__, default=None)
        behind = 0.0 if best is None else lead - scores[best]
        since_improving = sum(best is None or id > best for id in own)
        return math.exp(-behind / SCORE_SCALE) / (prices[regime] * (1 + since_improving))

    return sorted(prices, key=claim, reverse=True)
