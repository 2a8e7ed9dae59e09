"""Traces that several figures draw: points, bars, lines and intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.figures.style import plain

Spec = dict[str, Any]
HOVER = "%{hovertext}<extra></extra>"


def short(name: object, most: int = 24) -> str:
    """A name cut to fit an axis or a legend, safe for Plotly. Hover text gives it whole."""
    text = str(name)
    return plain(text if len(text) <= most else text[: most - 1] + "…")


def points(rows: pd.DataFrame, x: str, y: str, **style: Any) -> Spec:
    """Markers that show the rows' `hover`. A click follows `link`, and a lasso collects `id`.

    Points that have a `point_name` can be labelled with it.
    """
    names = rows["point_name"].tolist() if "point_name" in rows else None
    return {
        "type": "scatter",
        "mode": "markers",
        "x": rows[x].to_numpy(),
        "y": rows[y].to_numpy(),
        "hovertext": rows["hover"].to_numpy(object),
        "customdata": rows["link"].to_numpy(object) if "link" in rows else None,
        "ids": rows["id"].to_numpy(object) if "id" in rows else None,
        "text": None if names is None else np.array(list(map(plain, names)), object),
        "hovertemplate": HOVER,
        **style,
    }


def some_of(trace: Spec, chosen: BoolArray, **style: Any) -> Spec:
    """The `chosen` of a trace's `points`. It is quicker than `points` of part of a data frame."""
    arrays = {name: part[chosen] for name, part in trace.items() if isinstance(part, np.ndarray)}
    return trace | arrays | style


def bars(rows: pd.DataFrame, x: str, colour: object, width: float = 0.7, **style: Any) -> Spec:
    """As `points`, but a horizontal bar at each `row`. `colour` is one, or one for each."""
    marker = {"color": colour, "line": {"width": 0}}
    trace = points(rows, x, "row", type="bar", orientation="h", width=width, marker=marker, **style)
    del trace["mode"]
    return trace


def paths(x: FloatArray, y: FloatArray, **style: Any) -> Spec:
    """One trace of many separate lines. `x` and `y` are lines by corners."""
    gap = np.full((len(x), 1), np.nan)
    joined = {"x": np.hstack([x, gap]).ravel(), "y": np.hstack([y, gap]).ravel()}
    quiet = {"hoverinfo": "skip", "showlegend": "name" in style}
    return {"type": "scatter", "mode": "lines", **joined, **quiet, **style}


def whiskers(
    rows: pd.DataFrame, ends: Sequence[str], colour: str, width: float, **style: Any
) -> Spec:
    """A horizontal line at each `row`, between the two columns `ends`."""
    x, y = rows[list(ends)].to_numpy(float), rows[["row", "row"]].to_numpy(float)
    return paths(x, y, line={"color": colour, "width": width}, **style)


def across_rows(x: float, rows: int, **style: Any) -> Spec:
    """A vertical line through all the rows of a `row_axis`."""
    return paths(np.full((1, 2), x), np.array([[-0.5, rows - 0.5]]), **style)


def colour_bar(ticks: Sequence[float], labels: Sequence[str], **changes: Any) -> Spec:
    """A thin horizontal key above the plot's left corner."""
    size = {"lenmode": "pixels", "len": 240, "thickness": 10, "outlinewidth": 0}
    place = {"orientation": "h", "x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom", "ypad": 6}
    text = {"tickvals": ticks, "ticktext": labels, "tickfont": {"size": 11}}
    return {**size, **place, **text, **changes}
