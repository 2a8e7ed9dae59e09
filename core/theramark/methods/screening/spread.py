"""How the values of each feature or drug spread, by measures that no single value can move."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray

_VALUES_AT_ONCE = 250_000
_QUARTILE_RANGE_IN_SDS = 1.349


@dataclass(frozen=True, eq=False)
class Spread:
    """For each row. Its core is all values but the `outermost` at each end.

    `reach` is how far its farthest value lies from the core. A row without values has NaN.
    """

    measured: IntArray
    core_range: FloatArray
    reach: FloatArray
    quartile_range: FloatArray

    @classmethod
    def of(cls, matrix: FloatArray) -> "Spread":
        step = 1 + _VALUES_AT_ONCE // matrix.shape[1]
        blocks = [_measures(matrix[start : start + step]) for start in range(0, len(matrix), step)]
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    @property
    def typical_range(self) -> float:
        return _typical(self.core_range[self.quartile_range > 0])

    @property
    def typical_sd(self) -> float:
        return _typical(self.quartile_range[self.quartile_range > 0]) / _QUARTILE_RANGE_IN_SDS


def outermost(measured: IntArray) -> IntArray:
    """How many values at one end may be wild together. More that agree are a finding."""
    return np.minimum(measured // 5, np.maximum(3, measured // 50))


def _measures(block: FloatArray) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
    ordered = np.where(np.isfinite(block), block, np.nan)
    ordered.sort(axis=1)
    measured = ordered.shape[1] - np.isnan(ordered).sum(axis=1)
    rows = np.arange(len(block))

    def ends(trimmed: IntArray | int) -> tuple[FloatArray, FloatArray]:
        return ordered[rows, trimmed], ordered[rows, measured - 1 - trimmed]

    (lowest, highest), (low, high) = ends(0), ends(outermost(measured))
    lower_quartile, upper_quartile = ends(measured // 4)
    reach = np.maximum(highest - high, low - lowest)
    return measured, high - low, reach, upper_quartile - lower_quartile


def _typical(values: FloatArray) -> float:
    return float(np.median(values)) if values.size else 0.0
