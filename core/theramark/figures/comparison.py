"""Figures that set models, layers, drugs, tissues or screens side by side, mostly in rows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from theramark.figures import style
from theramark.figures.axes import numbered, padded, row_axis, titled
from theramark.figures.labels import label_points
from theramark.figures.marks import Spec, across_rows, bars, paths, points, short, whiskers
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import plain
from theramark.wording import signed, significant

_SCATTER_HEIGHT = 460
_NAMED_EACH_SIDE = 4
_LABEL_LETTERS = 38
_BAR_PIXELS = 20
_COLUMN_GAP = 0.03


def folds_figure(
    folds: pd.DataFrame,
    models: Mapping[str, str],
    overall: pd.DataFrame,
    title: str,
    chance: float,
    *,
    lined: bool,
) -> Plot:
    """A row for each of `models` (name to label). With `lined`, a line joins each fold's scores.

    `folds` has model, fold, value and hover; `overall` has model, value and hover.
    """
    row = {model: number for number, model in enumerate(models)}
    folds, overall = (part.assign(row=part["model"].map(row)) for part in (folds, overall))
    across = folds.pivot(index="fold", columns="model", values="value")[list(models)].to_numpy()
    rows = np.tile(np.arange(len(models), dtype=float), (len(across), 1))
    diamond = {"symbol": "diamond", "size": 14 if lined else 11, "color": style.ACCENT}
    figure = new_figure(
        height=_height(len(models)),
        xaxis=titled(title, zeroline=False),
        yaxis=_label_axis(models.values(), showgrid=not lined),
        legend={"font": {"size": 11}},
    )
    dot = {"size": 6, "color": style.MUTED, "opacity": 0.7}
    traces = [across_rows(chance, len(models), line=style.GUIDE)]
    if lined:
        traces.append(paths(across, rows, line={"color": style.MUTED, "width": 1}, opacity=0.5))
    traces.append(points(folds, "value", "row", name="One fold", marker=dot))
    traces.append(points(overall, "value", "row", name="All folds", marker=diamond))
    return figure.add_traces(traces)


def intervals_figure(rows: pd.DataFrame, title: str) -> Plot:
    """`rows`, from the top, has label, value, low, high and perhaps link. Grey ones include 0."""
    hover = [
        f"<b>{plain(label)}</b><br>{signed(value, 'z.3f')} "
        f"({signed(low, 'z.3f')} to {signed(high, 'z.3f')})"
        for label, value, low, high in rows[["label", "value", "low", "high"]].to_numpy(object)
    ]
    rows = numbered(rows).assign(hover=hover)
    traces = [across_rows(0, len(rows), line=style.GUIDE)]
    clear = (rows["low"] > 0) | (rows["high"] < 0)
    for part, colour in ((rows[clear], style.ACCENT), (rows[~clear], style.MUTED)):
        traces.append(whiskers(part, ["low", "high"], colour, 2))
        traces.append(points(part, "value", "row", marker={"size": 10, "color": colour}))
    figure = new_figure(
        height=_height(len(rows)),
        xaxis=titled(title, zeroline=False),
        yaxis=_label_axis(rows["label"]),
        showlegend=False,
    )
    return figure.add_traces(traces)


def cost_figure(models: pd.DataFrame) -> Plot:
    """`models`, from the top, has label, pve and seconds."""
    hover = [
        f"<b>{plain(label)}</b><br>{significant(seconds)} s for a PVE of {signed(pve, '.3f')}"
        for label, seconds, pve in models[["label", "seconds", "pve"]].to_numpy(object)
    ]
    rows = numbered(models).assign(hover=hover)
    # Whole decades, as only their ends are labelled. A time can round to zero.
    powers = np.log10(models["seconds"].clip(lower=1e-6))
    decades = [np.floor(powers.min()) - 0.1, np.ceil(powers.max()) + 0.1]
    scale = {"type": "log", "dtick": 1, "tickformat": "~g", "range": decades}
    figure = new_figure(
        height=_height(len(rows)),
        xaxis=titled("CPU seconds for one fold", **scale),
        yaxis=_label_axis(rows["label"], showgrid=True),
    )
    dot = {"size": 10, "color": style.ACCENT}
    return figure.add_traces([points(rows, "seconds", "row", marker=dot)])


def versus_figure(drugs: pd.DataFrame, x_title: str, y_title: str) -> Plot:
    """`drugs` has drug, x, y, hover and link. Those furthest from the diagonal are named."""
    span = padded(drugs[["x", "y"]].to_numpy(), 0.1, 0.14)
    ranked = drugs.assign(gain=drugs["y"] - drugs["x"]).sort_values("gain", kind="stable")
    above = ranked.loc[ranked["gain"] > 0, "drug"].tail(_NAMED_EACH_SIDE)
    below = ranked.loc[ranked["gain"] < 0, "drug"].head(_NAMED_EACH_SIDE // 2)
    figure = new_figure(
        height=_SCATTER_HEIGHT,
        xaxis=titled(x_title, range=span, zeroline=False),
        yaxis=titled(y_title, range=span, zeroline=False),
        showlegend=False,
    )
    marker = {"size": 9 if len(drugs) <= 100 else 6, "color": style.ACCENT, "opacity": 0.7}
    diagonal = np.array([span])
    dots = points(drugs.assign(point_name=drugs["drug"]), "x", "y", marker=marker)
    figure.add_traces([paths(diagonal, diagonal, line=style.GUIDE), dots])
    return label_points(figure, [*above, *below])


def layers_figure(scores: pd.DataFrame, layers: Mapping[str, str], title: str) -> Plot:
    """A row for each tissue, in order, with a point for each of `layers` (name to label).

    `scores` has tissue, lines, layer, value, low, high, link and `mean`, which marks the row that
    averages the others.
    """
    tissues = scores.drop_duplicates("tissue")[["tissue", "lines", "mean"]].to_numpy(object)
    labels = ["<b>Mean of tissues</b>" if mean else f"{short(t)} ({n:,})" for t, n, mean in tissues]
    rows = scores["tissue"].map({tissue: row for row, tissue in enumerate(tissues[:, 0])})
    traces = []
    for number, (layer, (colour, symbol)) in enumerate(zip(layers, cycle(style.LOOKS))):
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
        legend=style.LEGEND,
        showlegend=True,
    )
    return figure.add_traces(traces)


def tissues_figure(
    summary: pd.DataFrame,
    tissues: Mapping[str, str],
    layers: Sequence[str],
    ways: Mapping[str, str],
) -> Plot:
    """Each tissue's scores under several `ways` of training, with a column for each layer.

    `tissues` and `ways` map names to labels, in the order shown. `summary` has tissue, layer,
    trained_on, spearman_within_folds, its quartiles, hover and link.
    """
    quartiles = ["lower_quartile", "upper_quartile"]
    span = padded(np.append(summary[[*quartiles, "spearman_within_folds"]].to_numpy(), 0))
    row = summary["tissue"].map({tissue: i for i, tissue in enumerate(tissues)})
    place = summary["trained_on"].map({way: i for i, way in enumerate(ways)})
    summary = summary.assign(row=row + (place - (len(ways) - 1) / 2) * 0.66 / len(ways))
    width = (1 + _COLUMN_GAP) / len(layers)
    axes, headings, traces, listed = {}, [], [], set()
    for column, layer in enumerate(layers):
        suffix = str(column + 1) if column else ""
        left, right = column * width, min((column + 1) * width - _COLUMN_GAP, 1)
        axes[f"xaxis{suffix}"] = titled(
            "Spearman within folds", domain=[left, right], range=span, zeroline=False
        )
        at = {"x": (left + right) / 2, "xref": "paper", "xanchor": "center", "y": -1.1}
        text = {"text": f"<b>{short(layer, 16)}</b>", "showarrow": False, "yanchor": "top"}
        headings.append(at | text)
        zero = {"line": {"color": style.MUTED, "width": 1}, "xaxis": f"x{suffix}"}
        traces.append(across_rows(0, len(tissues), **zero))
        for (way, label), (colour, symbol) in zip(ways.items(), style.LOOKS, strict=False):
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
    band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    band |= {"line": {"width": 0}, "fillcolor": "rgba(138,148,158,0.08)"}
    figure = new_figure(
        height=130 + max(12 * len(ways) * (len(tissues) + 1), 120),
        yaxis=row_axis(tissues.values(), range=[len(tissues) - 0.5, -1.1]),
        annotations=headings,
        shapes=[{**band, "y0": i - 0.5, "y1": i + 0.5} for i in range(0, len(tissues), 2)],
        legend=style.LEGEND,
        **axes,
    )
    return figure.add_traces(traces)


def transfer_figure(drugs: pd.DataFrame) -> Plot:
    """A row for each of `drugs`: drug, unseen, low, high, holds, all, agreement, hover and link."""
    drugs = numbered(drugs)
    tested = drugs.dropna(subset="unseen")
    tick = {
        "symbol": "line-ns-open",
        "size": 14,
        "color": style.CATEGORIES[2],
        "line": {"width": 3},
    }
    unseen = {"size": 10, "color": style.ACCENT}
    marks = [
        ("Unseen lines: holds", tested[tested["holds"]], "unseen", unseen),
        ("Unseen lines", tested[~tested["holds"]], "unseen", {**unseen, "symbol": "circle-open"}),
        ("All lines", drugs, "all", {"symbol": "diamond", "size": 8, "color": style.MUTED}),
        ("The screens' agreement", drugs, "agreement", tick),
    ]
    traces = [whiskers(tested, ["low", "high"], style.ACCENT, 2, opacity=0.4)]
    traces += [
        points(rows, column, "row", name=name, marker=marker)
        for name, rows, column, marker in marks
        if rows[column].notna().any()
    ]
    values = drugs[["unseen", "low", "high", "all", "agreement"]].to_numpy(float)
    figure = new_figure(
        height=130 + max(26 * len(drugs), 80),
        xaxis=titled("Spearman with the target's response", range=padded(np.append(values, 0))),
        yaxis=row_axis(map(short, drugs["drug"]), showgrid=True),
        legend=style.LEGEND,
        showlegend=True,
    )
    return figure.add_traces(traces)


def _height(rows: int) -> int:
    return 110 + max(24 * rows, min(60 * rows, 220))


def _label_axis(labels: Iterable[str], *, showgrid: bool = False) -> Spec:
    return row_axis((short(label, _LABEL_LETTERS) for label in labels), showgrid=showgrid)


def ranked_bars(rows: pd.DataFrame, title: str) -> Plot:
    """`rows`, from the top, has label (made safe), value, hover, link and perhaps `faint`."""
    faint = rows["faint"].to_numpy() if "faint" in rows else np.zeros(len(rows), bool)
    trace = bars(numbered(rows), "value", np.where(faint, style.MUTED, style.ACCENT))
    return _by_row(rows, title, top=8).add_traces([trace])


def paired_dots(rows: pd.DataFrame, series: Mapping[str, str], title: str) -> Plot:
    """`rows` has label, hover and link. `series` maps one or two of its columns to their names."""
    rows = numbered(rows)
    looks = zip(style.CATEGORIES, ("circle", "diamond-open"), strict=False)
    markers = [{"symbol": symbol, "size": 9, "color": colour} for colour, symbol in looks]
    traces = [
        points(rows, column, "row", name=short(name, 40), marker=marker)
        for (column, name), marker in zip(series.items(), markers, strict=False)
    ]
    figure = _by_row(rows, title, top=40).add_traces(traces)
    return figure.update_axis("yaxis", showgrid=True).update_layout(showlegend=True)


def _by_row(rows: pd.DataFrame, title: str, top: int) -> Plot:
    return new_figure(
        height=top + 60 + _BAR_PIXELS * max(len(rows), 2),
        margin={"t": top},
        xaxis=titled(title, rangemode="tozero"),
        yaxis=row_axis(rows["label"]),
        legend={"font": {"size": 11}},
    )
