"""Figures of model coefficients, in which positive means more sensitive."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.arrays import FloatArray
from theramark.figures.axes import numbered, row_axis, titled
from theramark.figures.marks import Spec, bars, paths, points, short, signed_cells, whiskers
from theramark.figures.style import CATEGORIES, MUTED, RESISTANT, SENSITIVE, new_figure, plain
from theramark.wording import signed

_CELL_PIXELS, _TREE_PIXELS, _SCALE_PIXELS = 20, 56, 64
_BARS_HEIGHT = 460


class Branches(Protocol):
    """A dendrogram over leaves at 0, 1, 2, ...: the four corners of each merge."""

    @property
    def positions(self) -> FloatArray: ...

    @property
    def heights(self) -> FloatArray: ...


def marker_bars(markers: pd.DataFrame, measure: str = "Coefficient") -> go.Figure:
    """`markers` has feature, coefficient and link, and is drawn from the top."""
    rows = numbered(markers).assign(hover=_hover(markers, "coefficient", measure))
    colours = np.where(rows["coefficient"] > 0, SENSITIVE, RESISTANT)
    trace = bars(rows, "coefficient", colours, width=min(0.7, len(rows) / 10))
    return _by_feature(rows["feature"], measure).add_traces([trace])


def contrast_figure(markers: pd.DataFrame, groups: Mapping[str, str], measure: str) -> go.Figure:
    """`groups` maps two columns of coefficients to their names. Each has a `<column>_link`."""
    markers = numbered(markers)
    traces = [whiskers(markers, list(groups), MUTED, 1.5)]
    looks = zip(groups.items(), CATEGORIES, ("circle", "diamond"), strict=False)
    for (column, name), colour, symbol in looks:
        hover = [f"{text}<br>{plain(name)}" for text in _hover(markers, column, measure)]
        part = markers.assign(hover=hover, link=markers[f"{column}_link"])
        marker = {"color": colour, "symbol": symbol, "size": 10}
        traces.append(points(part, column, "row", name=short(name, 32), marker=marker))
    return _by_feature(markers["feature"], measure).add_traces(traces)


def _hover(markers: pd.DataFrame, column: str, measure: str) -> list[str]:
    pairs = zip(markers["feature"], markers[column], strict=True)
    return [f"<b>{plain(name)}</b><br>{measure} {signed(value, '.2g')}" for name, value in pairs]


def _by_feature(features: "pd.Series[str]", measure: str) -> go.Figure:
    return new_figure(
        height=_BARS_HEIGHT,
        xaxis=titled(f"{measure} (positive: sensitive)", rangemode="tozero", nticks=6),
        yaxis=row_axis(short(feature, 22) for feature in features),
        legend={"font": {"size": 11}},
    )


def heatmap_figure(
    matrix: pd.DataFrame,
    labels: Sequence[str],
    links: Sequence[Sequence[str]],
    drug_tree: Branches,
    feature_tree: Branches,
    measure: str = "Coefficient",
) -> go.Figure:
    """`matrix` is drugs by features, in the trees' order. `labels` are the drugs' safe labels."""
    drugs, features = matrix.shape
    names = [short(feature) for feature in matrix.columns]
    below = 16 + 7 * min(24, max(len(feature) for feature in matrix.columns))
    cells = _CELL_PIXELS * max(drugs, 3)
    split = cells / (cells + _TREE_PIXELS)
    columns = {"range": [-0.5, features - 0.5], "domain": [0, 0.92], "tickangle": -90}
    figure = new_figure(
        height=_SCALE_PIXELS + _TREE_PIXELS + cells + below,
        margin={"t": _SCALE_PIXELS, "b": below, "r": 4},
        xaxis=row_axis(names, **columns, ticks=""),
        yaxis=row_axis(labels, domain=[0, split], ticks=""),
        xaxis2=_tree_axis(drug_tree, [0.923, 1]),
        yaxis2=_tree_axis(feature_tree, [split + 2 / (cells + _TREE_PIXELS), 1]),
        meta={"min_width": 300 + 14 * features},
    )
    line = {"color": MUTED, "width": 1}
    trees = [
        paths(drug_tree.heights, drug_tree.positions, xaxis="x2", line=line),
        paths(feature_tree.positions, feature_tree.heights, yaxis="y2", line=line),
    ]
    return figure.add_traces([_cells(matrix, links, measure), *trees])


def _tree_axis(tree: Branches, domain: list[float]) -> Spec:
    span = [0, 1.04 * tree.heights.max(initial=0) or 1]
    return {"domain": domain, "range": span, "visible": False, "fixedrange": True}


def _cells(matrix: pd.DataFrame, links: Sequence[Sequence[str]], measure: str) -> Spec:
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
    return signed_cells(values, limit, hover, links)
