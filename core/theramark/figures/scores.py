"""Figures of cross-validated scores, and of what shuffled responses score."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from theramark.figures.axes import numbered, padded, row_axis, titled
from theramark.figures.labels import LABEL_PIXELS, label_points
from theramark.figures.marks import Spec, paths, points, short, whiskers
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import (
    ACCENT,
    CATEGORIES,
    GUIDE,
    LEGEND,
    MUTED,
    TISSUE_COLOUR,
)

TEST_SCORE = "Held-out Spearman, or R² if higher"
_SYMBOLS = ["circle", "square", "triangle-up", "diamond", "triangle-down"]
_NULL_COLOURS = ["rgba(138,148,158,0.55)", "rgba(181,154,30,0.5)"]
_MOST_LABELS = 6


def volcano_figure(models: pd.DataFrame, layers: Sequence[str], p_title: str, height: int) -> Plot:
    """`models`, best first, has drug, layer, test_score, p, predictable, hover and link."""
    models = models.assign(x=models["test_score"], y=-np.log10(models["p"]))
    in_full = models["drug"] + " · " + models["layer"]
    models["point_name"] = models["drug"].mask(models["drug"].duplicated(), in_full)
    figure = _volcano(models, titled(TEST_SCORE), p_title, height)
    figure.update_layout(showlegend=len(layers) > 1)
    passed = models["predictable"].to_numpy()
    size = 9 if len(models) <= 200 else 6
    traces = []
    for number, layer in enumerate(layers):
        in_layer = models["layer"].to_numpy() == layer
        colour, symbol = CATEGORIES[number % len(CATEGORIES)], _SYMBOLS[number % len(_SYMBOLS)]
        for hit in (False, True):
            marker = {"color": colour, "size": size, "symbol": symbol if hit else f"{symbol}-open"}
            legend = {"name": short(layer), "legendgroup": str(number)}
            listed = hit == passed[in_layer].any()
            part = models[in_layer & (passed == hit)]
            look = {"marker": {**marker, "opacity": 0.85}, "showlegend": bool(listed)}
            traces.append(points(part, "x", "y", **legend, **look))
    return _with_best_named(figure.add_traces(traces), models[passed])


def gain_volcano(drugs: pd.DataFrame) -> Plot:
    """`drugs`, best first, has drug, gain, p, signal, predictable, hover and link."""
    drugs = drugs.assign(x=drugs["gain"], y=-np.log10(drugs["p"]), point_name=drugs["drug"])
    axis = titled("Gain in variance explained", tickformat=".0%")
    signal, clear = drugs["signal"], drugs["predictable"]
    groups = {
        "Signal, clear gain": (clear, ACCENT, "circle"),
        "Signal, gain uncertain": (signal & ~clear, ACCENT, "circle-open"),
        "No signal shown": (~signal, MUTED, "x-thin-open"),
    }
    size = 9 if len(drugs) <= 200 else 6
    traces = [
        points(drugs[own], "x", "y", name=name, marker={"color": c, "symbol": s, "size": size})
        for name, (own, c, s) in groups.items()
        if own.any()
    ]
    figure = _volcano(drugs, axis, "p", 480).add_traces(traces).update_layout(showlegend=True)
    return _with_best_named(figure, drugs[signal])


def _with_best_named(figure: Plot, worth_naming: pd.DataFrame) -> Plot:
    best = worth_naming.drop_duplicates("drug").head(_MOST_LABELS)
    return label_points(figure, best["point_name"].tolist())


def _volcano(rows: pd.DataFrame, x_axis: Spec, p_title: str, height: int) -> Plot:
    """The axes for points at `x` and `y`, with room for labels above them."""
    x_span, pixels = padded(np.append(rows["x"], [-0.1, 0.1])), height - 130
    room_for_labels = LABEL_PIXELS * (_MOST_LABELS + 1) / pixels
    y_span = padded(np.append(rows["y"], [0, 1.5]), 0.04, room_for_labels)
    return new_figure(
        height=height,
        xaxis={**x_axis, "range": x_span},
        yaxis=titled(f"−log₁₀ {p_title}", range=y_span, zeroline=False),
        legend=LEGEND,
    )


def nulls_figure(
    models: pd.DataFrame, nulls: Mapping[str, pd.DataFrame], height: int, title: str
) -> Plot:
    """A row for each of `models`. Each named null has the quantiles of those rows, in order."""
    models = numbered(models)
    traces = []
    for number, (name, quantiles) in enumerate(nulls.items()):
        rows, colour = numbered(quantiles), _NULL_COLOURS[number]
        rows["row"] += 0.36 * (number - (len(nulls) - 1) / 2)
        quartiles = ["lower_quartile", "upper_quartile"]
        traces.append(whiskers(rows, ["low", "high"], colour, 2, legendgroup=name))
        traces.append(whiskers(rows, quartiles, colour, 6, legendgroup=name, name=name))
    if models["tissue_test_score"].notna().any():
        tick = {"symbol": "line-ns-open", "size": 11, "color": TISSUE_COLOUR, "line": {"width": 2}}
        traces.append(points(models, "tissue_test_score", "row", name="Tissue alone", marker=tick))
    others = "Other drugs" if models["predictable"].any() else "Drugs"
    for hit, name in ((True, "Predictable"), (False, others)):
        marker = {"symbol": "circle" if hit else "circle-open", "size": 9, "color": ACCENT}
        part = models[models["predictable"] == hit]
        traces.append(points(part, "test_score", "row", name=name, marker=marker))
    figure = new_figure(
        height=height,
        xaxis=titled(title, rangemode="tozero"),
        yaxis=row_axis((short(drug, 18) for drug in models["drug"]), showgrid=True),
        legend=LEGEND,
    )
    return figure.add_traces(traces)


def null_histogram(
    nulls: Mapping[str, pd.DataFrame], score: float, tissue: float, title: str
) -> Plot:
    """Each named null has low, high and share. `tissue` is the score of tissue alone, or NaN."""
    traces: list[Spec] = [
        {
            "type": "bar",
            "name": name,
            "x": ((bins["low"] + bins["high"]) / 2).to_numpy(),
            "y": bins["share"].to_numpy(),
            "width": (bins["high"] - bins["low"]).to_numpy(),
            "marker": {"color": colour, "line": {"width": 0}},
            "hovertemplate": "%{y:.1%} score about %{x:.2f}<extra></extra>",
        }
        for colour, (name, bins) in zip(_NULL_COLOURS, nulls.items(), strict=False)
    ]
    top = 1.1 * max(bins["share"].max() for bins in nulls.values())
    marks = [
        ("Tissue alone", tissue, {**GUIDE, "color": TISSUE_COLOUR, "width": 2}),
        ("Real responses", score, {"color": ACCENT, "width": 3}),
    ]
    traces += [
        paths(np.full((1, 2), x), np.array([[0, top]]), name=name, line=line)
        for name, x, line in marks
        if np.isfinite(x)
    ]
    edges = [bins[edge] for bins in nulls.values() for edge in ("low", "high")]
    figure = new_figure(
        height=460,
        barmode="overlay",
        xaxis=titled(title, range=padded(np.concatenate([*edges, [score, tissue]]))),
        yaxis=titled("Share of shuffles", tickformat="~%", range=[0, top]),
        legend=LEGEND,
    )
    return figure.add_traces(traces)
