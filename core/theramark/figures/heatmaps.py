"""Heatmaps: of coefficients, of loadings, and of a panel's own values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.figures.axes import row_axis
from theramark.figures.marks import HOVER, Spec, colour_bar, paths, short
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import (
    ACCENT,
    CATEGORIES,
    DIVERGING,
    MUTED,
    WIDE_PLOT,
    muted,
    plain,
)
from theramark.response_words import SENSITIVITY, ResponseWords
from theramark.wording import signed

# With more, a heatmap has no room for their names.
MOST_NAMED_COLUMNS = 60

_CELL_PIXELS, _TREE_PIXELS, _SCALE_PIXELS = 20, 56, 64
_LOADING_PIXELS, _LOADING_SCALE_PIXELS, _WIDEST_CELL = 24, 72, 72

_MISSING = "#a9b0b8"
# For values that are high or low, rather than sensitive or resistant.
_NEUTRAL = [[0.0, "#762a83"], [0.5, "#f1f0ee"], [1.0, "#07665b"]]
# Solid at zero, or the grey of missing values would show through an average response.
_RESPONSE = [*DIVERGING[:2], _NEUTRAL[1], *DIVERGING[3:]]
_IN_SDS = "%{z:+.1f} SD", "SDs from the row's mean"


class Branches(Protocol):
    """A dendrogram over leaves at 0, 1, 2, ...: the four corners of each merge."""

    @property
    def positions(self) -> FloatArray: ...

    @property
    def heights(self) -> FloatArray: ...


@dataclass(frozen=True)
class Colours:
    """A scale from -`limit` to `limit`, with the words for its ends and for a cell's value.

    Its `title` is for print, where no caption is near.
    """

    scale: Sequence[Sequence[object]]
    limit: float
    low: str
    high: str
    value: str = ""
    title: str = ""

    @classmethod
    def signed(cls, limit: float, words: ResponseWords, title: str) -> "Colours":
        low, high = words.low.label, words.high.label
        end = signed(limit, "g")
        return cls(DIVERGING, limit, f"≤ −{end}<br>{low}", f"≥ {end}<br>{high}", "", title)

    @classmethod
    def of_responses(cls, words: ResponseWords) -> "Colours":
        low, high = words.low.label, words.high.label
        return cls(_RESPONSE, 2.5, f"−2.5 SD<br>{low}", f"+2.5 SD<br>{high}", *_IN_SDS)

    def cells(self, values: NDArray[np.floating], links: object, **style: Any) -> Spec:
        """`links` has the shape of `values`."""
        key = colour_bar([-self.limit, 0, self.limit], [self.low, "0", self.high], tickangle=0)
        scale = {"zmin": -self.limit, "zmax": self.limit, "colorscale": self.scale, "colorbar": key}
        cells = {"type": "heatmap", "z": values, "customdata": np.array(links, object)}
        return cells | scale | {"name": self.title, "hovertemplate": HOVER, **style}


RESPONSES = Colours.of_responses(SENSITIVITY)
LEVELS = Colours(_NEUTRAL, 2.5, "−2.5 SD<br>low", "+2.5 SD<br>high", *_IN_SDS)
DEPENDENCE = replace(RESPONSES, low="−2.5 SD<br>less dependent", high="+2.5 SD<br>more dependent")
CORRELATIONS = Colours(_NEUTRAL, 1, "−1<br>opposite", "1<br>alike", "r = %{z:.2f}", "Pearson's r")


def heatmap_figure(
    matrix: pd.DataFrame,
    labels: Sequence[str],
    links: Sequence[Sequence[str]],
    trees: tuple[Branches, Branches],
    measure: str,
    words: ResponseWords,
) -> Plot:
    """`matrix` is drugs by features, in the `trees`' order. `labels` are the drugs', made safe."""
    values = matrix.to_numpy()
    # A few large coefficients would otherwise leave every other cell pale.
    limit = float(f"{np.nanquantile(np.abs(values), 0.98):.2g}") or 1
    features = [plain(feature) for feature in matrix.columns]
    hover = [
        [
            f"<b>{feature}</b><br>{drug}<br>{measure} {signed(value, '.2g')}"
            for feature, value in zip(features, row, strict=True)
        ]
        for drug, row in zip(map(plain, matrix.index), values, strict=True)
    ]
    cells = Colours.signed(limit, words, measure).cells(
        values, links, hovertext=np.array(hover, object)
    )
    return _with_trees(cells | {"xgap": 1, "ygap": 1}, matrix, labels, trees, named=True)


def clustered_map(
    matrix: pd.DataFrame,
    labels: Sequence[str],
    links: Sequence[Sequence[str]],
    trees: tuple[Branches, Branches],
    colours: Colours,
) -> Plot:
    """As `heatmap_figure`, for so many cells that their hover text is read off the axes."""
    cells = colours.cells(matrix.to_numpy(np.float32), links, hovertemplate=_hover(colours.value))
    named = matrix.shape[1] <= MOST_NAMED_COLUMNS
    return _with_columns(_with_trees(cells, matrix, labels, trees, named=named), matrix)


def _with_trees(
    cells: Spec,
    matrix: pd.DataFrame,
    labels: Sequence[str],
    trees: tuple[Branches, Branches],
    *,
    named: bool,
) -> Plot:
    (rows, columns), (row_tree, column_tree) = matrix.shape, trees
    below = 16 + 7 * min(24, max(map(len, matrix.columns))) if named else 12
    pixels = _CELL_PIXELS * max(rows, 3) + _TREE_PIXELS
    split = (pixels - _TREE_PIXELS) / pixels
    across = {"range": [-0.5, columns - 0.5], "domain": [0, 0.92], "tickangle": -90}
    line = {"color": MUTED, "width": 1}
    beside = paths(row_tree.heights, row_tree.positions, xaxis="x2", line=line)
    above = paths(column_tree.positions, column_tree.heights, yaxis="y2", line=line)
    figure = new_figure(
        height=_SCALE_PIXELS + pixels + below,
        margin={"t": _SCALE_PIXELS, "b": below, "r": 4},
        xaxis=row_axis(map(short, matrix.columns), **across, ticks=""),
        yaxis=row_axis(labels, domain=[0, split], ticks=""),
        xaxis2=_tree_axis(row_tree, [0.923, 1]),
        yaxis2=_tree_axis(column_tree, [split + 2 / pixels, 1]),
        meta={"min_width": 300 + 14 * columns},
    )
    return figure.add_traces([cells, beside, above])


def _tree_axis(tree: Branches, domain: list[float]) -> Spec:
    span = [0, 1.04 * tree.heights.max(initial=0) or 1]
    return {"domain": domain, "range": span, "visible": False, "fixedrange": True}


def signed_map(
    cells: pd.DataFrame,
    labels: tuple[Sequence[str], Sequence[str]],
    limit: float,
    below: int,
    words: ResponseWords,
    measure: str,
    asides: Sequence[str] = (),
) -> Plot:
    """`cells` has value, hover and link, row by row. The rows' and columns' `labels` are safe.

    `below` is the pixels that the columns' labels need, and `asides` stand right of the rows.
    """
    rows, columns = labels
    named = len(columns) <= MOST_NAMED_COLUMNS
    below = below if named else 12
    values, hover, links = (
        cells[name].to_numpy().reshape(len(rows), len(columns))
        for name in ("value", "hover", "link")
    )
    colours = Colours.signed(limit, words, measure)
    heatmap = colours.cells(values.astype(float), links, hovertext=hover, ygap=1)
    # A few columns would otherwise be stretched over the whole page.
    domain = [0, min(1, len(columns) * _WIDEST_CELL / WIDE_PLOT)]
    across = {"range": [-0.5, len(columns) - 0.5], "domain": domain, "tickangle": -90}
    pixels = max(_LOADING_PIXELS * len(rows), min(40 * len(rows), 240))
    figure = new_figure(
        height=_LOADING_SCALE_PIXELS + pixels + below,
        margin={"t": _LOADING_SCALE_PIXELS, "b": below},
        xaxis=row_axis(columns if named else [], **across, ticks="", showline=False),
        yaxis=row_axis(rows, showline=False),
        meta={"min_width": 420 + 11 * int(np.clip(len(columns), 8, MOST_NAMED_COLUMNS))},
    )
    traces = [heatmap | {"xgap": int(named)}]
    if asides:
        figure.layout["yaxis2"] = row_axis(
            asides, overlaying="y", matches="y", side="right", showline=False, automargin=True
        )
        # Plotly draws an axis only if a trace uses it.
        traces.append(paths(np.empty((0, 1)), np.empty((0, 1)), yaxis="y2"))
    return figure.add_traces(traces)


def label_with_targets(drug: str, targets: Sequence[str]) -> str:
    return f"{short(drug, 26)}  {muted(short(', '.join(targets), 22))}"


def mark_clusters(figure: Plot, clusters: IntArray) -> Plot:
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
    figure.update_layout(shapes=[*figure.layout.get("shapes", ()), *shapes], annotations=numbers)
    return figure.update_axis("yaxis", range=[figure.layout["yaxis"]["range"][0], -1.5])


def mark_cells(figure: Plot, marked: BoolArray, *, small: bool = False) -> Plot:
    rows, columns = np.nonzero(marked)
    size, outline = (4, 0.5) if small else (6, 1)
    marker = {"size": size, "color": "white", "line": {"width": outline, "color": "#39434d"}}
    dots = {"x": columns, "y": rows, "marker": marker, "hoverinfo": "skip", "showlegend": False}
    return figure.add_traces([{"type": "scatter", "mode": "markers", **dots}])


def share_map(
    matrix: pd.DataFrame, labels: Sequence[str], links: Sequence[str], measure: str
) -> Plot:
    """`matrix` holds a `measure` from 0 to 1, and has a link for each of its columns."""
    cells = {
        "type": "heatmap",
        "z": matrix.to_numpy(np.float32),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#f1f0ee"], [1, ACCENT]],
        # A page's caption explains the colours. In print, they get their key.
        "showscale": False,
        "name": measure,
        "colorbar": colour_bar([0, 1], ["0", "1"]),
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


def _with_columns(figure: Plot, matrix: pd.DataFrame) -> Plot:
    """Names the columns where there is room, and lays the grey of missing values underneath."""
    rows, columns = matrix.shape
    named = columns <= MOST_NAMED_COLUMNS
    names = [short(name, 20) if named else plain(name) for name in matrix.columns]
    figure.update_axis(
        "xaxis", tickvals=np.arange(columns), ticktext=np.array(names, object), showticklabels=named
    )
    extent = {"x0": -0.5, "x1": columns - 0.5, "y0": -0.5, "y1": rows - 0.5}
    look = {"fillcolor": _MISSING, "line": {"width": 0}, "layer": "below"}
    least_width = 300 + 12 * columns if named else 720
    grey = {"type": "rect", **extent, **look}
    return figure.update_layout(shapes=[grey], meta={"min_width": least_width})
