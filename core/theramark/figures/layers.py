"""Layers' scores side by side, tissue by tissue."""

from collections.abc import Mapping
from itertools import count, cycle

import pandas as pd
import plotly.graph_objects as go

from theramark.figures.axes import row_axis, titled
from theramark.figures.marks import points, short, whiskers
from theramark.figures.style import CATEGORIES, LEGEND, SYMBOLS, new_figure, plain
from theramark.wording import signed


def tissues_figure(scores: pd.DataFrame, layers: Mapping[str, str], title: str) -> go.Figure:
    """A row for each tissue, in order, with a point for each of `layers` (name to label).

    `scores` has tissue, lines, layer, value, low, high, link and `mean`, which marks the row that
    averages the others.
    """
    tissues = scores.drop_duplicates("tissue")[["tissue", "lines", "mean"]].to_numpy(object)
    labels = ["<b>Mean of tissues</b>" if mean else f"{short(t)} ({n:,})" for t, n, mean in tissues]
    rows = scores["tissue"].map({tissue: row for row, tissue in enumerate(tissues[:, 0])})
    traces = []
    for number, layer, colour, symbol in zip(count(), layers, cycle(CATEGORIES), cycle(SYMBOLS)):
        offset = 0.7 * (number - (len(layers) - 1) / 2) / len(layers)
        own = scores.assign(row=rows + offset)[scores["layer"] == layer]
        own["hover"] = [
            f"<b>{plain(tissue)}</b><br>{plain(layers[layer])}: {signed(score, 'z.3f')}"
            for tissue, score in own[["tissue", "value"]].to_numpy(object)
        ]
        group, marker = str(number), {"color": colour, "symbol": symbol, "size": 8}
        ends, name = ["low", "high"], short(layers[layer])
        traces.append(whiskers(own, ends, colour, 1.5, opacity=0.6, legendgroup=group))
        traces.append(points(own, "value", "row", name=name, marker=marker, legendgroup=group))
    figure = new_figure(
        height=110 + len(labels) * (14 + 10 * len(layers)),
        xaxis=titled(title),
        yaxis=row_axis(labels),
        legend=LEGEND,
        showlegend=True,
    )
    return figure.add_traces(traces)
