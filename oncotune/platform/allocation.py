"""Which training regime gets the next trial."""

import math
from collections.abc import Mapping, Sequence

from oncotune.platform.trial import Trial

# A regime whose best is this far behind the leader gets 1/e as many turns.
SCORE_SCALE = 0.02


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
