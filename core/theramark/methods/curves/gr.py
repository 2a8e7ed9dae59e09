"""The summaries of curves of GR values (Hafner et al., 2016)."""

import numpy as np
from scipy.special import fdtrc

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.curves.batch import Batch, Columns
from theramark.methods.curves.fit import log_logistic, parameter_bounds
from theramark.methods.curves.ranges import at_top_of_range, covers_range, mean_in_range

# GR spans twice the range of viability, and so does this limit.
POOR_GR_FIT = 0.3
_FLAT_ABOVE_P = 0.05


def gr_areas(batch: Batch) -> Columns:
    """GRmax is the lower of the two highest doses' values, as in the authors' calculator."""
    x, gr, ranges = batch.x, batch.y, batch.ranges
    # From 0 to 1 as a viability is, so that a curve that stops short is judged by the same rules.
    alive = (gr + 1) / 2
    below_top = (x < np.minimum(ranges[:, 1:], x[:, -1:])).sum(axis=1) - 1
    at_top = 2 * at_top_of_range(x, alive, ranges) - 1
    before = np.where(below_top < 0, at_top, gr[np.arange(len(x)), below_top])
    return {
        "gr_aoc": np.where(
            covers_range(x, alive, ranges), mean_in_range(x, 1 - gr, ranges), np.nan
        ),
        "gr_max": np.minimum(at_top, before),
    }


def gr_fits(batch: Batch) -> Columns:
    """A curve that fits no better than a level line is that line: `gr_inf`, with no midpoint."""
    fits = batch.fit(parameter_bounds(batch.x, top=(1, 1), bottom=(-1, 1), slope=(0.1, 5)))
    fitted = log_logistic(batch.x, fits)
    level = np.average(batch.y, weights=batch.wells, axis=1, keepdims=True)
    if not batch.has_too_few_doses:
        flat = _is_flat(batch, fitted, level)
        fitted[flat], fits[flat, 1], fits[flat, 2:] = level[flat], level[flat, 0], np.nan
    return {
        **batch.half_dose("gr50", fits, fitted),
        "gr_inf": fits[:, 1],
        "gr_midpoint": fits[:, 2],
        "gr_slope": fits[:, 3],
        "poor GR fit": batch.rmse(fitted) > POOR_GR_FIT,
    }


def _is_flat(batch: Batch, fitted: FloatArray, level: FloatArray) -> BoolArray:
    """An F test on the single wells, with the degrees of freedom of the authors' calculator."""
    error = batch.squared_error(fitted)
    gain, left = batch.squared_error(level) - error, batch.wells.sum(axis=1) - 2
    with np.errstate(divide="ignore", invalid="ignore"):
        f = gain / 2 / ((error + batch.scatter.sum(axis=1)) / left)
    return np.asarray(~(fdtrc(2, left, f.clip(min=0)) <= _FLAT_ABOVE_P))
