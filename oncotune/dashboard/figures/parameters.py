"""What a search learned about its parameters. Frames hold scored trials, best first."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from oncotune.dashboard.figures.base import chart, line, points, thinned
from oncotune.dashboard.markup import escape
from oncotune.dashboard.palette import BLUE, GREY, ORANGE
from oncotune.errors import short
from oncotune.searchers.space import Choice, Parameter, Space

HOVER = {"hovertemplate": "Trial %{customdata}: %{y:.4f}<extra></extra>", "showlegend": False}
LONGEST_LABEL, LEADING, MOST_LINES = 24, 10, 150
# Values that span more than this factor are spread by their logarithm.
WIDE = 20


def label(value: object) -> str:
    text = short(value)
    return escape(text if len(text) <= LONGEST_LABEL else f"…{text[1 - LONGEST_LABEL :]}")


def is_wide(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and 0 < WIDE * values.min() < values.max()


def importance(shares: pd.Series) -> Figure:
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": shares.to_numpy(),
        "y": list(map(escape, shares.index)),
    }
    bars |= {
        "marker": {"color": BLUE},
        "texttemplate": "%{x:.0%}",
        "width": 0.1 + 0.08 * len(shares),
        "hoverinfo": "skip",
    }
    axes = {
        "xaxis_tickformat": ".0%",
        "xaxis_rangemode": "nonnegative",
        "yaxis_autorange": "reversed",
    }
    return chart("importance", [bars], "Share of the differences in rank", **axes)


def axis_of(name: str, values: pd.Series) -> dict:
    """Trials without the parameter pass through `unused`, at the bottom."""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > 4:
        along = np.log(values) if is_wide(values) else values
        places, marks = (along - along.min()) / (along.max() - along.min()), np.linspace(0, 1, 4)
        ends = along.min() + marks * (along.max() - along.min())
        texts = [short(float(own)) for own in (np.exp(ends) if is_wide(values) else ends)]
    else:
        numbers, kinds = pd.factorize(values, sort=True)
        marks, texts = np.linspace(0, 1, len(kinds)), list(map(label, kinds))
        places = pd.Series(marks[numbers], values.index).where(numbers >= 0)
    unused = int(values.isna().any())
    ticks = {"tickvals": [*[-0.25] * unused, *marks], "ticktext": [*["unused"] * unused, *texts]}
    return {"label": escape(name), "values": places.fillna(-0.25).to_numpy()} | ticks


def parallel(frame: pd.DataFrame, names: Sequence[str], score: str) -> Figure:
    """As plain lines. Plotly's own kind needs WebGL, which takes seconds without a GPU."""
    frame = frame.iloc[thinned(len(frame), MOST_LINES)]
    axes = [axis_of(name, frame[name]) for name in names] + [axis_of(score, frame.score)]
    heights = np.column_stack([*(axis["values"] for axis in axes), np.full(len(frame), np.nan)])
    places, leaders = (
        np.tile(np.arange(len(axes) + 1), (len(frame), 1)),
        min(len(frame) // 4 + 1, LEADING),
    )
    tiers = {
        "others": (slice(leaders, None), GREY, 1),
        "leaders": (slice(1, leaders), BLUE, 2),
        "best": (slice(1), ORANGE, 3),
    }
    traces = [
        line(
            places[rows].ravel(),
            heights[rows].ravel(),
            colour,
            name,
            line={"width": width},
            opacity=0.1 + 0.3 * width,
            hoverinfo="skip",
        )
        for name, (rows, colour, width) in tiers.items()
    ]
    for place, axis in enumerate(axes):
        ticks = {"mode": "lines+markers+text", "text": axis["ticktext"], "textposition": "top left"}
        traces.append(
            line([place] * len(axis["tickvals"]), axis["tickvals"], GREY, **ticks, hoverinfo="skip")
        )
    across = {"tickvals": list(range(len(axes))), "ticktext": [axis["label"] for axis in axes]}
    across["range"] = [-1.2, len(axes) - 0.6]  # Room for the first axis's labels.
    return chart("parallel", traces, height=400, xaxis=across, yaxis_visible=False)


def slice_of(frame: pd.DataFrame, name: str, score: str) -> Figure:
    own = frame.dropna(subset=[name])
    own = own.iloc[thinned(len(own))]
    numeric = pd.api.types.is_numeric_dtype(own[name])
    across = own[name] if numeric else own[name].map(label)
    colours = np.where(own.trial == frame.trial.iloc[0], ORANGE, BLUE)
    trace = points(
        across.to_numpy(), own.score.to_numpy(), colours, customdata=own.trial.to_numpy(), **HOVER
    )
    kind = "log" if is_wide(own[name]) else "linear" if numeric else "category"
    return chart(f"slice {name}", [trace], escape(name), score, xaxis_type=kind, height=290)


def trade_off(frame: pd.DataFrame, cost: str, score: str) -> Figure:
    """The line joins the trials that nothing cheaper beats."""
    frame = frame.dropna(subset=[cost])
    rising = frame.sort_values(cost, kind="stable")
    front = rising[rising.score > rising.score.cummax().shift(fill_value=-np.inf)]
    frame = frame.loc[frame.index[thinned(len(frame))].union(front.index)]
    traces = [
        points(
            frame[cost].to_numpy(),
            frame.score.to_numpy(),
            BLUE,
            customdata=frame.trial.to_numpy(),
            **HOVER,
        ),
        line(front[cost], front.score, ORANGE, "best for its cost", line={"shape": "hv"}),
    ]
    kind = "log" if is_wide(frame[cost]) else "linear"
    return chart(
        "trade-off", traces, cost[0].upper() + cost[1:], score, xaxis_type=kind, showlegend=True
    )


def unit_axis(name: str, parameter: Parameter) -> dict:
    chosen = isinstance(parameter, Choice)
    marks = parameter.snap(np.linspace(0, 1, 50)) if chosen else np.linspace(0, 1, 5)
    marks = np.unique(marks)
    ticks = {"tickvals": marks, "ticktext": [label(parameter.value(own)) for own in marks]}
    return {"title": {"text": escape(name)}, "range": [-0.04, 1.04]} | ticks


def swarm(
    space: Space,
    rounds: Sequence[np.ndarray],
    names: Sequence[str],
    earlier: list[dict],
    chosen: dict,
) -> Figure:
    """An animation of the agents on two parameters, over the trials that came before."""
    across, up = [list(space.parameters).index(name) for name in names]

    def agents(positions: np.ndarray) -> dict:
        return points(positions[:, across], positions[:, up], BLUE, name="agents", hoverinfo="skip")

    def trials(configs: list[dict], colour: str, name: str, **marker: object) -> dict:
        places = [space.encode(own) for own in configs if all(key in own for key in names)]
        positions = np.reshape(places, (-1, len(space.parameters)))
        return points(
            positions[:, across],
            positions[:, up],
            colour,
            name=name,
            marker=marker,
            hoverinfo="skip",
        )

    def go(frames: list[str] | None, milliseconds: int) -> dict:
        pace = {"frame": {"duration": milliseconds, "redraw": False}, "mode": "immediate"}
        return {"method": "animate", "args": [frames, pace | {"transition": {"duration": 250}}]}

    traces = [
        agents(rounds[0]),
        trials(earlier, GREY, "earlier trials", symbol="x-thin-open", size=7),
        trials([chosen], ORANGE, "the trial that followed", symbol="star", size=16),
    ]
    steps = [{"label": str(n + 1)} | go([str(n)], 0) for n in range(len(rounds))]
    figure = chart(
        "swarm",
        traces,
        height=480,
        xaxis=unit_axis(names[0], space.parameters[names[0]]),
        yaxis=unit_axis(names[1], space.parameters[names[1]]),
        sliders=[
            {
                "steps": steps,
                "currentvalue": {"prefix": "Round "},
                "x": 0.1,
                "len": 0.9,
                "pad": {"t": 45},
            }
        ],
        updatemenus=[
            {"type": "buttons", "buttons": [{"label": "Play"} | go(None, 350)], "showactive": False}
            | {"x": 0, "y": 0, "xanchor": "left", "yanchor": "top", "pad": {"t": 70}}
        ],
    )
    figure.frames = [
        {"name": str(n), "data": [agents(own)], "traces": [0]} for n, own in enumerate(rounds)
    ]
    return figure
