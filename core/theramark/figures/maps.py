"""Heatmaps of a panel. They hold many cells, so a cell's hover text is read off the axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.arrays import BoolArray, IntArray
from theramark.figures.axes import MOST_NAMED_COLUMNS, row_axis
from theramark.figures.markers import Branches, heatmap_figure
from theramark.figures.marks import short
from theramark.figures.style import ACCENT, CATEGORIES, DIVERGING, muted, new_figure, plain

_MISSING = "#a9b0b8"
# For values that are high or low, rather than sensitive or resistant.
_NEUTRAL = [[0.0, "#762a83"], [0.5, "#f1f0ee"], [1.0, "#07665b"]]
# Solid at zero, or the grey of missing values would show through an average response.
_RESPONSE = [*DIVERGING[:2], _NEUTRAL[1], *DIVERGING[3:]]


@dataclass(frozen=True)
class Colours:
    """A scale from -`limit` to `limit`, with the words for its ends and for a cell's value."""

    scale: Sequence[Sequence[object]]
    limit: float
    low: str
    high: str
    value: str


RESPONSES = Colours(_RESPONSE, 2.5, "−2.5 SD<br>resistant", "+2.5 SD<br>sensitive", "%{z:+.1f} SD")
LEVELS = Colours(_NEUTRAL, 2.5, "−2.5 SD<br>low", "+2.5 SD<br>high", "%{z:+.1f} SD")
CORRELATIONS = Colours(_NEUTRAL, 1, "−1<br>opposite", "1<br>alike", "r = %{z:.2f}")


def label_with_targets(drug: str, targets: Sequence[str]) -> str:
    return f"{short(drug, 26)}  {muted(short(', '.join(targets), 22))}"


def clustered_map(
    matrix: pd.DataFrame,
    labels: Sequence[str],
    links: Sequence[Sequence[str]],
    trees: tuple[Branches, Branches],
    colours: Colours,
) -> go.Figure:
    """`matrix` is in the order of its row and column `trees`. `labels` are the rows', made safe."""
    figure = heatmap_figure(matrix, labels, links, *trees)
    named = matrix.shape[1] <= MOST_NAMED_COLUMNS
    ticks = [-colours.limit, 0, colours.limit]
    figure.data[0].update(
        z=matrix.to_numpy(np.float32),
        zmin=-colours.limit,
        zmax=colours.limit,
        colorscale=colours.scale,
        colorbar={"tickvals": ticks, "ticktext": [colours.low, "0", colours.high]},
        hovertext=None,
        hovertemplate=_hover(colours.value),
        xgap=0,
        ygap=0,
    )
    if not named:
        figure.layout.height -= figure.layout.margin.b - 12
        figure.layout.margin.b = 12
    return _with_columns(figure, matrix)


def mark_clusters(figure: go.Figure, clusters: IntArray) -> go.Figure:
    """A numbered band above each cluster's columns, which `clusters` gives in order."""
    starts = np.flatnonzero(np.diff(clusters, prepend=0))
    shapes, numbers = [], []
    for start, end in zip(starts, [*starts[1:], len(clusters)], strict=True):
        colour = CATEGORIES[clusters[start] - 1]
        band = {"x0": start - 0.5, "x1": end - 0.5, "y0": -1.5, "y1": -0.65}
        shapes.append({"type": "rect", **band, "fillcolor": colour, "line": {"width": 0}})
        if end - start > len(clusters) / 80:
            text = {"text": str(clusters[start]), "font": {"color": "white", "size": 11}}
            numbers.append({"x": (start + end - 1) / 2, "y": -1.07, "showarrow": False, **text})
    layout = figure.layout
    layout.shapes, layout.annotations = [*layout.shapes, *shapes], numbers
    layout.yaxis.range = [layout.yaxis.range[0], -1.5]
    return figure


def mark_cells(figure: go.Figure, marked: BoolArray) -> go.Figure:
    rows, columns = np.nonzero(marked)
    marker = {"size": 6, "color": "white", "line": {"width": 1, "color": "#39434d"}}
    dots = {"x": columns, "y": rows, "marker": marker, "hoverinfo": "skip", "showlegend": False}
    return figure.add_traces([{"type": "scatter", "mode": "markers", **dots}])


def share_map(matrix: pd.DataFrame, labels: Sequence[str], links: Sequence[str]) -> go.Figure:
    """`matrix` holds values from 0 to 1, and has a link for each of its columns."""
    cells = {
        "type": "heatmap",
        "z": matrix.to_numpy(np.float32),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#f1f0ee"], [1, ACCENT]],
        "showscale": False,
        "customdata": np.tile(np.array(links, object), (len(matrix), 1)),
        "hovertemplate": _hover("%{z:.2~f}"),
    }
    below = 150 if matrix.shape[1] <= MOST_NAMED_COLUMNS else 12
    figure = new_figure(
        height=below + 12 + max(20 * len(matrix), min(36 * len(matrix), 160)),
        margin={"t": 12, "b": below},
        xaxis=row_axis([], range=[-0.5, matrix.shape[1] - 0.5], tickangle=-90, ticks=""),
        yaxis=row_axis(labels, ticks=""),
    )
    return _with_columns(figure.add_traces([cells]), matrix)


def _hover(value: str) -> str:
    return f"<b>%{{x}}</b><br>%{{y}}<br>{value}<extra></extra>"


def _with_columns(figure: go.Figure, matrix: pd.DataFrame) -> go.Figure:
    """Names the columns where there is room, and lays the grey of missing values underneath."""
    rows, columns = matrix.shape
    named = columns <= MOST_NAMED_COLUMNS
    names = [short(name, 20) if named else plain(name) for name in matrix.columns]
    figure.layout.xaxis.update(
        tickvals=np.arange(columns), ticktext=np.array(names, object), showticklabels=named
    )
    extent = {"x0": -0.5, "x1": columns - 0.5, "y0": -0.5, "y1": rows - 0.5}
    look = {"fillcolor": _MISSING, "line": {"width": 0}, "layer": "below"}
    figure.layout.shapes = [{"type": "rect", **extent, **look}]
    figure.layout.meta = {"min_width": 300 + 12 * columns if named else 720}
    return figure
