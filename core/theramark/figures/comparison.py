"""Figures that set models' held-out scores side by side."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.marks import GUIDE, flags, padded, paths, points, row_axis, short, titled
from theramark.figures.style import ACCENT, MUTED, new_figure

_SCATTER_HEIGHT, _LEAST_PLOT_HEIGHT = 460, 340
_NAMED_EACH_SIDE = 4


def folds_figure(
    folds: pd.DataFrame, models: Mapping[str, str], overall: pd.DataFrame, title: str, chance: float
) -> go.Figure:
    """A row for each of `models` (name to label), with a line through each fold's scores.

    `folds` has model, fold, value and hover; `overall` has model, value and hover.
    """
    row = {model: number for number, model in enumerate(models)}
    folds, overall = (part.assign(row=part["model"].map(row)) for part in (folds, overall))
    across = folds.pivot(index="fold", columns="model", values="value")[list(models)].to_numpy()
    rows = np.tile(np.arange(len(models), dtype=float), (len(across), 1))
    diamond = {"symbol": "diamond", "size": 14, "color": ACCENT}
    figure = new_figure(
        height=120 + max(32 * len(models), min(80 * len(models), 240)),
        xaxis=titled(title, zeroline=False),
        yaxis=row_axis(map(short, models.values())),
        legend={"font": {"size": 11}},
    )
    edges = np.array([[-0.5, len(models) - 0.5]])
    traces = [
        paths(np.full((1, 2), chance), edges, line=GUIDE),
        paths(across, rows, line={"color": MUTED, "width": 1}, opacity=0.5),
        points(folds, "value", "row", name="One fold", marker={"size": 7, "color": MUTED}),
        points(overall, "value", "row", name="All folds", marker=diamond),
    ]
    return figure.add_traces(traces)


def versus_figure(drugs: pd.DataFrame, x_title: str, y_title: str) -> go.Figure:
    """`drugs` has drug, x, y, hover and link. Those furthest from the diagonal are named."""
    span = padded(drugs[["x", "y"]].to_numpy(), 0.1, 0.14)
    ranked = drugs.assign(gain=drugs["y"] - drugs["x"]).sort_values("gain", kind="stable")
    ends = {
        1: ranked[ranked["gain"] > 0].tail(_NAMED_EACH_SIDE),
        -1: ranked[ranked["gain"] < 0].head(_NAMED_EACH_SIDE // 2),
    }
    labels = [
        label
        for side, end in ends.items()
        for label in flags(
            end[["drug", "x", "y"]].itertuples(index=False), span, span, _LEAST_PLOT_HEIGHT, side
        )
    ]
    figure = new_figure(
        height=_SCATTER_HEIGHT,
        xaxis=titled(x_title, range=span, zeroline=False),
        yaxis=titled(y_title, range=span, zeroline=False),
        annotations=labels,
        showlegend=False,
    )
    marker = {"size": 9 if len(drugs) <= 100 else 6, "color": ACCENT, "opacity": 0.7}
    diagonal = np.array([span])
    traces = [paths(diagonal, diagonal, line=GUIDE), points(drugs, "x", "y", marker=marker)]
    return figure.add_traces(traces)
