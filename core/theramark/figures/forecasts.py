"""Predicted responses of untested cell lines, with their intervals."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.axes import numbered, padded, response_axis, row_axis, titled, value_texts
from theramark.figures.labels import without_tissue
from theramark.figures.marks import Spec, points, short, whiskers
from theramark.figures.style import ACCENT, MUTED, RESISTANT, SENSITIVE, new_figure, plain
from theramark.readout import Readout

_ROW_PIXELS = 22


def plate_figure(plate: pd.DataFrame, response: Readout) -> go.Figure:
    """`plate` has a pair's rows together. Where its `predicted` is empty, `rank` is drawn."""
    if plate["predicted"].isna().all():
        title = "Rank among the untested lines<br>(1 is the most sensitive)"
        along, axis = "rank", titled(title, zeroline=False)
    else:
        along, axis = "predicted", _predicted_axis(plate, response)
    rows = numbered(plate).assign(hover=_hover(plate, response))
    names = zip(rows["cell_line"], rows["tissue"], strict=True)
    labels = [f"{short(without_tissue(line, t), 16)} · {short(t, 14)}" for line, t in names]
    bands = [
        {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": top - 0.5, "y1": top + 1.5}
        | {"fillcolor": MUTED, "opacity": 0.1, "line": {"width": 0}, "layer": "below"}
        for top in range(0, len(rows), 4)
    ]
    figure = new_figure(
        height=130 + _ROW_PIXELS * len(rows),
        xaxis=axis,
        yaxis=row_axis(labels),
        shapes=bands,
    )
    for expected, colour in (("sensitive", SENSITIVE), ("resistant", RESISTANT)):
        side = rows[rows["expected"] == expected]
        marker, name = {"color": colour, "size": 9}, f"Predicted {expected}"
        figure.add_traces([whiskers(side, ["low", "high"], colour, 1.5)])
        figure.add_traces([points(side, along, "row", name=name, marker=marker)])
    return figure


def forecast_figure(lines: pd.DataFrame, response: Readout) -> go.Figure:
    """`lines` has cell_line, tissue, predicted, low, high and unusual, the most sensitive first."""
    rows = lines.assign(rank=np.arange(1, len(lines) + 1), hover=_hover(lines, response))
    band = {
        "type": "scatter",
        "x": np.append(rows["rank"], rows["rank"][::-1]),
        "y": np.append(rows["low"], rows["high"][::-1]),
        "mode": "lines",
        "fill": "toself",
        "fillcolor": "rgba(138,148,158,0.18)",
        "line": {"color": MUTED, "width": 0.5},
        "hoverinfo": "skip",
    }
    usual = rows["unusual"] == ""
    figure = new_figure(
        xaxis=titled("Cell lines in order of predicted sensitivity", zeroline=False),
        yaxis=_predicted_axis(lines, response),
        showlegend=False,
    )
    dot, cross = {"color": ACCENT, "size": 6}, {"color": MUTED, "size": 7, "symbol": "x"}
    marks = [(rows[usual], dot), (rows[~usual], cross)]
    return figure.add_traces([band, *(points(r, "rank", "predicted", marker=m) for r, m in marks)])


def _predicted_axis(rows: pd.DataFrame, response: Readout) -> Spec:
    span = padded(rows[["predicted", "low", "high"]].to_numpy(float))
    return response_axis(response, span, "Predicted")


def _hover(rows: pd.DataFrame, response: Readout) -> list[str]:
    if rows["predicted"].isna().all():
        texts = [f"Rank: {rank:,.0f}" for rank in rows["rank"]]
    else:
        values = value_texts(response, "Predicted", rows["predicted"])
        lows, highs = response.texts(rows["low"]), response.texts(rows["high"])
        known = rows["low"].notna()
        texts = [
            f"{value} ({plain(low)} to {plain(high)})" if has_interval else value
            for value, low, high, has_interval in zip(values, lows, highs, known, strict=True)
        ]
    named = zip(rows["cell_line"], rows["tissue"], texts, strict=True)
    return [f"<b>{plain(line)}</b><br>{plain(tissue)}<br>{text}" for line, tissue, text in named]
