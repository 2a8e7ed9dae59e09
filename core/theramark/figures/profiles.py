"""Bars, dots and scatter plots that describe a panel or a cell line."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.axes import numbered, row_axis, titled
from theramark.figures.marks import Spec, bars, points, short
from theramark.figures.style import ACCENT, CATEGORIES, MUTED, SYMBOLS, new_figure

_ROW_PIXELS = 20
_SCATTER_HEIGHT = 480


def ranked_bars(rows: pd.DataFrame, title: str) -> go.Figure:
    """`rows`, from the top, has label (made safe), value, hover, link and perhaps `faint`."""
    faint = rows["faint"].to_numpy() if "faint" in rows else np.zeros(len(rows), bool)
    trace = bars(numbered(rows), "value", np.where(faint, MUTED, ACCENT))
    return _by_row(rows, title, top=8).add_traces([trace])


def paired_dots(rows: pd.DataFrame, series: Mapping[str, str], title: str) -> go.Figure:
    """`rows` has label, hover and link. `series` maps one or two of its columns to their names."""
    rows = numbered(rows)
    looks = [{"symbol": "circle", "size": 9}, {"symbol": "diamond-open", "size": 9}]
    traces = [
        points(rows, column, "row", name=short(name, 40), marker={**look, "color": colour})
        for (column, name), look, colour in zip(series.items(), looks, CATEGORIES, strict=False)
    ]
    figure = _by_row(rows, title, top=40).add_traces(traces)
    return figure.update_layout(yaxis_showgrid=True, showlegend=True)


def _by_row(rows: pd.DataFrame, title: str, top: int) -> go.Figure:
    return new_figure(
        height=top + 60 + _ROW_PIXELS * max(len(rows), 2),
        margin={"t": top},
        xaxis=titled(title, rangemode="tozero"),
        yaxis=row_axis(rows["label"]),
        legend={"font": {"size": 11}},
    )


def lasso_scatter(lines: pd.DataFrame, x_axis: Spec, y_axis: Spec) -> go.Figure:
    """`lines` has cell_line, x, y, hover, link and `colour`, a category that is NaN for grey."""
    lines = lines.assign(id=lines["cell_line"])
    size = 9 if len(lines) <= 100 else 6
    grey = {"color": MUTED, "opacity": 0.45}
    parts = [("other lines", lines[lines["colour"].isna()], grey)]
    names = lines["colour"].cat.categories
    for name, colour, symbol in zip(names, CATEGORIES, SYMBOLS, strict=False):
        look = {"color": colour, "symbol": symbol, "opacity": 0.8}
        parts.append((name, lines[lines["colour"] == name], look))
    traces = [
        points(part, "x", "y", name=short(name, 18), marker={**look, "size": size})
        for name, part, look in parts
        if len(part)
    ]
    figure = new_figure(
        height=_SCATTER_HEIGHT,
        xaxis=x_axis,
        yaxis=y_axis,
        legend={"font": {"size": 11}, "itemsizing": "constant"},
    )
    return figure.add_traces(traces)
