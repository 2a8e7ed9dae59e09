"""The lines that best test a marker beyond tissue: both of its ends within each tissue.

The test fits each tissue's mean, so only the marker's spread within tissues counts, and each tissue
costs a degree of freedom. The best lines of one tissue are some of its lowest and some of its
highest. Dynamic programming then shares the lines out among the tissues, exactly.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.significance import FALSE_DISCOVERY_RATE

WANTED_POWER = 0.8
# At each end. On half of CTRP's drugs, such values found a few more markers than normal scores.
_CLIPPED_SHARE = 0.01
# Just enough to keep clipped values in their order.
_WEIGHT_OF_RANKS = 1e-3
# Sums that agree to these digits are a tie.
_DIGITS = 9


def marker_scores(values: FloatArray) -> FloatArray:
    """Zeros and ones stay. Levels are clipped, so that a wild one is only the last in order."""
    known = np.sort(values[~np.isnan(values)])
    if is_binary(known):
        return values
    outermost = min(math.ceil(_CLIPPED_SHARE * known.size), (known.size - 1) // 2)
    clipped = values.clip(known[outermost], known[-1 - outermost])
    ranks = np.asarray(pd.Series(values).rank(), np.float64)
    return _standardised(_standardised(clipped) + _WEIGHT_OF_RANKS * _standardised(ranks))


def _standardised(values: FloatArray) -> FloatArray:
    shifted = values - np.nanmin(values)
    return np.asarray((shifted - np.nanmean(shifted)) / (np.nanstd(shifted) or 1))


def is_binary(values: FloatArray) -> bool:
    return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())


def within_tissues(scores: FloatArray, tissues: IntArray) -> FloatArray:
    """Less the mean of each line's tissue."""
    return np.asarray(scores - pd.Series(scores).groupby(tissues).transform("mean").to_numpy())


def detectable_slope(squares: FloatArray, degrees: IntArray) -> FloatArray:
    """What a t-test finds with `WANTED_POWER`, from the marker's sum of squares within tissues."""
    some = np.maximum(degrees, 1)
    reach = special.stdtrit(some, 1 - FALSE_DISCOVERY_RATE / 2) + special.stdtrit(
        some, WANTED_POWER
    )
    testable = (squares > 0) & (degrees >= 1)
    return np.where(testable, reach / np.sqrt(np.where(testable, squares, 1)), np.inf)


@dataclass(frozen=True)
class _Tissue:
    """`free` runs from low to high. With k of them, `lows[k]` are best taken from the low end."""

    free: IntArray
    lows: IntArray
    squares: FloatArray
    is_included: bool

    @classmethod
    def of(cls, scores: FloatArray, free: IntArray, included: IntArray, most: int) -> "_Tissue":
        powers = scores[:, None] ** np.arange(3)
        start = np.zeros((1, 3))
        from_low, from_high = (
            np.vstack([start, powers[end].cumsum(axis=0)]) for end in (free, free[::-1])
        )
        lows, squares = [], []
        for size in range(min(free.size, most) + 1):
            count, total, square = (
                powers[included].sum(axis=0) + from_low[: size + 1] + from_high[size::-1]
            ).T
            spread = (square - total**2 / np.maximum(count, 1)).round(_DIGITS)
            lows.append(spread.argmax())
            squares.append(spread.max())
        return cls(free, np.array(lows), np.array(squares), included.size > 0)

    def lines(self, size: int) -> list[int]:
        lows = self.lows[size]
        return [*self.free[:lows].tolist(), *self.free[self.free.size - size + lows :].tolist()]


def contrasting_lines(
    scores: FloatArray,
    tissues: IntArray,
    counts: Sequence[int],
    candidates: BoolArray,
    included: BoolArray,
    oddness: FloatArray,
) -> list[list[int]]:
    """For each count, the `included` lines and the candidates that make the test most sensitive.

    All are of different patients, and no count is out of their range. Of lines with one score,
    those of least `oddness` are taken.
    """
    given = np.flatnonzero(included).tolist()
    most, parts = max(counts) - len(given), []
    for tissue in np.unique(tissues[candidates | included]):
        free = np.flatnonzero(candidates & ~included & (tissues == tissue))
        own = np.flatnonzero(included & (tissues == tissue))
        members = scores[np.append(free, own)]
        is_high = scores[free] > (members.min() + members.max()) / 2
        free = free[np.lexsort((np.where(is_high, -1, 1) * oddness[free], scores[free]))]
        parts.append(_Tissue.of(scores, free, own, most))
    squares, sizes = _share_out(parts, most)
    designs = []
    for count in counts:
        left, lines = count - len(given), list(given)
        slopes = detectable_slope(squares[:, left], count - 1 - np.arange(len(squares)))
        used = int(np.lexsort((-squares[:, left], slopes))[0])
        for part, best in zip(parts[::-1], sizes[::-1], strict=True):
            size = int(best[used, left])
            lines += part.lines(size)
            used, left = used - (size > 0 or part.is_included), left - size
        designs.append(lines)
    return designs


def _share_out(parts: Sequence[_Tissue], most: int) -> tuple[FloatArray, list[IntArray]]:
    """The largest sum of squares, by tissues used and lines added, and each tissue's part in it."""
    squares = np.full(
        (min(len(parts), most + sum(p.is_included for p in parts)) + 1, most + 1), -np.inf
    )
    squares[0, 0], sizes = 0, []
    for part in parts:
        after, best = np.full(squares.shape, -np.inf), np.zeros(squares.shape, np.int64)
        for size, gain in enumerate(part.squares):
            used = int(size > 0 or part.is_included)
            reached = squares[: len(squares) - used, : most + 1 - size] + gain
            better = reached > after[used:, size:] + 10.0**-_DIGITS
            after[used:, size:][better], best[used:, size:][better] = reached[better], size
        squares = after
        sizes.append(best)
    return squares, sizes
