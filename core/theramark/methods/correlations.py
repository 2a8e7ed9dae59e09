"""Pearson correlations of rows with gaps."""

import numpy as np

from theramark.arrays import FloatArray


def correlations_with_gaps(ours: FloatArray, theirs: FloatArray, fewest: int = 2) -> FloatArray:
    """Our rows by theirs, each pair on the lines that both have.

    It is NaN where those are under `fewest`, or where either row does not vary on them.
    """
    (x, has), (y, others_have) = _centred(ours), _centred(theirs)
    n = has @ others_have.T
    sum_x, squares_x = x @ others_have.T, x**2 @ others_have.T
    sum_y, squares_y = has @ y.T, has @ (y**2).T
    spread_x, spread_y = n * squares_x - sum_x**2, n * squares_y - sum_y**2
    is_known = (n >= fewest) & (spread_x > 1e-9 * squares_x) & (spread_y > 1e-9 * squares_y)
    products = n * (x @ y.T) - sum_x * sum_y
    return np.asarray(products / np.sqrt(np.where(is_known, spread_x * spread_y, np.nan)))


def _centred(rows: FloatArray) -> tuple[FloatArray, FloatArray]:
    """With 0 for gaps, and 1 or 0 for whether each value is there."""
    has = np.isfinite(rows)
    means = rows.sum(axis=1, where=has) / has.sum(axis=1).clip(1)
    return np.where(has, rows - means[:, None], 0), has.astype(np.float64)
