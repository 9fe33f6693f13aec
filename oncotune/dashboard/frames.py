"""A study's trials as a table, and what follows from it."""

from functools import lru_cache

import pandas as pd

from oncotune.data.table import as_text
from oncotune.platform.study import Study
from oncotune.platform.trial import Trial

FACTS = "trial", "state", "score", "system", "steps", "seconds", "latency (ms)", "size (MB)"
OVER_LIMIT = "over a limit"
BINS, FEWEST_SCORED = 4, 8


def row_of(study: Study, trial: Trial) -> dict[str, object]:
    best, latency, size = trial.best_step if trial.sound else {}, None, None
    if best:
        # A model's size is known only once it has been saved.
        weighed = any(step["saved"] for step in trial.steps if step["step"] <= best["step"])
        latency, size = 1000 * best["latency"], best["megabytes"] if weighed else None
    state = OVER_LIMIT if best and trial.finished and not study.fits(trial) else trial.state.value
    facts = trial.id, state, best.get("score"), trial.system, len(trial.steps), trial.seconds
    # A parameter that is named like a fact keeps a column of its own. An empty cell means unused.
    config = {
        f"{name} " if name in FACTS else name: "None" if own is None else own
        for name, own in trial.config.items()
    }
    return dict(zip(FACTS, (*facts, latency, size), strict=True)) | config


@lru_cache(maxsize=8)
def frame_at(study: Study, records: int, state: str) -> pd.DataFrame:
    frame = pd.DataFrame([row_of(study, own) for own in study.trials]).astype(
        dict.fromkeys(("score", *FACTS[-2:]), float)
    )
    words = frame.select_dtypes(exclude="number").columns
    frame[words] = frame[words].astype("string")
    return frame.sort_values("score", ascending=False, kind="stable")


def trial_frame(study: Study) -> pd.DataFrame:
    """Best first. It is shared, so leave it unchanged."""
    return frame_at(study, study.records, study.state)


def to_csv(frame: pd.DataFrame) -> bytes:
    safe = frame.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    return safe.rename(columns=as_text).to_csv(index=False).encode("utf-8-sig", "backslashreplace")


def varied(frame: pd.DataFrame) -> list[str]:
    return [name for name in ["system", *frame.columns[len(FACTS) :]] if frame[name].nunique() > 1]


def importances(scored: pd.DataFrame) -> pd.Series:
    """The share of the variance in trials' ranks that each parameter explains by itself.

    It is omega squared among the trials that have the parameter, so chance alone gives about 0.
    """
    ranks, shares = scored.score.rank(), {}
    for name in varied(scored):
        values = scored[name].dropna()
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > BINS:
            values = pd.qcut(values, BINS, labels=False, duplicates="drop")
        own, groups = ranks[values.index], values.nunique()
        within = (own - own.groupby(values).transform("mean")).pow(2).sum()
        between = (own - own.mean()).pow(2).sum() - within
        noise = (
            within / (len(own) - groups)
            if len(own) >= max(FEWEST_SCORED, 2 * groups)
            else float("inf")
        )
        shares[name] = max(between - (groups - 1) * noise, 0) / (ranks.var() * len(ranks) or 1)
    return pd.Series(shares, dtype=float).sort_values(ascending=False, kind="stable")
