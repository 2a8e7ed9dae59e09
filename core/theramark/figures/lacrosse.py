"""Figures of latent characteristics (LCs): their network, activities and traces."""

import numpy as np
import pandas as pd

from theramark.figures.axes import line_names, row_axis, titled
from theramark.figures.marks import Spec, paths, points, short
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import ACCENT, CATEGORIES, MUTED, RESISTANT, SENSITIVE

_ROW_PIXELS, _HUB_PIXELS = 17, 32
_CURVE = np.linspace(0, 1, 12)
_COLUMNS = {"drug": -1, "lc": 0, "gene": 1}
_SIDE = {"marker": {"size": 8, "color": MUTED}, "textfont": {"size": 11}}
_LOOKS: dict[str, Spec] = {
    "drug": {**_SIDE, "textposition": "middle left"},
    "gene": {**_SIDE, "textposition": "middle right"},
    "lc": {"marker": {"size": 26, "color": ACCENT}, "textfont": {"size": 12, "color": "white"}},
}
# Each width of line stands for the strengths from this one up.
_WIDTHS = {0.0: 1, 0.25: 2, 0.5: 3.5}


def network_figure(nodes: pd.DataFrame, edges: pd.DataFrame) -> Plot:
    """`nodes` has kind, y (0 to 1), label (made safe), hover and link.

    `edges` has the kind and y of its outer node, the `hub_y` of its LC, a signed strength, and
    whether it `is_sure`, and `is_faint`.
    """
    counts = nodes["kind"].value_counts()
    pixels = max(_ROW_PIXELS * counts.max(), _HUB_PIXELS * edges["hub_y"].nunique(), 120)
    headings = {"tickvals": [-1, 0, 1], "ticktext": ["Drugs", "LCs", "Genes"], "side": "top"}
    figure = new_figure(
        height=int(pixels) + 80,
        margin={"t": 32, "b": 48},
        xaxis={"range": [-1.7, 1.7], "showgrid": False, "zeroline": False, **headings},
        yaxis={"range": [1, 0], "visible": False},
        legend={"y": 0, "yanchor": "top", "x": 0.5, "xanchor": "center", "font": {"size": 11}},
        meta={"min_width": 760},
    )
    traces = _edges(edges)
    for kind, look in _LOOKS.items():
        part = nodes[nodes["kind"] == kind].assign(x=_COLUMNS[kind])
        labels = {"mode": "markers+text", "text": part["label"].to_numpy(object)}
        traces.append(points(part, "x", "y", **labels, **look, showlegend=False, cliponaxis=False))
    return figure.add_traces(traces)


def _edges(edges: pd.DataFrame) -> list[Spec]:
    strength = edges["strength"].to_numpy()
    start, end = edges[["hub_y"]].to_numpy(), edges[["y"]].to_numpy()
    x = np.outer(edges["kind"].map(_COLUMNS), _CURVE)
    y = start + (end - start) * _CURVE**2 * (3 - 2 * _CURVE)
    widths = np.take(list(_WIDTHS.values()), np.digitize(np.abs(strength), list(_WIDTHS)) - 1)
    looks = edges[["is_faint", "is_sure"]].assign(width=widths, is_negative=strength < 0)
    traces, named = [], set()
    for drawn in looks.groupby(list(looks)).indices.values():
        is_faint, is_sure, width, is_negative = looks.iloc[drawn[0]]
        name, colour = ("Negative", RESISTANT) if is_negative else ("Positive", SENSITIVE)
        line = {
            "color": colour,
            "width": 1 if is_faint else width,
            "dash": "solid" if is_sure else "dot",
        }
        legend = {"name": name} if is_sure and not is_faint and name not in named else {}
        named |= set(legend.values())
        look = {"line": line, "opacity": 0.2 if is_faint else 0.65, "legendgroup": name}
        traces.append(paths(x[drawn], y[drawn], **look, **legend))
    return traces


def activity_figure(lines: pd.DataFrame) -> Plot:
    """`lines` has cell_line, tissue, activity, hover and link. The most active tissue is first."""
    tissues = lines.groupby("tissue")["activity"].agg(["median", "size"])
    tissues = tissues.sort_values("median", ascending=False, kind="stable")
    rows = np.arange(len(tissues))
    # Spread out, as the points would hide each other on one line.
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(lines))
    lines = lines.assign(row=tissues.index.get_indexer(pd.Index(lines["tissue"])) + jitter)
    labels = [f"{short(tissue, 30)} ({size:,})" for tissue, size in tissues["size"].items()]
    figure = new_figure(
        height=70 + max(160, min(22 * len(tissues), max(900, 14 * len(tissues)))),
        margin={"t": 12},
        xaxis=titled("Activity (SDs)"),
        yaxis=row_axis(labels, showgrid=True),
        showlegend=False,
    )
    marker = {"size": 6, "color": ACCENT, "opacity": 0.6}
    lines = lines.assign(id=lines["cell_line"], point_name=line_names(lines))
    dots = points(lines, "activity", "row", marker=marker)
    medians = np.repeat(tissues[["median"]].to_numpy(), 2, axis=1)
    bars = paths(medians, rows[:, None] + [-0.42, 0.42], line={"color": MUTED, "width": 3})
    return figure.add_traces([dots, bars])


def trace_figure(trace: pd.DataFrame, column: str, title: str, warm_up: int) -> Plot:
    """`trace` has chain, sweep and `column`. The first `warm_up` sweeps are shaded."""
    extent = {"x0": 0, "x1": warm_up, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    shade = {"fillcolor": MUTED, "opacity": 0.15, "line": {"width": 0}}
    figure = new_figure(
        height=280,
        xaxis=titled("Sweep", zeroline=False),
        yaxis=titled(title, zeroline=False),
        shapes=[{"type": "rect", **extent, **shade}],
        legend={"font": {"size": 11}},
    )
    for (chain, rows), colour in zip(trace.groupby("chain"), CATEGORIES, strict=False):
        look = {"mode": "lines", "line": {"color": colour, "width": 1}, "opacity": 0.8}
        course = {"x": rows["sweep"].to_numpy(), "y": rows[column].to_numpy()}
        figure.add_traces([{"type": "scatter", "name": f"Chain {chain}", **course, **look}])
    return figure
