"""Figures of associations, in which positive means more sensitive."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.figures.axes import numbered, padded, row_axis, titled
from theramark.figures.labels import label_points
from theramark.figures.marks import Spec, paths, points, short, whiskers
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import GUIDE, MUTED, RESISTANT, SENSITIVE, plain
from theramark.response_words import ResponseWords
from theramark.wording import signed, significant

Box = tuple[float, float, float, float]
MOST_POINTS = 2000
_NAMED = 5
_BINS = (90, 40)
# In pixels, and as a share of that.
_ROW_HEIGHT, _DIAMOND_HEIGHT = 26, 0.6


def volcano_figure(
    pairs: pd.DataFrame,
    links: Sequence[str],
    effect_title: str,
    words: ResponseWords,
    box: Box | None = None,
) -> Plot:
    """`pairs`, best first, has label, detail, effect, p, q and found. `box` is the brushed one.

    The first `MOST_POINTS` are points. The rest are a density beneath them, and need no detail.
    """
    x, y = pairs["effect"].to_numpy(), -np.log10(pairs["p"].to_numpy())
    top = pairs.head(MOST_POINTS)
    top = top.assign(y=y[: len(top)], link=list(links[: len(top)]))
    rows = zip(
        *(top[name].tolist() for name in ("label", "detail", "effect", "p", "q")), strict=True
    )
    top["hover"] = [
        f"<b>{plain(label)}</b><br>{plain(detail)}<br>r = {signed(effect)}, "
        f"p = {significant(p)}, q = {significant(q)}"
        for label, detail, effect, p, q in rows
    ]
    # One drug can stand with several of a gene's features, or with one in several layers.
    names = top["label"]
    for parts in (1, 2):
        if names.is_unique:
            break
        details = [" · ".join(detail.split(" · ")[:parts]) for detail in top["detail"].tolist()]
        names = names.mask(names.duplicated(keep=False), top["label"] + " · " + details)
    top["point_name"] = names
    traces = [_density(x[MOST_POINTS:], y[MOST_POINTS:])] if len(pairs) > MOST_POINTS else []
    for name, colour, chosen in (
        ("q above 0.05", MUTED, ~top["found"]),
        (f"goes with {words.low.noun}", RESISTANT, top["found"] & (top["effect"] < 0)),
        (f"goes with {words.high.noun}", SENSITIVE, top["found"] & (top["effect"] >= 0)),
    ):
        marker = {"color": colour, "size": 6, "opacity": 0.45 if colour == MUTED else 0.8}
        traces.append(points(top[chosen], "effect", "y", name=name, marker=marker))
    reach = 1.1 * max(np.abs(x).max(), 0.1)
    x_span, y_span = (-reach, reach), padded(np.array([0, max(y.max(), 2)]), 0.02, 0.15)
    figure = new_figure(
        height=440,
        xaxis=titled(_with_sides(effect_title, words), range=x_span),
        yaxis=titled("−log₁₀ p", range=y_span, zeroline=False),
        shapes=[_outline(box)] if box else None,
        showlegend=True,
    )
    return label_points(figure.add_traces(traces), names.head(_NAMED).tolist())


def forest_figure(rows: pd.DataFrame, effect_title: str, words: ResponseWords) -> Plot:
    """`rows` has label, n, effect, low, high and p, and may have link. It is drawn from the top."""
    rows = numbered(rows).assign(hover=_estimates_in_words(rows))
    colours = np.select([rows["p"] > 0.05, rows["effect"] < 0], [MUTED, RESISTANT], SENSITIVE)
    marker = {"color": colours, "size": 6 + 7 * np.sqrt(rows["n"] / rows["n"].max()).to_numpy()}
    intervals = whiskers(rows, ["low", "high"], MUTED, 1.5)
    figure = new_figure(
        height=110 + _ROW_HEIGHT * len(rows),
        xaxis=titled(_with_sides(effect_title, words), rangemode="tozero"),
        yaxis=row_axis(_row_labels(rows)),
        showlegend=False,
    )
    return figure.add_traces([intervals, points(rows, "effect", "row", marker=marker)])


def pooled_forest_figure(
    rows: pd.DataFrame, pools: pd.DataFrame, effect_title: str, words: ResponseWords
) -> Plot:
    """A `forest_figure` with a diamond beneath it for each of the `pools`, which have no p."""
    pools = pools.assign(row=len(rows) + np.arange(len(pools)), hover=_estimates_in_words(pools))
    figure = forest_figure(rows, effect_title, words)
    for low, effect, high, row in pools[["low", "effect", "high", "row"]].to_numpy():
        colour = SENSITIVE if low > 0 else RESISTANT if high < 0 else MUTED
        x = np.array([[low, effect, high, effect, low]])
        y = row + _DIAMOND_HEIGHT * np.array([[0, -0.5, 0, 0.5, 0]])
        figure.add_traces([paths(x, y, fill="toself", fillcolor=colour, line={"width": 0})])
    figure.add_traces([points(pools, "effect", "row", marker={"color": MUTED, "opacity": 0})])
    labels = [*_row_labels(rows), *(f"<b>{label}</b>" for label in _row_labels(pools))]
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": GUIDE}
    rule |= dict.fromkeys(("y0", "y1"), len(rows) - 0.5)
    height = figure.layout["height"] + _ROW_HEIGHT * len(pools)
    return figure.update_layout(height=height, yaxis=row_axis(labels), shapes=[rule])


def _with_sides(title: str, words: ResponseWords) -> str:
    return f"{title}<br>← {words.low.label} · {words.high.label} →"


def _estimates_in_words(rows: pd.DataFrame) -> list[str]:
    named = rows[["label", "n", "effect", "low", "high"]].itertuples(index=False)
    return [
        f"<b>{plain(label)}</b><br>{signed(effect)} ({signed(low)} to {signed(high)}), n = {n:,}"
        for label, n, effect, low, high in named
    ]


def _row_labels(rows: pd.DataFrame) -> list[str]:
    return [f"{short(label, 34)} ({n:,})" for label, n in rows[["label", "n"]].to_numpy()]


def _density(x: np.ndarray, y: np.ndarray) -> Spec:
    counts, x_edges, y_edges = np.histogram2d(x, y, bins=_BINS)
    return {
        "type": "heatmap",
        "x": x_edges,
        "y": y_edges,
        "z": np.where(counts > 0, np.log1p(counts), np.nan).T.astype(np.float32),
        "colorscale": [[0, "rgba(138,148,158,0.3)"], [1, "rgba(138,148,158,0.9)"]],
        "showscale": False,
        "hoverinfo": "skip",
    }


def _outline(box: Box) -> Spec:
    corners = dict(zip(("x0", "x1", "y0", "y1"), box, strict=True))
    return {"type": "rect", "line": {"color": MUTED, "width": 1.5, "dash": "dash"}, **corners}
