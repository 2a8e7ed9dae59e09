"""Drugs, LCs and genes as a network in three columns."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.marks import Spec, paths, points
from theramark.figures.style import ACCENT, MUTED, RESISTANT, SENSITIVE, new_figure

_ROW_PIXELS, _HUB_PIXELS = 17, 32
_CURVE = np.linspace(0, 1, 12)
_COLUMNS = {"drug": -1, "lc": 0, "gene": 1}
_SIDE = {"marker": {"size": 8, "color": MUTED}, "textfont": {"size": 11}}
_LOOKS: dict[str, Spec] = {
    "drug": {**_SIDE, "textposition": "middle left"},
    "gene": {**_SIDE, "textposition": "middle right"},
    "lc": {"marker": {"size": 26, "color": ACCENT}, "textfont": {"size": 12, "color": "white"}},
}
# Each width of line stands for the strengths from this one up.
_WIDTHS = {0.0: 1, 0.25: 2, 0.5: 3.5}


def network_figure(nodes: pd.DataFrame, edges: pd.DataFrame) -> go.Figure:
    """`nodes` has kind, y (0 to 1), label (made safe), hover and link.

    `edges` has the kind and y of its outer node, the `hub_y` of its LC, and a signed strength.
    """
    counts = nodes["kind"].value_counts()
    pixels = max(_ROW_PIXELS * counts.max(), _HUB_PIXELS * counts["lc"], 120)
    headings = {"tickvals": [-1, 0, 1], "ticktext": ["Drugs", "LCs", "Genes"], "side": "top"}
    figure = new_figure(
        height=int(pixels) + 80,
        margin={"t": 32, "b": 48},
        xaxis={"range": [-1.7, 1.7], "showgrid": False, "zeroline": False, **headings},
        yaxis={"range": [1, 0], "visible": False},
        legend={"y": 0, "yanchor": "top", "x": 0.5, "xanchor": "center", "font": {"size": 11}},
        meta={"min_width": 760},
    )
    traces = _edges(edges)
    for kind, look in _LOOKS.items():
        part = nodes[nodes["kind"] == kind].assign(x=_COLUMNS[kind])
        labels = {"mode": "markers+text", "text": part["label"].to_numpy(object)}
        traces.append(points(part, "x", "y", **labels, **look, showlegend=False, cliponaxis=False))
    return figure.add_traces(traces)


def _edges(edges: pd.DataFrame) -> list[Spec]:
    strength = edges["strength"].to_numpy()
    start, end = edges[["hub_y"]].to_numpy(), edges[["y"]].to_numpy()
    x = np.outer(edges["kind"].map(_COLUMNS), _CURVE)
    y = start + (end - start) * _CURVE**2 * (3 - 2 * _CURVE)
    classes = np.digitize(np.abs(strength), list(_WIDTHS)) - 1
    traces = []
    for name, sign, colour in (("Positive", 1, SENSITIVE), ("Negative", -1, RESISTANT)):
        legend = {"name": name}
        for number, width in enumerate(_WIDTHS.values()):
            if (drawn := (classes == number) & (sign * strength > 0)).any():
                look = {"line": {"color": colour, "width": width}, "opacity": 0.65}
                traces.append(paths(x[drawn], y[drawn], legendgroup=name, **look, **legend))
                legend = {}
    return traces
