"""Scores of each tissue under several ways of training, with a column for each layer."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.axes import padded, row_axis, titled
from theramark.figures.marks import across_rows, points, short, whiskers
from theramark.figures.style import CATEGORIES, LEGEND, MUTED, SYMBOLS, new_figure

_GAP = 0.03


def tissues_figure(
    summary: pd.DataFrame,
    tissues: Mapping[str, str],
    layers: Sequence[str],
    ways: Mapping[str, str],
) -> go.Figure:
    """`tissues` and `ways` map names to labels, in the order shown.

    `summary` has tissue, layer, trained_on, spearman_within_folds, its quartiles, hover and link.
    """
    quartiles = ["lower_quartile", "upper_quartile"]
    span = padded(np.append(summary[[*quartiles, "spearman_within_folds"]].to_numpy(), 0))
    row = summary["tissue"].map({tissue: i for i, tissue in enumerate(tissues)})
    place = summary["trained_on"].map({way: i for i, way in enumerate(ways)})
    summary = summary.assign(row=row + (place - (len(ways) - 1) / 2) * 0.66 / len(ways))
    width = (1 + _GAP) / len(layers)
    axes, headings, traces, listed = {}, [], [], set()
    for column, layer in enumerate(layers):
        suffix = str(column + 1) if column else ""
        left, right = column * width, min((column + 1) * width - _GAP, 1)
        axes[f"xaxis{suffix}"] = titled(
            "Spearman within folds", domain=[left, right], range=span, zeroline=False
        )
        at = {"x": (left + right) / 2, "xref": "paper", "xanchor": "center", "y": -1.1}
        text = {"text": f"<b>{short(layer, 16)}</b>", "showarrow": False, "yanchor": "top"}
        headings.append(at | text)
        zero = {"line": {"color": MUTED, "width": 1}, "xaxis": f"x{suffix}"}
        traces.append(across_rows(0, len(tissues), **zero))
        for (way, label), colour, symbol in zip(ways.items(), CATEGORIES, SYMBOLS, strict=False):
            part = summary[(summary["layer"] == layer) & (summary["trained_on"] == way)]
            if part.empty:
                continue
            shared = {"xaxis": f"x{suffix}", "legendgroup": way}
            marker = {"color": colour, "symbol": symbol, "size": 8}
            legend = {"name": short(label, 40), "showlegend": way not in listed}
            traces += [
                whiskers(part, quartiles, colour, 2, opacity=0.4, **shared),
                points(part, "spearman_within_folds", "row", marker=marker, **legend, **shared),
            ]
            listed.add(way)
    band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below", "line_width": 0}
    figure = new_figure(
        height=130 + max(12 * len(ways) * (len(tissues) + 1), 120),
        yaxis=row_axis(tissues.values(), range=[len(tissues) - 0.5, -1.1]),
        annotations=headings,
        shapes=[
            {**band, "y0": i - 0.5, "y1": i + 0.5, "fillcolor": "rgba(138,148,158,0.08)"}
            for i in range(0, len(tissues), 2)
        ],
        legend=LEGEND,
        **axes,
    )
    return figure.add_traces(traces)
