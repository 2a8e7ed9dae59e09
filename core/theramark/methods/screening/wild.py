"""Values so far from all others that they would decide a correlation or a model on their own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.screening.spread import Spread, outermost

FEWEST_VALUES = 10
# Gaps, in ranges of the other values. One value among few weighs more, so less is allowed it.
_LONE_GAP_BY_LINES = {30: 1.5, 100: 2.5}
_GROSS_GAP = 10.0
_SHARED_GAP = 20.0
_BEYOND_USUAL = 2.0
# Clipped values stay this share of the range apart, so that no rank changes.
_STEP = 0.001


class Wild(NamedTuple):
    """A value that `is_gross` is no measurement at all, so that even its rank means nothing."""

    row: int
    column: int
    clipped_to: float
    is_gross: bool


def wild_values(matrix: FloatArray, spread: Spread, *, one_unit: bool) -> Iterator[Wild]:
    """Each wild value of rows that are features or drugs.

    Where the rows have `one_unit`, none counts as narrower than the typical row: a gene that one
    line alone expresses is no mistake.
    """
    least_range = np.where(one_unit | (spread.core_range == 0), spread.typical_range, 0)
    core_range = np.maximum(spread.core_range, least_range)
    lone_gap = np.interp(spread.measured, [*_LONE_GAP_BY_LINES], [*_LONE_GAP_BY_LINES.values()])
    can_judge = (spread.measured >= FEWEST_VALUES) & (core_range > 0)
    least_gap = _usual_reach(spread.reach[can_judge] / core_range[can_judge]) * core_range
    is_suspect = spread.reach > np.maximum(lone_gap * core_range, least_gap)
    for row in np.flatnonzero(can_judge & is_suspect):
        columns = np.flatnonzero(np.isfinite(matrix[row]))
        columns = columns[np.argsort(matrix[row, columns])]
        values = matrix[row, columns]
        clipped = _clipped(values, core_range[row], lone_gap[row], least_gap[row])
        for at in np.flatnonzero(clipped != values):
            is_gross = abs(values[at] - clipped[at]) > _GROSS_GAP * core_range[row]
            yield Wild(int(row), int(columns[at]), float(clipped[at]), bool(is_gross))


def _usual_reach(reaches: FloatArray) -> float:
    """Where many rows have a long tail, one more is biology. The farthest few may be wild."""
    farthest_first = np.sort(reaches)[::-1]
    usual = farthest_first[max(3, reaches.size // 100) :].max(initial=0)
    return min(_BEYOND_USUAL * float(usual), _SHARED_GAP)


def _clipped(
    ordered: FloatArray, core_range: float, lone_gap: float, least_gap: float
) -> FloatArray:
    most = int(outermost(np.array(ordered.size)))
    wide = np.flatnonzero(np.diff(ordered) > _SHARED_GAP * core_range)
    first = 1 + wide[wide < most].max(initial=-1)
    last = wide[wide >= ordered.size - 1 - most].min(initial=ordered.size - 1)
    others_range = max(ordered[last - 1] - ordered[first + 1], core_range)
    allowed = max(lone_gap * others_range, least_gap)
    first += ordered[first + 1] - ordered[first] > allowed
    last -= ordered[last] - ordered[last - 1] > allowed
    ranks = np.unique(ordered, return_inverse=True)[1]
    places_beyond = ranks - ranks.clip(ranks[first], ranks[last])
    within = ordered.clip(ordered[first], ordered[last])
    return np.asarray(within + _STEP * core_range * places_beyond)
