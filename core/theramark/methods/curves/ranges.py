"""The range of doses over which a drug's lines are compared, and the areas within it.

Arrays are curves by doses, with log10 doses that rise. `ranges` has each curve's two ends.
"""

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray

# A curve that lacks some of its drug's doses keeps its areas if they are off by no more at worst.
# That admits one lost dose of eight, which typically costs a tenth as much.
_MOST_UNTESTED = 0.2
_ALL_DEAD = 0.05
# Dispensers miss the nominal dose by a few percent.
_SAME_DOSE = 0.1
# So many curves may fall short at either end without narrowing the range of the others.
_ODD_SHARE = 0.1
# Batches that overlap less than this, as a share of the usual range, cannot be compared.
_LEAST_OVERLAP = 1 / 3


def mean_in_range(x: FloatArray, y: FloatArray, ranges: FloatArray) -> FloatArray:
    """By the trapezoid rule, over log dose."""
    x, y = _cut_to_range(x, y, ranges)
    # Dividing by the same sum of widths keeps a constant curve exact.
    width = np.trapezoid(np.ones_like(x), x)
    return np.asarray(np.divide(np.trapezoid(y, x), width, out=y[:, 0].copy(), where=width > 0))


def covers_range(x: FloatArray, viability: FloatArray, ranges: FloatArray) -> BoolArray:
    """Whether a curve has enough of its range for an area."""
    return _untested_area(x, viability, ranges) <= _MOST_UNTESTED


def at_top_of_range(x: FloatArray, viability: FloatArray, ranges: FloatArray) -> FloatArray:
    """The viability there; NaN for a curve that stops short while its cells still live."""
    known = (x[:, -1] >= ranges[:, 1]) | (viability[:, -1] <= _ALL_DEAD)
    known &= (x[:, 0] <= ranges[:, 1]) | covers_range(x, viability, ranges)
    return np.where(known, _cut_to_range(x, viability, ranges)[1][:, -1], np.nan)


def compared_ranges(ends: pd.DataFrame) -> pd.DataFrame:
    """`low` and `high` for each curve, from its own: the range that its drug's curves share.

    An end that is the same dose as the curve's own is given as the curve's own.
    """
    own = ends[["low", "high"]].to_numpy()
    shared = np.empty_like(own)
    for rows in ends.groupby(level="drug").indices.values():
        shared[rows] = _shared_range(own[rows])
    compared = np.where(np.abs(own - shared) <= _SAME_DOSE, own, shared)
    return pd.DataFrame(compared, ends.index, ["low", "high"])


def _shared_range(ends: FloatArray) -> FloatArray:
    odd = max(1, int(_ODD_SHARE * len(ends))) if len(ends) > 2 else 0
    low, high = np.sort(ends[:, 0])[-1 - odd], np.sort(ends[:, 1])[odd]
    if high - low >= _LEAST_OVERLAP * np.median(ends[:, 1] - ends[:, 0]):
        return np.array([low, high])
    designs = np.round(ends / _SAME_DOSE)
    _, first, counts = np.unique(designs, axis=0, return_index=True, return_counts=True)
    return np.asarray(ends[first[counts.argmax()]])


def _cut_to_range(
    x: FloatArray, y: FloatArray, ranges: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Curves by doses, from one end of `ranges` to the other. Beyond its doses a curve is level."""
    inside = np.column_stack([ranges[:, 0], x.clip(ranges[:, :1], ranges[:, 1:]), ranges[:, 1]])
    if x.shape[1] == 1:
        return inside, np.tile(y, 3)
    left = ((x[:, None, :] <= inside[:, :, None]).sum(axis=2) - 1).clip(0, x.shape[1] - 2)
    x0, x1, y0, y1 = (np.take_along_axis(v, left + step, 1) for v in (x, y) for step in (0, 1))
    share = ((inside - x0) / np.where(x1 > x0, x1 - x0, 1)).clip(0, 1)
    return inside, np.where(share == 1, y1, y0 + share * (y1 - y0))


def _untested_area(x: FloatArray, y: FloatArray, ranges: FloatArray) -> FloatArray:
    """How far a curve's mean over its range could be off, for the doses that it lacks.

    Viability lies between its first value and 1 at lower doses, and 0 and its last at higher ones.
    """
    low, high = ranges.T
    width = np.maximum(high - low, 1e-9)
    below, above = ((x[:, 0] - low) / width).clip(0, 1), ((high - x[:, -1]) / width).clip(0, 1)
    return np.asarray(below * (1 - y[:, 0]).clip(0, 1) + above * y[:, -1].clip(0, 1))
