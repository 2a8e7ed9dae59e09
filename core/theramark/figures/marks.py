"""Marks that several figures draw: points with hover text, guide lines and labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.figures.style import MUTED, plain

Span = tuple[float, float]
Spec = dict[str, Any]

HOVER = "%{hovertext}<extra></extra>"
GUIDE = {"color": MUTED, "width": 1, "dash": "dot"}
LABEL_PIXELS = 15
# Labels are laid out for the narrowest plot; on a wider one they only move apart.
_PLOT_PIXELS = 270
_LETTER_PIXELS = 6.6


def short(name: object, most: int = 24) -> str:
    """A name cut to fit an axis or a legend, safe for Plotly. Hover text gives it whole."""
    text = str(name)
    return plain(text if len(text) <= most else text[: most - 1] + "…")


def titled(text: str, **axis: Any) -> Spec:
    return {"title": {"text": text, "font": {"size": 12}, "standoff": 8}, **axis}


def row_axis(labels: Iterable[str], **axis: Any) -> Spec:
    """Names at 0, 1, 2, ... from the top. Plotly cannot take them for numbers, nor merge two."""
    text = list(labels)
    ticks = {"tickvals": np.arange(len(text)), "ticktext": text, "tickfont": {"size": 11}}
    bare = {"showgrid": False, "zeroline": False, "ticklabelstandoff": 4}
    return {"type": "linear", "range": [len(text) - 0.5, -0.5], **ticks, **bare, **axis}


def points(rows: pd.DataFrame, x: str, y: str, **style: Any) -> Spec:
    """A trace of markers that show the rows' `hover` and follow their `link`, if they have one."""
    return {
        "type": "scatter",
        "mode": "markers",
        "x": rows[x].to_numpy(),
        "y": rows[y].to_numpy(),
        "hovertext": rows["hover"].to_numpy(object),
        "customdata": rows["link"].to_numpy(object) if "link" in rows else None,
        "hovertemplate": HOVER,
        **style,
    }


def paths(x: FloatArray, y: FloatArray, **style: Any) -> Spec:
    """One trace of many separate lines. `x` and `y` are lines by corners."""
    gap = np.full((len(x), 1), np.nan)
    joined = {"x": np.hstack([x, gap]).ravel(), "y": np.hstack([y, gap]).ravel()}
    quiet = {"hoverinfo": "skip", "showlegend": "name" in style}
    return {"type": "scatter", "mode": "lines", **joined, **quiet, **style}


def padded(values: FloatArray, below: float = 0.06, above: float = 0.06) -> Span:
    """An axis range that leaves these shares of its length empty."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    length = (high - low or 1) / (1 - below - above)
    return low - below * length, high + above * length


def flags(
    named: Iterable[tuple[str, float, float]],
    x_span: Span,
    y_span: Span,
    pixels: int,
    side: int = 1,
    letters: int = 18,
    above: float = -np.inf,
) -> list[Spec]:
    """Annotations for (name, x, y), each on a pole just long enough to clear the labels before it.

    `pixels` is the plot's least height, and `side` is 1 for above or -1 for below. Labels are
    cut to `letters`, point left if they can, and stack as stairs so that poles miss them. One with
    no room is dropped. None stands lower than `above`.
    """
    step = LABEL_PIXELS * (y_span[1] - y_span[0]) / pixels
    letter = _LETTER_PIXELS * (x_span[1] - x_span[0]) / _PLOT_PIXELS
    boxes = []
    for name, x, y in named:
        width = (min(len(name), letters) + 1) * letter
        left, right = (x - width, x) if x - width >= x_span[0] else (x, x + width)
        boxes.append((x if left < x else -x, name, x, y, left, right))
    taken: list[tuple[float, float, float]] = []
    annotations = []
    for _, name, x, y, left, right in sorted(boxes):
        level = max(y, above) + side * step
        for other in sorted((at for a, b, at in taken if a < right and left < b), reverse=side < 0):
            if abs(level - other) < 0.999 * step:
                level = other + side * step
        if y_span[0] + step / 2 <= level <= y_span[1] - step / 2:
            taken.append((left, right, level))
            label = {"text": short(name, letters), "font": {"size": 11}, "borderpad": 0}
            pole = {"ax": 0, "ay": level, "ayref": "y", "standoff": 4}
            look = {"arrowhead": 0, "arrowwidth": 1, "arrowcolor": MUTED}
            anchor = "right" if left < x else "left"
            annotations.append({"x": x, "y": y, "xanchor": anchor, **label, **pole, **look})
    return annotations
