"""A regression tree, from its root on the left to a row for each leaf."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.marks import colour_bar, paths, points
from theramark.figures.style import DIVERGING, MUTED, new_figure

_ROW_PIXELS, _COLUMN_PIXELS = 58, 215
_LEAST_COLUMNS = 3


def tree_figure(nodes: pd.DataFrame) -> go.Figure:
    """`nodes` has a parent before its children, and leaves in their order from the top.

    Its columns are parent (a position, or -1), lines, sensitivity (0 is that of all lines), link,
    and the safe texts condition, summary and hover.
    """
    parent = nodes["parent"].to_numpy()
    x, y = _places(parent)
    rows, columns = int(y.max()) + 1, max(int(x.max()), _LEAST_COLUMNS)
    start = np.where(parent < 0, y, y[parent])
    branches = paths(
        np.column_stack([x - 1, x - 1, x]),
        np.column_stack([start, y, y]),
        line={"color": MUTED, "width": 1.5},
    )
    limit = np.abs(nodes["sensitivity"]).max() or 1
    scale = colour_bar([-limit, limit], ["resistant", "sensitive"], len=180, x=0.03, ypad=4)
    marker = {
        "size": 14 + 18 * np.sqrt(nodes["lines"] / nodes["lines"].max()).to_numpy(),
        "symbol": np.where(np.isin(np.arange(len(nodes)), parent), "circle", "square"),
        "color": nodes["sensitivity"].to_numpy(),
        **{"cmin": -limit, "cmax": limit, "colorscale": DIVERGING, "colorbar": scale},
        **{"opacity": 1, "line": {"color": MUTED, "width": 1}},
    }
    beside = {"showarrow": False, "xanchor": "right", "xshift": -20}
    labels = [
        {"x": across, "y": down, "text": text, "yanchor": edge, "font": {"size": size}, **beside}
        for column, edge, size in (("condition", "bottom", 12), ("summary", "top", 11))
        for across, down, text in zip(x, y, nodes[column], strict=True)
    ]
    figure = new_figure(
        height=_ROW_PIXELS * rows + 70,
        margin={"t": 56},
        xaxis={"range": [0.2, columns + 0.15], "visible": False, "fixedrange": True},
        yaxis={"range": [rows - 0.5, -0.5], "visible": False, "fixedrange": True},
        annotations=labels,
        showlegend=False,
        meta={"min_width": _COLUMN_PIXELS * columns},
    )
    placed = nodes.assign(x=x, y=y)
    # The middle of the colour scale is translucent, and would let the branches show through.
    backing = {"size": marker["size"], "symbol": marker["symbol"], "color": "white", "opacity": 1}
    marks = [points(placed, "x", "y", marker=look) for look in (backing, marker)]
    return figure.add_traces([branches, *marks])


def _places(parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's depth from 1, and its row. A split lies midway between its two sides."""
    depth = np.ones(parent.size)
    for node in range(1, parent.size):
        depth[node] = depth[parent[node]] + 1
    leaf = ~np.isin(np.arange(parent.size), parent)
    row = np.cumsum(leaf) - 1.0
    for node in np.flatnonzero(~leaf)[::-1]:
        row[node] = row[parent == node].mean()
    return depth, row
