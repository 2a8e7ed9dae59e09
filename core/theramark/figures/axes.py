"""Axes of named rows, of a response or of a feature."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theramark.arrays import FloatArray
from theramark.figures.marks import Spec, short
from theramark.figures.style import plain
from theramark.measure import Measure
from theramark.readout import Readout
from theramark.wording import significant

Span = tuple[float, float]
_MOST_LETTERS = 44
_LEVELS = {
    "protein": "protein level",
    "rna": "RNA level",
    "copy-number": "copy number",
    "pathway": "pathway activity",
    "dependency": "gene effect",
    "drug-screen": "response",
}
_MOST_TICKS = 8


def titled(text: str, **axis: Any) -> Spec:
    return {"title": {"text": text, "font": {"size": 12}, "standoff": 8}, **axis}


def row_axis(labels: Iterable[str], **axis: Any) -> Spec:
    """Names at 0, 1, 2, ... from the top. Plotly cannot take them for numbers, nor merge two."""
    text = list(labels)
    ticks = {"tickvals": np.arange(len(text)), "ticktext": text, "tickfont": {"size": 11}}
    bare = {"showgrid": False, "zeroline": False, "ticklabelstandoff": 4}
    return {"type": "linear", "range": [len(text) - 0.5, -0.5], **ticks, **bare, **axis}


def numbered(rows: pd.DataFrame) -> pd.DataFrame:
    """With `row`: each one's place on a `row_axis`."""
    return rows.assign(row=np.arange(len(rows)))


def padded(values: FloatArray, below: float = 0.06, above: float = 0.06) -> Span:
    """An axis range that leaves these shares of its length empty."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    length = (high - low or 1) / (1 - below - above)
    return low - below * length, high + above * length


def response_axis(readout: Readout, span: Span, before: str) -> Spec:
    """Titled as "Measured IC50 (nM)", from the words `before` the quantity.

    A logged concentration is drawn as its logarithm, with ticks in the user's unit.
    """
    quantity = short(readout.with_unit(readout.quantity), _MOST_LETTERS)
    title = f"{short(before, 30)} {quantity}"
    remarks = [f"{readout.log} scale" if readout.is_unlogged else "", readout.direction]
    if any(remarks):
        title += f"<br>{', '.join(filter(None, remarks))}"
    return titled(title, range=span, zeroline=False, **_ticks(readout, span))


def feature_title(feature: str, readout: Readout, kind: str = "") -> str:
    """Where the file states no measure, the layer's `kind` says what the values are."""
    measure = f"{_LEVELS.get(kind, 'value')} (unit not given)"
    if readout.is_known:
        measure = short(readout.label("value"), _MOST_LETTERS)
    return f"{short(feature, 40)}<br>{', '.join(filter(None, [measure, readout.direction]))}"


def value_texts(readout: Readout, title: str, values: ArrayLike) -> list[str]:
    """For hover text, as "Measured, IC50: 0.12 nM"."""
    name = plain(f"{title}, {readout.subject}" if readout.is_known else title)
    return [f"{name}: {plain(text)}" for text in readout.texts(values)]


def _ticks(readout: Readout, span: Span) -> Spec:
    if not readout.is_shown_otherwise:
        return {}
    # A wild prediction may have no finite concentration.
    low, high = np.clip(readout.shown(np.array(span)), 1e-300 if readout.log else -1e300, 1e300)
    shown = _round_numbers(low, high, is_log=readout.is_unlogged)
    places = Measure(unit=readout.user_unit).convert(shown, readout)
    return {"tickvals": places, "ticktext": list(map(significant, shown))}


def _round_numbers(low: float, high: float, *, is_log: bool) -> FloatArray:
    if is_log and high / 5 > low:
        decades = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
        for steps in ((1, 2, 5), (1, 3), (1,)):
            numbers = np.outer(10.0**decades, steps).ravel()
            numbers = numbers[(numbers >= low) & (numbers <= high)]
            if len(numbers) <= _MOST_TICKS:
                break
        return numbers[:: 1 + (len(numbers) - 1) // _MOST_TICKS]
    least = (high - low or 1) / _MOST_TICKS
    steps_to_try = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps_to_try[steps_to_try >= least][0]
    evenly: FloatArray = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    return evenly


def without_tissue(line: str, tissue: str) -> str:
    """CCLE's names end in the tissue, which a figure gives in another way."""
    return line.removesuffix(f"_{tissue.upper()}")


def line_names(lines: pd.DataFrame, column: str = "cell_line") -> list[str]:
    """As labels of their points."""
    return list(map(without_tissue, lines[column].tolist(), lines["tissue"].tolist()))
