"""Figures of latent characteristics (LCs): their loadings, maps, activities and traces."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.axes import MOST_NAMED_COLUMNS, row_axis, titled
from theramark.figures.marks import paths, points, short, signed_cells
from theramark.figures.style import ACCENT, CATEGORIES, MUTED, new_figure

_CELL_PIXELS, _SCALE_PIXELS, _WIDEST_CELL = 24, 72, 72


def signed_map(
    cells: pd.DataFrame,
    labels: tuple[Sequence[str], Sequence[str]],
    limit: float,
    below: int,
    asides: Sequence[str] = (),
) -> go.Figure:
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
    heatmap = signed_cells(values.astype(float), limit, hover, links)
    # A few columns would otherwise be stretched over the whole page.
    domain = [0, min(1, len(columns) * _WIDEST_CELL / 800)]
    across = {"range": [-0.5, len(columns) - 0.5], "domain": domain, "tickangle": -90}
    figure = new_figure(
        height=_SCALE_PIXELS + max(_CELL_PIXELS * len(rows), min(40 * len(rows), 240)) + below,
        margin={"t": _SCALE_PIXELS, "b": below},
        xaxis=row_axis(columns if named else [], **across, ticks="", showline=False),
        yaxis=row_axis(rows, showline=False),
        meta={"min_width": 420 + 11 * int(np.clip(len(columns), 8, MOST_NAMED_COLUMNS))},
    )
    traces = [heatmap | {"xgap": int(named)}]
    if asides:
        figure.layout.yaxis2 = row_axis(
            asides, overlaying="y", matches="y", side="right", showline=False, automargin=True
        )
        # Plotly draws an axis only if a trace uses it.
        traces.append(paths(np.empty((0, 1)), np.empty((0, 1)), yaxis="y2"))
    return figure.add_traces(traces)


def activity_figure(lines: pd.DataFrame) -> go.Figure:
    """`lines` has cell_line, tissue, activity, hover and link. The most active tissue is first."""
    tissues = lines.groupby("tissue")["activity"].agg(["median", "size"])
    tissues = tissues.sort_values("median", ascending=False, kind="stable")
    rows = np.arange(len(tissues))
    # Spread out, as the points would hide each other on one line.
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(lines))
    lines = lines.assign(row=tissues.index.get_indexer(pd.Index(lines["tissue"])) + jitter)
    labels = [f"{short(tissue, 30)} ({size:,})" for tissue, size in tissues["size"].items()]
    figure = new_figure(
        height=70 + max(160, min(22 * len(tissues), max(900, 14 * len(tissues)))),
        margin={"t": 12},
        xaxis=titled("Activity (SDs)"),
        yaxis=row_axis(labels, showgrid=True),
        showlegend=False,
    )
    marker = {"size": 6, "color": ACCENT, "opacity": 0.6}
    dots = points(lines.assign(id=lines["cell_line"]), "activity", "row", marker=marker)
    medians = np.repeat(tissues[["median"]].to_numpy(), 2, axis=1)
    bars = paths(medians, rows[:, None] + [-0.42, 0.42], line={"color": MUTED, "width": 3})
    return figure.add_traces([dots, bars])


def trace_figure(trace: pd.DataFrame, column: str, title: str, warm_up: int) -> go.Figure:
    """`trace` has chain, sweep and `column`. The first `warm_up` sweeps are shaded."""
    extent = {"x0": 0, "x1": warm_up, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    figure = new_figure(
        height=280,
        xaxis=titled("Sweep", zeroline=False),
        yaxis=titled(title, zeroline=False),
        shapes=[{"type": "rect", **extent, "fillcolor": MUTED, "opacity": 0.15, "line_width": 0}],
        legend={"font": {"size": 11}},
    )
    for (chain, rows), colour in zip(trace.groupby("chain"), CATEGORIES, strict=False):
        look = {"mode": "lines", "line": {"color": colour, "width": 1}, "opacity": 0.8}
        figure.add_scatter(x=rows["sweep"], y=rows[column], name=f"Chain {chain}", **look)
    return figure
