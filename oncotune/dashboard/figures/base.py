"""The look that every figure shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from oncotune.dashboard.palette import SERIES

# SVG is too slow for more, and WebGL takes seconds to start where there is no GPU.
MOST_POINTS = 400
AXIS = {"automargin": True, "zeroline": False, "minorloglabels": "complete"}
TEMPLATE = {
    "layout": {
        "colorway": SERIES,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.01, "x": 0},
        **dict.fromkeys(("xaxis", "yaxis"), AXIS),
    }
}


def chart(name: str, traces: Sequence[dict], x: str = "", y: str = "", **layout: Any) -> Figure:
    """`name` is unique on its page, and lets a zoom outlast a redraw."""
    titles = {"xaxis_title_text": x, "yaxis_title_text": y}
    figure = Figure(list(traces), {"template": TEMPLATE, "meta": name, "uirevision": name})
    return figure.update_layout(
        **{"height": 320, "margin": TEMPLATE["layout"]["margin"]} | titles | layout
    )


def thinned(count: int, most: int = MOST_POINTS) -> np.ndarray:
    """Which of so many trials, best first, to draw: the leaders, and an even sample of the rest."""
    even = np.linspace(0, count - 1, min(count, most)).round().astype(int)
    return np.union1d(np.arange(min(count, most // 10)), even)


def points(x: Any, y: Any, colour: Any, **more: Any) -> dict:
    size = 5 if len(x) > MOST_POINTS / 2 else 8
    marker = {"color": colour, "size": size, "opacity": 0.85} | more.pop("marker", {})
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker} | more


def line(x: Any, y: Any, colour: str, name: str = "", **more: Any) -> dict:
    style = {"color": colour, "width": 2} | more.pop("line", {})
    named = {"name": name, "showlegend": bool(name)}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": style} | named | more
