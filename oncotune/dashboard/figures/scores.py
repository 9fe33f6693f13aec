"""How good a model is on one split: its confusion, curves and calibration."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from oncotune.dashboard.figures.base import chart, line
from oncotune.dashboard.markup import escape
from oncotune.dashboard.palette import GREY, TONES, series

BINS = 5
UNIT = {"range": [-0.02, 1.02]}
DIAGONAL = line([0, 1], [0, 1], GREY, line={"dash": "dot", "width": 1}, hoverinfo="skip")


class Tally(NamedTuple):
    """How many cases of a class, and how many others, were given each probability. They rise."""

    chances: np.ndarray
    members: np.ndarray
    others: np.ndarray

    def passing(self) -> tuple[np.ndarray, np.ndarray]:
        """Members and others, as the threshold falls."""
        return self.members[::-1].cumsum(), self.others[::-1].cumsum()


def tally(chances: np.ndarray, is_member: np.ndarray) -> Tally:
    values, places = np.unique(chances, return_inverse=True)
    return Tally(values, np.bincount(places, is_member), np.bincount(places, ~is_member))


def roc_points(own: Tally) -> tuple[np.ndarray, np.ndarray]:
    hits, alarms = own.passing()
    return np.append(0, alarms / alarms[-1]), np.append(0, hits / hits[-1])


def precision_points(own: Tally) -> tuple[np.ndarray, np.ndarray]:
    hits, alarms = own.passing()
    return (hits / hits[-1])[hits > 0], hits[hits > 0] / (hits + alarms)[hits > 0]


def calibration_points(own: Tally) -> tuple[np.ndarray, np.ndarray]:
    bins, cases = np.minimum(own.chances * BINS, BINS - 1).astype(int), own.members + own.others
    said, members, total = (np.bincount(bins, w) for w in (own.chances * cases, own.members, cases))
    return said[total > 0] / total[total > 0], members[total > 0] / total[total > 0]


CURVES = {
    "ROC": (roc_points, "1 - specificity", "Sensitivity"),
    "Precision and recall": (precision_points, "Recall", "Precision"),
    "Calibration": (calibration_points, "Probability given", "Share that were"),
}


def curve(kind: str, tallies: Mapping[str, Tally]) -> Figure:
    to_points, x, y = CURVES[kind]
    mode = "lines+markers" if kind == "Calibration" else "lines"
    traces = [
        line(*to_points(own), series(number), escape(name), mode=mode)
        for number, (name, own) in enumerate(tallies.items())
        if own.members.any() and own.others.any()
    ]
    guide = [] if to_points is precision_points else [DIAGONAL]
    return chart(kind, [*guide, *traces], x, y, xaxis=UNIT, yaxis=UNIT, showlegend=True)


def confusion(counts: Sequence[Sequence[int]], names: Sequence[str], split: str) -> Figure:
    table, labels = np.array(counts), list(map(escape, names))
    shades = {
        "colorscale": [[0, "rgba(150,150,150,0.08)"], [1, TONES[split]]],
        "zmin": 0,
        "zmax": 1,
    }
    cells = {
        "type": "heatmap",
        "x": labels,
        "y": labels,
        "z": table / table.sum(1, keepdims=True).clip(1),
    }
    texts = {
        "text": table,
        "texttemplate": "%{text:,}",
        "textfont": {"size": 15},
        "hoverinfo": "skip",
    }
    trace = cells | shades | texts | {"showscale": False, "xgap": 3, "ygap": 3}
    axes = {"type": "category", "showgrid": False}
    return chart(
        "confusion", [trace], "Answer", "Truth", xaxis=axes, yaxis=axes | {"autorange": "reversed"}
    )


def dice_spread(dice: np.ndarray, split: str) -> Figure:
    counts, edges = np.histogram(dice[np.isfinite(dice)], 10, (0, 1))
    bars = {"type": "bar", "x": edges[:-1] + 0.05, "y": counts, "marker": {"color": TONES[split]}}
    return chart("dice", [bars], "Dice", "Images with a lesion", bargap=0.05)


def class_counts(splits: Mapping[str, Mapping[str, int]]) -> Figure:
    traces = [
        {"type": "bar", "orientation": "h", "name": split, "marker": {"color": TONES[split]}}
        | {"y": list(map(escape, own)), "x": list(own.values()), "texttemplate": "%{x}"}
        for split, own in splits.items()
    ]
    height = min(130 + 42 * max(map(len, splits.values())), 900)
    order = {"type": "category", "autorange": "reversed"}
    return chart(
        "classes",
        traces,
        "Images",
        barmode="stack",
        height=height,
        yaxis=order,
        legend_traceorder="normal",
    )
