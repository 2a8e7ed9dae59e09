"""q-values, what passes, and how it is printed."""

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import BoolArray, FloatArray
from theramark.wording import signed

FALSE_DISCOVERY_RATE = 0.05
SMALLEST_P = 1e-300
# What floating point may add to a value that is exactly at a limit.
_ROUNDING = 1 + 1e-12


def passes(q_values: ArrayLike) -> BoolArray:
    """Whether each is at most the false discovery rate. A missing one does not pass."""
    return np.asarray(q_values, np.float64) <= FALSE_DISCOVERY_RATE * _ROUNDING


def p_text(value: float, digits: int = 2) -> str:
    """A p- or q-value in print. One that misses the limit is never rounded onto it."""
    styles = (f".{shown}g" for shown in range(digits, 18))
    faithful = (style for style in styles if passes(float(format(value, style))) == passes(value))
    return signed(value, next(faithful))


def benjamini_hochberg(p_values: FloatArray, planned: int = 0) -> FloatArray:
    """The q-values of one family. NaN is no test, but one that was `planned` counts as p = 1."""
    tested = int(np.count_nonzero(~np.isnan(p_values)))
    descending = np.argsort(p_values)[:tested][::-1]
    scaled = p_values[descending] * max(tested, planned) / np.arange(tested, 0, -1)
    q_values = np.full(p_values.size, np.nan)
    q_values[descending] = np.minimum.accumulate(scaled.clip(max=1))
    return tidied(q_values)


def tidied(q_values: FloatArray) -> FloatArray:
    """0.05 × 3 / 3 is a hair over 0.05 in floating point, and would miss a limit that it meets."""
    return np.where(q_values > 0.001, q_values.round(15), q_values)
