"""Figures of the markers that a model uses, in which positive means more sensitive."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from theramark.figures import style
from theramark.figures.axes import numbered, row_axis, titled
from theramark.figures.marks import bars, colour_bar, paths, points, short, whiskers
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import plain
from theramark.response_words import ResponseWords
from theramark.wording import counted, signed

_HEIGHT = 460

_BAND = "rgba(13,133,119,0.14)"

_LEAF_PIXELS, _COLUMN_PIXELS = 58, 215
_LEAST_COLUMNS = 3


def marker_bars(markers: pd.DataFrame, words: ResponseWords, measure: str = "Coefficient") -> Plot:
    """`markers` has feature, coefficient and link, and is drawn from the top."""
    rows = numbered(markers).assign(hover=_hover(markers, "coefficient", measure))
    colours = np.where(rows["coefficient"] > 0, style.SENSITIVE, style.RESISTANT)
    trace = bars(rows, "coefficient", colours, width=min(0.7, len(rows) / 10))
    return _by_feature(rows["feature"], measure, words).add_traces([trace])


def label_with_layer(feature: str, layer: str) -> str:
    return f"{short(feature, 20)} {style.muted(short(layer, 10))}"


def inclusion_bars(markers: pd.DataFrame) -> Plot:
    """`markers` has feature, layer, effect, inclusion, credible_set, hover and link."""
    rows = numbered(markers)
    colours = np.where(rows["effect"] > 0, style.SENSITIVE, style.RESISTANT)
    labels = [
        label_with_layer(feature, layer) + ("" if pd.isna(number) else f"  set {number:.0f}")
        for feature, layer, number in rows[["feature", "layer", "credible_set"]].to_numpy(object)
    ]
    return _shares(rows, "inclusion", colours, labels, "Probability of being a marker")


def share_bars(parts: pd.DataFrame) -> Plot:
    """`parts` has label, share and `quiet`, which makes a bar grey."""
    texts = [f"{share:.0%}" for share in parts["share"]]
    hover = [f"{plain(label)}: {text}" for label, text in zip(parts["label"], texts, strict=True)]
    rows, colours = numbered(parts), np.where(parts["quiet"], style.MUTED, style.ACCENT)
    labels = [short(label, 28) for label in rows["label"]]
    return _shares(rows.assign(hover=hover), "share", colours, labels, "Share of variance")


def _shares(
    rows: pd.DataFrame, column: str, colours: np.ndarray, labels: list[str], title: str
) -> Plot:
    numbers = {"texttemplate": "%{x:.0%}", "textposition": "outside", "cliponaxis": False}
    trace = bars(rows, column, colours, width=min(0.7, len(rows) / 10), **numbers)
    axis = titled(title, range=[0, 1.12], tickvals=[0, 0.25, 0.5, 0.75, 1], tickformat=".0%")
    return new_figure(height=_HEIGHT, xaxis=axis, yaxis=row_axis(labels)).add_traces([trace])


def contrast_figure(
    markers: pd.DataFrame, groups: Mapping[str, str], words: ResponseWords, measure: str
) -> Plot:
    """`groups` maps two columns of coefficients to their names. Each has a `<column>_link`."""
    markers = numbered(markers)
    traces = [whiskers(markers, list(groups), style.MUTED, 1.5)]
    looks = zip(groups.items(), style.CATEGORIES, ("circle", "diamond"), strict=False)
    for (column, name), colour, symbol in looks:
        hover = [f"{text}<br>{plain(name)}" for text in _hover(markers, column, measure)]
        part = markers.assign(hover=hover, link=markers[f"{column}_link"])
        marker = {"color": colour, "symbol": symbol, "size": 10}
        traces.append(points(part, column, "row", name=short(name, 32), marker=marker))
    return _by_feature(markers["feature"], measure, words).add_traces(traces)


def _hover(markers: pd.DataFrame, column: str, measure: str) -> list[str]:
    pairs = zip(markers["feature"], markers[column], strict=True)
    return [f"<b>{plain(name)}</b><br>{measure} {signed(value, '.2g')}" for name, value in pairs]


def _by_feature(features: "pd.Series[str]", measure: str, words: ResponseWords) -> Plot:
    return new_figure(
        height=_HEIGHT,
        xaxis=titled(f"{measure} (positive: {words.high.label})", rangemode="tozero", nticks=6),
        yaxis=row_axis(short(feature, 22) for feature in features),
        legend={"font": {"size": 11}},
    )


def accuracy_figure(curve: pd.DataFrame, levels: Mapping[str, float], chosen: float) -> Plot:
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
    looks = ({"color": style.CATEGORIES[1], "dash": "dash"}, {"color": style.TISSUE_COLOUR})
    traces += [
        paths(span, np.full((1, 2), r2), name=name, line={**style.GUIDE, "width": 2, **look})
        for (name, r2), look in zip(levels.items(), looks, strict=True)
        if np.isfinite(r2)
    ]
    ring = {"symbol": "circle-open", "size": 18, "color": style.ACCENT, "line": {"width": 2}}
    dots = {"mode": "lines+markers", "marker": {"size": 8}, "line": {"color": style.ACCENT}}
    traces += [
        points(curve[sizes == chosen], "x", "r2", marker=ring, showlegend=False),
        points(curve, "x", "r2", name="Signature", **dots),
    ]
    ticks = {"tickvals": np.log(sizes), "ticktext": list(map(str, sizes)), "zeroline": False}
    figure = new_figure(
        height=_HEIGHT,
        xaxis=titled("Markers", range=span[0], **ticks),
        yaxis=titled("Held-out R²", rangemode="tozero"),
        legend=style.LEGEND,
    )
    return figure.add_traces(traces)


def selection_figure(features: pd.DataFrame) -> Plot:
    """`features` has feature, selected, in_signature and link, and is drawn from the top."""
    shares = zip(features["feature"], features["selected"], strict=True)
    hover = [f"<b>{plain(feature)}</b><br>{share:.0%}" for feature, share in shares]
    rows, width = numbered(features).assign(hover=hover), min(0.7, len(features) / 10)
    traces = [
        bars(rows[rows["in_signature"]], "selected", style.ACCENT, width, name="In the signature"),
        bars(rows[~rows["in_signature"]], "selected", style.MUTED, width, name="Others"),
    ]
    figure = new_figure(
        height=_HEIGHT,
        barmode="overlay",
        xaxis=titled("Share of training sets", range=[0, 1.04], tickformat=".0%"),
        yaxis=row_axis(short(feature, 22) for feature in features["feature"]),
        legend=style.LEGEND,
    )
    return figure.add_traces(traces)


def tree_figure(nodes: pd.DataFrame, words: ResponseWords) -> Plot:
    """A regression tree, from its root on the left to a row for each leaf.

    `nodes` has a parent before its children, and leaves in their order from the top. Its columns
    are parent (a position, or -1), lines, sensitivity (0 is that of all lines), link, and the safe
    texts condition, summary and hover.
    """
    parent = nodes["parent"].to_numpy()
    x, y = _places(parent)
    rows, columns = int(y.max()) + 1, max(int(x.max()), _LEAST_COLUMNS)
    start = np.where(parent < 0, y, y[parent])
    branches = paths(
        np.column_stack([x - 1, x - 1, x]),
        np.column_stack([start, y, y]),
        line={"color": style.MUTED, "width": 1.5},
    )
    limit = np.abs(nodes["sensitivity"]).max() or 1
    ends = [words.low.label, words.high.label]
    scale = colour_bar([-limit, limit], ends, len=180, x=0.03, ypad=4)
    marker = {
        "size": 14 + 18 * np.sqrt(nodes["lines"] / nodes["lines"].max()).to_numpy(),
        "symbol": np.where(np.isin(np.arange(len(nodes)), parent), "circle", "square"),
        "color": nodes["sensitivity"].to_numpy(),
        **{"cmin": -limit, "cmax": limit, "colorscale": style.DIVERGING, "colorbar": scale},
        **{"opacity": 1, "line": {"color": style.MUTED, "width": 1}},
    }
    beside = {"showarrow": False, "xanchor": "right", "xshift": -20}
    labels = [
        {"x": across, "y": down, "text": text, "yanchor": edge, "font": {"size": size}, **beside}
        for column, edge, size in (("condition", "bottom", 12), ("summary", "top", 11))
        for across, down, text in zip(x, y, nodes[column], strict=True)
    ]
    figure = new_figure(
        height=_LEAF_PIXELS * rows + 70,
        margin={"t": 56},
        xaxis={"range": [0.2, columns + 0.15], "visible": False, "fixedrange": True},
        yaxis={"range": [rows - 0.5, -0.5], "visible": False, "fixedrange": True},
        annotations=labels,
        showlegend=False,
        meta={"min_width": _COLUMN_PIXELS * columns, "columns": columns},
    )
    placed = nodes.assign(x=x, y=y)
    # The middle of the colour scale is translucent, and would let the branches show through.
    backing = {"size": marker["size"], "symbol": marker["symbol"], "color": "white", "opacity": 1}
    marks = [points(placed, "x", "y", marker=look) for look in (backing, marker)]
    return figure.add_traces([branches, *marks])


def _places(parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's depth from 1, and its row. A split lies midway between its two sides."""
    depth = np.ones(parent.size)
    for node in range(1, parent.size):
        depth[node] = depth[parent[node]] + 1
    leaf = ~np.isin(np.arange(parent.size), parent)
    row = np.cumsum(leaf) - 1.0
    for node in np.flatnonzero(~leaf)[::-1]:
        row[node] = row[parent == node].mean()
    return depth, row
