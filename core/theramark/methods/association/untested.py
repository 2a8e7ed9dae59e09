"""Why a pair of a drug and a feature could not be tested."""

from enum import IntEnum

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray

FEWEST_LINES = 5


class Untested(IntEnum):
    FEW_LINES = 0
    FEW_LEFT = 1
    FLAT_RESPONSE = 2
    FLAT_FEATURE = 3
    FEW_CARRIERS = 4
    NO_GENERAL = 5


IN_A_GROUP = "A group that is adjusted for was chosen by this feature's values"
_ALWAYS = {
    Untested.FEW_LINES: f"Fewer than {FEWEST_LINES} lines of different patients have the values",
    Untested.FEW_LEFT: "Too few lines are left after the adjustment",
    Untested.NO_GENERAL: "Too few unrelated drugs give a general sensitivity",
}
_RAW = {
    Untested.FLAT_RESPONSE: "The response is the same in all lines that have the feature",
    Untested.FLAT_FEATURE: "The feature is the same in all lines that have the response",
    Untested.FEW_CARRIERS: "Only one line with the response carries the feature, or lacks it",
}
_ADJUSTED = {
    Untested.FLAT_RESPONSE: "The response varies only with what is adjusted for",
    Untested.FLAT_FEATURE: "The feature varies only with what is adjusted for",
    Untested.FEW_CARRIERS: "Too few lines with and without the feature are left to compare",
}
_WORDS = pd.Index([*_ALWAYS.values(), *_RAW.values(), *_ADJUSTED.values(), IN_A_GROUP])
_PLACES = np.array(
    [[_WORDS.get_loc((_ALWAYS | own)[why]) for why in Untested] for own in (_RAW, _ADJUSTED)]
)


def why_untested(
    r: FloatArray, n: FloatArray, degrees: FloatArray, xx: FloatArray, yy: FloatArray
) -> FloatArray:
    """An `Untested` where `r` is missing, and NaN elsewhere."""
    why, missing = np.full(r.shape, np.nan), np.isnan(r)
    if missing.any():
        n, degrees, xx, yy = (np.broadcast_to(a, r.shape)[missing] for a in (n, degrees, xx, yy))
        causes = [n < FEWEST_LINES, degrees < 2, np.isnan(yy), np.isnan(xx)]
        why[missing] = np.select(causes, list(Untested)[:4], Untested.FEW_CARRIERS)
    return why


def in_words(raw: FloatArray, adjusted: FloatArray | None = None) -> "pd.Categorical[str]":
    """The reasons as text. A pair that has no raw test either is given that one's reason."""
    why = raw if adjusted is None else adjusted
    codes, missing = np.full(why.size, -1, np.int8), ~np.isnan(why)
    only_adjusted = np.isnan(raw[missing])
    first = np.where(only_adjusted, why[missing], raw[missing])
    codes[missing] = _PLACES[only_adjusted.astype(np.int64), first.astype(np.int64)]
    return pd.Categorical.from_codes(codes, _WORDS)
