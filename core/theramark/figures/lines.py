"""Cell lines as points: measured against a prediction or a marker, or predicted with intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.figures import style
from theramark.figures.axes import (
    feature_title,
    line_names,
    numbered,
    padded,
    response_axis,
    row_axis,
    titled,
    value_texts,
    without_tissue,
)
from theramark.figures.labels import label_points
from theramark.figures.marks import Spec, paths, points, short, some_of, whiskers
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import plain
from theramark.readout import Readout
from theramark.wording import significant

_HEIGHT = 460
_COLOURED_TISSUES = 5
_EXTREMES = 3
# So many lines, within this share of the responses' range, are a pile.
_PILE, _CLOSE = 10, 0.02

_SCATTER_HEIGHT = 480

_ROW_PIXELS = 22


def largest_tissues(lines: pd.DataFrame) -> list[str]:
    """Those that get a colour. Figures that are given the same ones colour them alike."""
    return lines["tissue"].value_counts().index[:_COLOURED_TISSUES].tolist()


def prediction_figure(lines: pd.DataFrame, response: Readout, coloured: Sequence[str] = ()) -> Plot:
    """`lines` has cell_line, tissue, observed and predicted."""
    texts = value_texts(response, "Predicted", lines["predicted"])
    hover = _hover(lines, response, texts)
    axis = response_axis(response, padded(lines["predicted"].to_numpy()), "Predicted")
    figure = _scatter(lines.assign(x=lines["predicted"], hover=hover), axis, response, coloured)
    ends = np.array([figure.layout["xaxis"]["range"]])
    return figure.add_traces([paths(ends, ends, line=style.GUIDE)])


def marker_figure(
    lines: pd.DataFrame,
    feature: str,
    measure: Readout,
    response: Readout,
    *,
    kind: str,
) -> Plot:
    """`lines` has cell_line, tissue, observed and value, which is the feature's in `measure`.

    Lines without a value are not drawn. They still decide the colours, as in their other figures.
    """
    coloured, lines = largest_tissues(lines), lines.dropna(subset="value")
    x, axis = lines["value"].to_numpy(), titled(feature_title(feature, measure, kind))
    if np.isin(x, (0, 1)).all():
        # Spread sideways, as the points would hide each other in two columns.
        x = x + np.random.default_rng(0).uniform(-0.22, 0.22, x.size)
        names = ("not mutated", "mutated") if kind == "mutation" else ("0", "1")
        counts = [f"{name} ({(lines['value'] == v).sum():,})" for v, name in enumerate(names)]
        axis = titled(short(feature, 40), tickvals=[0, 1], ticktext=counts, range=(-0.5, 1.5))
    name = plain(f"{feature}, {measure.label('value')}" if measure.is_known else feature)
    hover = _hover(lines, response, [f"{name}: {significant(value)}" for value in lines["value"]])
    return _scatter(lines.assign(x=x, hover=hover), axis, response, coloured)


def pair_figure(
    lines: pd.DataFrame, feature: str, measure: Readout, response: Readout, *, kind: str
) -> Plot:
    """`lines` has cell_line, tissue, value, observed and link. A lasso can select them."""
    figure = marker_figure(lines, feature, measure, response, kind=kind)
    x, y = lines["value"].to_numpy(), lines["observed"].to_numpy()
    if np.isin(x, (0, 1)).all():
        look = {"line": {"color": style.MUTED, "width": 1.5}, "fillcolor": "rgba(0,0,0,0)"}
        quiet = {"boxpoints": False, "hoverinfo": "skip", "showlegend": False}
        figure.add_traces([{"type": "box", "x": x, "y": y, "width": 0.6, **look, **quiet}])
    elif np.ptp(x) > 0:
        ends = np.array([[x.min(), x.max()]])
        fitted = y.mean() + (ends - x.mean()) * np.cov(x, y)[0, 1] / x.var(ddof=1)
        figure.add_traces([paths(ends, fitted, line=style.GUIDE)])
    return figure


def screens_figure(
    lines: pd.DataFrame, training: Readout, target: Readout, coloured: Sequence[str]
) -> Plot:
    """`lines` has cell_line, tissue, training and target."""
    drawn = lines.rename(columns={"training": "x", "target": "observed"})
    hover = _hover(drawn, target, value_texts(training, "Training", drawn["x"]))
    axis = response_axis(training, padded(drawn["x"].to_numpy()), "Training")
    return _scatter(drawn.assign(hover=hover), axis, target, coloured, "Target")


def neighbour_figure(
    lines: pd.DataFrame, drug: str, response: Readout, neighbour: str, readout: Readout
) -> Plot:
    """`lines` has cell_line, tissue, link, observed, and value: the response to the neighbour."""
    hover = _hover(lines, response, value_texts(readout, neighbour, lines["value"]))
    axis = response_axis(readout, padded(lines["value"].to_numpy()), neighbour)
    return _scatter(lines.assign(x=lines["value"], hover=hover), axis, response, y_name=drug)


def _hover(lines: pd.DataFrame, response: Readout, texts: Sequence[str]) -> list[str]:
    measured = value_texts(response, "Measured", lines["observed"])
    rows = zip(lines["cell_line"].tolist(), lines["tissue"].tolist(), measured, texts, strict=True)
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
) -> Plot:
    x_span = x_axis.get("range") or padded(lines["x"].to_numpy())
    y_span = padded(lines["observed"].to_numpy(), 0.15, 0.15)
    figure = new_figure(
        height=_HEIGHT,
        xaxis={**x_axis, "range": x_span, "zeroline": False},
        yaxis=response_axis(response, y_span, y_name),
        legend={"font": {"size": 11}, "traceorder": "reversed", "itemsizing": "constant"},
        showlegend=lines["tissue"].nunique() > 1,
    )
    drawn = lines.filter(["tissue", "x", "observed", "hover", "link"])
    drawn = drawn.assign(id=lines["cell_line"], point_name=line_names(lines))
    figure.add_traces(_by_tissue(drawn, coloured or largest_tissues(lines)))
    return label_points(figure, _standing_out(drawn))


def _standing_out(lines: pd.DataFrame) -> list[str]:
    """The few lines at each end. One in a pile would be an arbitrary pick, with a far-off label."""
    ranked = lines.sort_values("observed")
    names, values = ranked["point_name"].to_numpy(object), ranked["observed"].to_numpy()
    count, chosen = min(_EXTREMES, len(ranked) // 2), []
    close = _CLOSE * np.ptp(values) if count else 0
    for end in (slice(None, None, -1), slice(None)):
        distances = np.abs(values[end][:count, None] - values)
        is_apart = (distances <= close).sum(axis=1) < _PILE
        chosen += names[end][:count][is_apart].tolist()
    return chosen


def _by_tissue(lines: pd.DataFrame, largest: Sequence[str]) -> list[Spec]:
    """The largest tissues each get a colour and a shape; the others lie beneath them in grey."""
    look = {"size": 8 if len(lines) <= 100 else 6, "opacity": 0.8}
    every, tissues, traces = points(lines, "x", "observed"), lines["tissue"].to_numpy(object), []
    for tissue, (colour, symbol) in zip(largest, style.LOOKS, strict=False):
        marker = {**look, "color": colour, "symbol": symbol}
        traces.append(some_of(every, tissues == tissue, name=short(tissue, 16), marker=marker))
    if (others := ~np.isin(tissues, largest)).any():
        marker = {**look, "color": style.MUTED, "opacity": 0.45}
        traces.append(some_of(every, others, name="other tissues", marker=marker))
    return traces[::-1]


def lasso_scatter(lines: pd.DataFrame, x_axis: Spec, y_axis: Spec) -> Plot:
    """`lines` has cell_line, tissue, x, y, hover, link and `colour`, a category or NaN for grey."""
    lines = lines.assign(id=lines["cell_line"], point_name=line_names(lines))
    size = 9 if len(lines) <= 100 else 6
    grey = {"color": style.MUTED, "opacity": 0.45}
    parts = [("other lines", lines[lines["colour"].isna()], grey)]
    names = lines["colour"].cat.categories
    for name, (colour, symbol) in zip(names, style.LOOKS, strict=False):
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


def plate_figure(plate: pd.DataFrame, response: Readout) -> Plot:
    """`plate` has a pair's rows together. Where its `predicted` is empty, `rank` is drawn."""
    if plate["predicted"].isna().all():
        title = f"Rank among the untested lines<br>(1 is the {response.words.high.most})"
        along, axis = "rank", titled(title, zeroline=False)
    else:
        along, axis = "predicted", _predicted_axis(plate, response)
    rows = numbered(plate).assign(hover=_forecast_hover(plate, response))
    names = zip(rows["cell_line"], rows["tissue"], strict=True)
    labels = [f"{short(without_tissue(line, t), 16)} · {short(t, 14)}" for line, t in names]
    bands = [
        {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": top - 0.5, "y1": top + 1.5}
        | {"fillcolor": style.MUTED, "opacity": 0.1, "line": {"width": 0}, "layer": "below"}
        for top in range(0, len(rows), 4)
    ]
    figure = new_figure(
        height=130 + _ROW_PIXELS * len(rows),
        xaxis=axis,
        yaxis=row_axis(labels),
        shapes=bands,
    )
    for end, colour in (
        (response.words.high, style.SENSITIVE),
        (response.words.low, style.RESISTANT),
    ):
        side = rows[rows["expected"] == end.label]
        marker, name = {"color": colour, "size": 9}, f"Predicted {end.label}"
        figure.add_traces([whiskers(side, ["low", "high"], colour, 1.5)])
        figure.add_traces([points(side, along, "row", name=name, marker=marker)])
    return figure


def forecast_figure(lines: pd.DataFrame, response: Readout) -> Plot:
    """`lines` has cell_line, tissue, predicted, low, high and unusual, the most sensitive first."""
    rows = lines.assign(rank=np.arange(1, len(lines) + 1), hover=_forecast_hover(lines, response))
    rows["point_name"] = line_names(rows)
    band = {
        "type": "scatter",
        "x": np.append(rows["rank"], rows["rank"][::-1]),
        "y": np.append(rows["low"], rows["high"][::-1]),
        "mode": "lines",
        "fill": "toself",
        "fillcolor": "rgba(138,148,158,0.18)",
        "line": {"color": style.MUTED, "width": 0.5},
        "hoverinfo": "skip",
    }
    usual = rows["unusual"] == ""
    figure = new_figure(
        xaxis=titled(f"Cell lines in order of predicted {response.words.trait}", zeroline=False),
        yaxis=_predicted_axis(lines, response),
        showlegend=False,
    )
    dot = {"color": style.ACCENT, "size": 6}
    cross = {"color": style.MUTED, "size": 7, "symbol": "x"}
    marks = [(rows[usual], dot), (rows[~usual], cross)]
    return figure.add_traces([band, *(points(r, "rank", "predicted", marker=m) for r, m in marks)])


def _predicted_axis(rows: pd.DataFrame, response: Readout) -> Spec:
    span = padded(rows[["predicted", "low", "high"]].to_numpy(float))
    return response_axis(response, span, "Predicted")


def _forecast_hover(rows: pd.DataFrame, response: Readout) -> list[str]:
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
