"""The look that every figure shares."""

from collections.abc import Sequence
from typing import Any

from plotly.graph_objects import Figure

from oncotune.dashboard.palette import SERIES

# With more points than this, SVG is too slow to redraw.
MOST_SVG_POINTS = 1500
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


def points(x: Any, y: Any, colour: Any, **more: Any) -> dict:
    many = len(x) > MOST_SVG_POINTS
    marker = {"color": colour, "size": 4 if many else 8, "opacity": 0.85} | more.pop("marker", {})
    kind = "scattergl" if many else "scatter"
    return {"type": kind, "mode": "markers", "x": x, "y": y, "marker": marker} | more


def line(x: Any, y: Any, colour: str, name: str = "", **more: Any) -> dict:
    style = {"color": colour, "width": 2} | more.pop("line", {})
    named = {"name": name, "showlegend": bool(name)}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": style} | named | more
