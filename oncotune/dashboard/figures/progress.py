"""How a search goes: scores against time, learning curves, and what each worker did."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from oncotune.dashboard.figures.base import chart, line, points, thinned
from oncotune.dashboard.markup import escape
from oncotune.dashboard.palette import GREY, ORANGE, TONES, series
from oncotune.dashboard.wording import named
from oncotune.platform.study import Study
from oncotune.platform.trial import State, Trial

MOST_BARS = 400


def score_axis(study: Study) -> str:
    return escape(f"Validation {named(study.metric)}")


def best_so_far(study: Study, colour: str, name: str) -> dict:
    counted = [trial for trial in study.ranking() if study.fits(trial)] or study.ranking()
    steps, beaten_at = [], np.inf
    for trial in counted:  # One that began after a better one had peaked never led.
        if trial.steps[0]["at"] <= beaten_at:
            steps += [(step["at"], step["score"]) for step in trial.steps]
            beaten_at = min(beaten_at, trial.best_step["at"])
    steps.sort()
    times, scores = np.array([*steps, (study.seconds, steps[-1][1])]).T
    best = np.maximum.accumulate(scores)
    rises = np.append(np.diff(best[:-1], prepend=-np.inf) > 0, True)
    return line(times[rises] / 60, best[rises], colour, name, line={"shape": "hv", "width": 3})


def score_against_time(study: Study) -> Figure:
    drawn = map(study.ranking().__getitem__, thinned(len(study.ranking())))
    rows = [(trial.id, trial.state, trial.best_step) for trial in drawn]
    traces = [best_so_far(study, ORANGE, "best so far")]
    for state in State:
        if own := [(step["at"] / 60, step["score"], id) for id, its, step in rows if its is state]:
            minutes, scores, ids = np.array(own).T
            hover = "Trial %{customdata}: %{y:.4f}<extra></extra>"
            traces.append(
                points(
                    minutes,
                    scores,
                    TONES[state],
                    name=state.value,
                    customdata=ids,
                    hovertemplate=hover,
                )
            )
    return chart(
        "score against time", traces, "Minutes", score_axis(study), xaxis_rangemode="tozero"
    )


def race(studies: dict[str, Study]) -> Figure:
    pairs = enumerate(studies.items())
    traces = [best_so_far(own, series(number), escape(name)) for number, (name, own) in pairs]
    return chart("race", traces, "Minutes", score_axis(*list(studies.values())[:1]), height=380)


def states(study: Study) -> Figure:
    counts = Counter(trial.state.value for trial in study.trials)
    names = [state.value for state in State if counts[state]]
    bars: dict = {
        "type": "bar",
        "orientation": "h",
        "y": names,
        "x": [counts[own] for own in names],
    }
    bars |= {"marker": {"color": [TONES[own] for own in names]}, "width": 0.1 + 0.1 * len(names)}
    labels = {
        "texttemplate": "%{x:,}",
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    return chart(
        "states",
        [bars | labels],
        "Trials",
        yaxis_autorange="reversed",
        xaxis_range=[0, 1.2 * max(counts.values())],
    )


def curves(
    study: Study, shown: Sequence[Trial], faint: Sequence[Trial] = (), of: str = "score"
) -> Figure:
    def curve(trial: Trial) -> tuple[list, list]:
        return [step["step"] for step in trial.steps], [step[of] for step in trial.steps]

    # One trace with gaps draws far faster than many.
    xs, ys = ([v for own in faint for v in (*curve(own)[axis], None)] for axis in (0, 1))
    traces = [line(xs, ys, GREY, line={"width": 1}, opacity=0.5, hoverinfo="skip")]
    traces += [
        line(*curve(trial), series(number), f"trial {trial.id}", mode="lines+markers")
        for number, trial in enumerate(shown)
    ]
    longest = max((len(trial.steps) for trial in (*shown, *faint)), default=1)
    title = score_axis(study) if of == "score" else "Training loss"
    return chart(
        f"{of} curves", traces, "Epoch or step", title, xaxis_dtick=1 if longest < 13 else None
    )


def timeline(study: Study) -> Figure:
    """The latest steps and reruns, with a lane for each worker, grouped by GPU."""
    older, latest = study.trials[:-MOST_BARS], study.trials[-MOST_BARS:]
    done = (
        (trial, kind, record)
        for trial in [own for own in older if own.reruns] + latest
        for kind, records in ((trial.state.value, trial.steps), ("rerun", trial.reruns.values()))
        for record in records
        if "seconds" in record
    )
    jobs = [
        {"start": record["at"] - record["seconds"], "seconds": record["seconds"], "kind": kind}
        | {"worker": record.get("worker", ""), "gpu": record.get("gpu") or "", "trial": trial.id}
        for trial, kind, record in nlargest(MOST_BARS, done, key=lambda job: job[2]["at"])
    ]
    frame = pd.DataFrame(jobs).sort_values("start")
    numbers = pd.Series(pd.factorize(frame.worker)[0] + 1, frame.index).astype(str)
    hosts = frame.worker.str.rpartition(" ")[0]
    homes = frame.gpu.where(frame.gpu != "", hosts if hosts.nunique() > 1 else "")
    frame["lane"] = (homes.map(escape) + " worker " + numbers).str.strip()
    traces = [
        {"type": "bar", "orientation": "h", "name": kind, "y": own.lane, "customdata": own.trial}
        | {"base": own.start / 60, "x": own.seconds / 60, "width": 0.6}
        | {"marker": {"color": TONES[kind], "line": {"width": 0.5, "color": "#FFFFFF88"}}}
        | {"hovertemplate": "Trial %{customdata}<extra></extra>"}
        for kind, own in frame.groupby("kind")
    ]
    lanes = sorted(frame.lane.unique(), key=lambda lane: (lane.rpartition(" ")[0], len(lane), lane))
    height = min(130 + 34 * len(lanes), 900)
    order = {"categoryarray": lanes, "autorange": "reversed"}
    return chart(
        "timeline",
        traces,
        "Minutes",
        barmode="overlay",
        height=height,
        yaxis=order,
        showlegend=True,
    )
