"""Chosen cell lines among all others, and the power of a screen of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.figures import style
from theramark.figures.axes import line_names, row_axis, titled
from theramark.figures.marks import Spec, paths, points, short
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import plain
from theramark.wording import significant

_ROW_PIXELS = 34
_BARE = {"zeroline": False, "showgrid": False, "showticklabels": False}


@dataclass(frozen=True, eq=False)
class Curve:
    """`colour` is the number of a category, or None for grey. One with no name has no legend."""

    name: str
    x: "pd.Series[float]"
    power: "pd.Series[float]"
    colour: int | None = 0
    dashed: bool = False


def map_figure(lines: pd.DataFrame) -> Plot:
    """`lines` has name, tissue, x, y, link, is_chosen, is_available and a `label`."""
    figure = new_figure(
        height=480,
        xaxis=titled("Principal component 1", **_BARE),
        yaxis=titled("Principal component 2", **_BARE),
        legend=style.LEGEND,
    )
    return figure.add_traces(_by_label(lines.assign(hover=_hover(lines))))


def ends_figure(lines: pd.DataFrame, title: str, *, binary: bool) -> Plot:
    """A row for each tissue. `lines` is as for `map_figure`, with the marker's `value`."""
    rows, tissues = pd.factorize(lines["tissue"], sort=True)
    # Spread out, as the points would hide each other.
    along, across = np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(lines)))
    axis = titled(title, zeroline=False)
    if binary:
        axis |= {"tickvals": [0, 1], "ticktext": ["non-carrier", "carrier"], "showgrid": False}
    drawn = lines.assign(
        x=lines["value"] + along * binary,
        y=rows + across,
        hover=_hover(lines) + "<br>Value: " + lines["value"].map(significant),
    )
    figure = new_figure(
        height=150 + _ROW_PIXELS * len(tissues),
        xaxis=axis,
        yaxis=row_axis(map(short, tissues), showgrid=True),
        legend=style.LEGEND,
    )
    return figure.add_traces(_by_label(drawn))


def _hover(lines: pd.DataFrame) -> "pd.Series[str]":
    named = zip(lines["name"], lines["tissue"], lines["label"], strict=True)
    texts = [f"<b>{plain(line)}</b><br>{plain(tissue)}<br>{label}" for line, tissue, label in named]
    return pd.Series(texts, lines.index, dtype="str")


def _by_label(lines: pd.DataFrame) -> list[Spec]:
    """The chosen lie on top, each group with a colour and a shape."""
    traces, looks = [], iter(style.LOOKS)
    lines = lines.assign(point_name=line_names(lines, "name"))
    for (is_chosen, is_available, label), part in lines.groupby(
        ["is_chosen", "is_available", "label"]
    ):
        marker = {"color": style.MUTED, "size": 6, "opacity": 0.9 if is_available else 0.3}
        if is_chosen:
            colour, symbol = next(looks)
            marker = {"color": colour, "symbol": symbol, "size": 10}
        rank = 1 if is_chosen else 2 if is_available else 3
        traces.append(points(part, "x", "y", name=label, marker=marker, legendrank=rank))
    return traces


def power_figure(curves: Sequence[Curve], along: str, wanted: float) -> Plot:
    """A dotted line marks the `wanted` power."""
    traces, places = [], pd.concat([curve.x for curve in curves])
    for curve in curves:
        colour = style.MUTED if curve.colour is None else style.CATEGORIES[curve.colour]
        trace = {
            "type": "scatter",
            "mode": "lines+markers",
            "x": curve.x.to_numpy(),
            "y": curve.power.to_numpy(),
            "name": curve.name,
            "showlegend": bool(curve.name),
            "line": {"color": colour, "width": 2, "dash": "dash" if curve.dashed else "solid"},
            "marker": {"size": 4},
            "hovertemplate": f"{along}: %{{x}}<br>Power: %{{y:.0%}}<extra></extra>",
        }
        traces.append(trace)
    guide = paths(np.array([[0, places.max()]]), np.full((1, 2), wanted), line=style.GUIDE)
    figure = new_figure(
        height=360,
        xaxis=titled(along, zeroline=False),
        yaxis=titled("Screens that find the marker", range=(-0.02, 1.03), tickformat=".0%"),
        legend=style.LEGEND,
    )
    return figure.add_traces([guide, *traces])
