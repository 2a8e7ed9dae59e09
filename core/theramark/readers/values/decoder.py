"""Cells that are values without being numbers: censored measurements and mutation calls."""

import math
import re
from collections import Counter
from collections.abc import Callable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers.text.call_words import Call, call_in
from theramark.readers.text.numbers import NumberStyle, parse_cells, parse_number, printed

Code = Literal["censored"] | Call

_BOUND = re.compile(r"(?:[<>]=?|[≤≥])\s*(.*\d.*)")
_INFINITE = re.compile(r"[+−-]?(?:inf|infinity|∞)", re.IGNORECASE)
NO_EFFECT = re.compile(
    r"n\.?r\.?|not (?:reached|active)|inactive|no (?:effect|activity|inhibition)"
    r"|> ?(?:max|top|highest)\D*",
    re.IGNORECASE,
)
# These stand for "not profiled" and "NA" until empty cells have been given their meaning.
UNPROFILED, NOT_AVAILABLE = -1e300, -2e300
_CALL_VALUES: dict[Call, float] = {
    "wild-type": 0,
    "unprofiled": UNPROFILED,
    "silent": 0,
    "mutant": 1,
}


def decode(text: str, style: NumberStyle, *, calls: bool) -> tuple[Code, float] | None:
    if _INFINITE.fullmatch(text):
        return "censored", -math.inf if text[0] in "-−" else math.inf
    if (bound := _BOUND.fullmatch(text)) and (value := parse_number(bound[1], style)) is not None:
        return "censored", value
    if calls and (call := call_in(text)):
        return call, _CALL_VALUES[call]
    return None


def _with_advice(error: InputError, text: str) -> InputError:
    if NO_EFFECT.fullmatch(text):
        advice = "If it stands for no effect, write the value that says so, or a bound such as >10"
    elif (cell := printed(text)) and cell.units:
        advice = 'Give all values in one unit, and name it in the measure, such as "IC50 (nM)"'
    else:
        return error
    return InputError(f"{error} {advice}.")


class Decoder:
    """Turns cells into values, and counts the codes that it meets."""

    def __init__(self, style: NumberStyle, *, calls: bool) -> None:
        self._style = style
        self.calls = calls
        self.has_markers = False
        self.counts: Counter[Code] = Counter()
        self.bounds: Counter[str] = Counter()

    def values(self, cells: pa.Array, refusal: Callable[[str, int], InputError]) -> FloatArray:
        """`refusal` makes the error for a text and its position in `cells`."""
        values, others = parse_cells(cells, self._style)
        if self.calls and pa.types.is_string(cells.type):
            self._mark_not_available(cells, values, others)
        if others.size == 0:
            return values
        distinct = cells.take(others).cast(pa.string()).dictionary_encode()
        which = distinct.indices.to_numpy()
        texts = [text.strip() for text in distinct.dictionary.to_pylist()]
        decoded = []
        for at, (text, count) in enumerate(zip(texts, np.bincount(which).tolist(), strict=True)):
            meaning = decode(text, self._style, calls=self.calls)
            if meaning is None:
                raise _with_advice(refusal(text, int(others[np.argmax(which == at)])), text)
            self.counts[meaning[0]] += count
            self.has_markers |= meaning[0] == "unprofiled"
            if meaning[0] == "censored":
                self.bounds[text] += count
            decoded.append(meaning[1])
        values[others] = np.array(decoded)[which]
        return values

    def _mark_not_available(self, cells: pa.Array, values: FloatArray, others: IntArray) -> None:
        """A dash, like an empty cell, may mean "no mutation". NA does not."""
        gaps = np.isnan(values)
        gaps[others] = False
        if (places := np.flatnonzero(gaps)).size:
            said = pc.match_substring_regex(cells.take(places), r"[A-Za-z?]")
            values[places[said.to_numpy(zero_copy_only=False)]] = NOT_AVAILABLE
            self.has_markers = True
