"""Accuracy against the number of markers, and how often each marker is selected."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.axes import numbered, row_axis, titled
from theramark.figures.marks import bars, paths, points, short
from theramark.figures.scores import TISSUE_COLOUR
from theramark.figures.style import ACCENT, CATEGORIES, GUIDE, LEGEND, MUTED, new_figure, plain
from theramark.wording import counted, signed

_HEIGHT = 460
_BAND = "rgba(13,133,119,0.14)"


def accuracy_figure(curve: pd.DataFrame, levels: Mapping[str, float], chosen: float) -> go.Figure:
    """`curve` has markers, r2, r2_low, r2_high and spearman. A level or `chosen` may be NaN."""
    sizes = curve["markers"].to_numpy()
    hover = [
        f"<b>{counted(size, 'marker')}</b><br>R² {signed(r2)}<br>Spearman {signed(spearman)}"
        for size, r2, spearman in zip(sizes, curve["r2"], curve["spearman"], strict=True)
    ]
    curve = curve.assign(x=np.log(sizes), hover=hover)
    span = np.array([[-0.2, np.log(sizes.max()) + 0.2]])
    edge = np.concatenate([curve["r2_low"], curve["r2_high"][::-1]])
    band = {"fill": "toself", "fillcolor": _BAND, "line": {"width": 0}}
    traces = [paths(np.concatenate([curve["x"], curve["x"][::-1]])[None], edge[None], **band)]
    looks = ({"color": CATEGORIES[1], "dash": "dash"}, {"color": TISSUE_COLOUR})
    traces += [
        paths(span, np.full((1, 2), r2), name=name, line={**GUIDE, "width": 2, **look})
        for (name, r2), look in zip(levels.items(), looks, strict=True)
        if np.isfinite(r2)
    ]
    ring = {"symbol": "circle-open", "size": 18, "color": ACCENT, "line": {"width": 2}}
    dots = {"mode": "lines+markers", "marker": {"size": 8}, "line": {"color": ACCENT}}
    traces += [
        points(curve[sizes == chosen], "x", "r2", marker=ring, showlegend=False),
        points(curve, "x", "r2", name="Signature", **dots),
    ]
    ticks = {"tickvals": np.log(sizes), "ticktext": list(map(str, sizes)), "zeroline": False}
    figure = new_figure(
        height=_HEIGHT,
        xaxis=titled("Markers", range=span[0], **ticks),
        yaxis=titled("Held-out R²", rangemode="tozero"),
        legend=LEGEND,
    )
    return figure.add_traces(traces)


def selection_figure(features: pd.DataFrame) -> go.Figure:
    """`features` has feature, selected, in_signature and link, and is drawn from the top."""
    shares = zip(features["feature"], features["selected"], strict=True)
    hover = [f"<b>{plain(feature)}</b><br>{share:.0%}" for feature, share in shares]
    rows, width = numbered(features).assign(hover=hover), min(0.7, len(features) / 10)
    traces = [
        bars(rows[rows["in_signature"]], "selected", ACCENT, width, name="In the signature"),
        bars(rows[~rows["in_signature"]], "selected", MUTED, width, name="Others"),
    ]
    figure = new_figure(
        height=_HEIGHT,
        barmode="overlay",
        xaxis=titled("Share of training sets", range=[0, 1.04], tickformat=".0%"),
        yaxis=row_axis(short(feature, 22) for feature in features["feature"]),
        legend=LEGEND,
    )
    return figure.add_traces(traces)
