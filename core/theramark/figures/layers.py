"""Layers' scores side by side, tissue by tissue."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
import plotly.graph_objects as go

from theramark.figures.marks import paths, points, row_axis, short, titled
from theramark.figures.style import CATEGORIES, new_figure, plain
from theramark.wording import signed

_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down"]


def tissues_figure(scores: pd.DataFrame, layers: Mapping[str, str], title: str) -> go.Figure:
    """A row for each tissue, in order, with a point for each of `layers` (name to label).

    `scores` has tissue, lines, layer, spearman, spearman_low, spearman_high, link and `mean`, which
    marks the row that averages the others.
    """
    tissues = scores.drop_duplicates("tissue")[["tissue", "lines", "mean"]].to_numpy(object)
    labels = ["<b>Mean of tissues</b>" if mean else f"{short(t)} ({n:,})" for t, n, mean in tissues]
    rows = scores["tissue"].map({tissue: row for row, tissue in enumerate(tissues[:, 0])})
    traces = []
    for number, (layer, colour, symbol) in enumerate(
        zip(layers, cycle(CATEGORIES), cycle(_SYMBOLS))
    ):
        offset = 0.7 * (number - (len(layers) - 1) / 2) / len(layers)
        own = scores.assign(row=rows + offset)[scores["layer"] == layer]
        own["hover"] = [
            f"<b>{plain(tissue)}</b><br>{plain(layers[layer])}: {signed(score, 'z.3f')}"
            for tissue, score in own[["tissue", "spearman"]].to_numpy(object)
        ]
        ends = own[["spearman_low", "spearman_high"]].to_numpy()
        group, marker = {"legendgroup": str(number)}, {"color": colour, "symbol": symbol, "size": 8}
        line = {"color": colour, "width": 1.5}
        traces.append(paths(ends, own[["row", "row"]].to_numpy(), line=line, opacity=0.6, **group))
        traces.append(
            points(own, "spearman", "row", name=short(layers[layer]), marker=marker, **group)
        )
    figure = new_figure(
        height=110 + len(labels) * (14 + 10 * len(layers)),
        xaxis=titled(title),
        yaxis=row_axis(labels),
        legend={"font": {"size": 11}, "traceorder": "normal"},
        showlegend=True,
    )
    return figure.add_traces(traces)
