"""Cell lines as points: their measured response against a prediction or a marker."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.figures.axes import feature_title, padded, response_axis, titled, value_texts
from theramark.figures.labels import flags, without_tissue
from theramark.figures.marks import Spec, paths, points, short
from theramark.figures.style import CATEGORIES, GUIDE, MUTED, SYMBOLS, new_figure, plain
from theramark.measure import Measure
from theramark.readout import Readout
from theramark.wording import significant

_HEIGHT, _LEAST_PLOT_HEIGHT = 460, 290
_COLOURED_TISSUES = 5
_EXTREMES = 3


def largest_tissues(lines: pd.DataFrame) -> list[str]:
    """Those that get a colour. Figures that are given the same ones colour them alike."""
    return lines["tissue"].value_counts().index[:_COLOURED_TISSUES].tolist()


def prediction_figure(
    lines: pd.DataFrame, response: Readout, coloured: Sequence[str] = ()
) -> go.Figure:
    """`lines` has cell_line, tissue, observed and predicted."""
    texts = value_texts(response, "Predicted", lines["predicted"])
    hover = _hover(lines, response, texts)
    axis = response_axis(response, padded(lines["predicted"].to_numpy()), "Predicted")
    figure = _scatter(lines.assign(x=lines["predicted"], hover=hover), axis, response, coloured)
    ends = np.array([figure.layout.xaxis.range])
    return figure.add_traces([paths(ends, ends, line=GUIDE)])


def marker_figure(
    lines: pd.DataFrame,
    feature: str,
    measure: Measure,
    response: Readout,
    *,
    mutation: bool,
) -> go.Figure:
    """`lines` has cell_line, tissue, observed and value, which is the feature's in `measure`."""
    x, axis = lines["value"].to_numpy(), titled(feature_title(feature, measure))
    if np.isin(x, (0, 1)).all():
        # Spread sideways, as the points would hide each other in two columns.
        x = x + np.random.default_rng(0).uniform(-0.22, 0.22, x.size)
        names = ("not mutated", "mutated") if mutation else ("0", "1")
        counts = [f"{name} ({(lines['value'] == v).sum():,})" for v, name in enumerate(names)]
        axis |= {"tickvals": [0, 1], "ticktext": counts, "range": (-0.5, 1.5)}
    name = plain(f"{feature}, {measure.label('value')}" if measure.is_known else feature)
    hover = _hover(lines, response, [f"{name}: {significant(value)}" for value in lines["value"]])
    return _scatter(lines.assign(x=x, hover=hover), axis, response)


def screens_figure(
    lines: pd.DataFrame, training: Readout, target: Readout, coloured: Sequence[str]
) -> go.Figure:
    """`lines` has cell_line, tissue, training and target."""
    drawn = lines.rename(columns={"training": "x", "target": "observed"})
    hover = _hover(drawn, target, value_texts(training, "Training", drawn["x"]))
    axis = response_axis(training, padded(drawn["x"].to_numpy()), "Training")
    return _scatter(drawn.assign(hover=hover), axis, target, coloured, "Target")


def _hover(lines: pd.DataFrame, response: Readout, texts: Sequence[str]) -> list[str]:
    measured = value_texts(response, "Measured", lines["observed"])
    rows = zip(lines["cell_line"], lines["tissue"], measured, texts, strict=True)
    return [
        f"<b>{plain(line)}</b><br>{plain(tissue)}<br>{observed}<br>{text}"
        for line, tissue, observed, text in rows
    ]


def _scatter(
    lines: pd.DataFrame,
    x_axis: Spec,
    response: Readout,
    coloured: Sequence[str] = (),
    y_name: str = "Measured",
) -> go.Figure:
    x_span = x_axis.get("range") or padded(lines["x"].to_numpy())
    y_span = padded(lines["observed"].to_numpy(), 0.15, 0.15)
    ordered = lines.sort_values("observed")[["cell_line", "tissue", "x", "observed"]]
    ranked = [(without_tissue(line, tissue), x, y) for line, tissue, x, y in ordered.to_numpy()]
    count = min(_EXTREMES, len(ranked) // 2)
    labels = flags(ranked[len(ranked) - count :], x_span, y_span, _LEAST_PLOT_HEIGHT)
    labels += flags(ranked[:count], x_span, y_span, _LEAST_PLOT_HEIGHT, side=-1)
    figure = new_figure(
        height=_HEIGHT,
        xaxis={**x_axis, "range": x_span, "zeroline": False},
        yaxis=response_axis(response, y_span, y_name),
        annotations=labels,
        legend={"font": {"size": 11}, "traceorder": "reversed", "itemsizing": "constant"},
        showlegend=lines["tissue"].nunique() > 1,
    )
    drawn = lines.filter(["tissue", "x", "observed", "hover", "link", "id"])
    return figure.add_traces(_by_tissue(drawn, coloured or largest_tissues(lines)))


def _by_tissue(lines: pd.DataFrame, largest: Sequence[str]) -> list[Spec]:
    """The largest tissues each get a colour and a shape; the others lie beneath them in grey."""
    look = {"size": 8 if len(lines) <= 100 else 6, "opacity": 0.8}
    traces = []
    for tissue, colour, symbol in zip(largest, CATEGORIES, SYMBOLS, strict=False):
        marker = {**look, "color": colour, "symbol": symbol}
        rows = lines[lines["tissue"] == tissue]
        traces.append(points(rows, "x", "observed", name=short(tissue, 16), marker=marker))
    others = lines[~lines["tissue"].isin(largest)]
    if len(others):
        marker = {**look, "color": MUTED, "opacity": 0.45}
        traces.append(points(others, "x", "observed", name="other tissues", marker=marker))
    return traces[::-1]
