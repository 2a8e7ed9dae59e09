"""Drug sensitivity scores (Yadav et al., 2014), scaled as Breeze scales them."""

import numpy as np

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.curves.batch import Batch, Columns
from theramark.methods.curves.fit import log_dose_at, parameter_bounds
from theramark.methods.curves.ranges import covers_range

# Less inhibition than this counts as none.
THRESHOLD = 0.1
_LEAST_RISE = 0.2


def measured_rise(batch: Batch) -> BoolArray:
    """Whether the two highest doses leave clearly more cells than the two lowest."""
    return np.asarray(batch.y[:, -2:].mean(axis=1) - batch.y[:, :2].mean(axis=1) >= _LEAST_RISE)


def fitted_dss(batch: Batch) -> Columns:
    """From a fit that starts at no inhibition.

    Such a fit cannot rise, and would credit a rising curve with inhibition that it loses again.
    So it may go no deeper than that curve's two highest doses.
    """
    lower, upper = parameter_bounds(batch.x, top=(1, 1), bottom=(0, 1))
    lower[:, 1] = np.where(measured_rise(batch), batch.y[:, -2:].mean(axis=1).clip(0, 1), 0)
    fits = batch.fit((lower, upper))
    known = covers_range(batch.x, batch.y, batch.ranges) & ~np.isnan(fits[:, 0])
    scores = dss(fits, batch.ranges, top_dose=np.minimum(batch.x[:, -1], batch.ranges[:, 1]))
    return {name: np.where(known, values, np.nan) for name, values in scores.items()}


def dss(fits: FloatArray, ranges: FloatArray, top_dose: FloatArray) -> Columns:
    """dss1, dss (DSS2) and dss3 of fits of viability that start at 1. Doses are log10."""
    most, midpoint, slope = 1 - fits[:, 1], fits[:, 2], fits[:, 3]
    low, high = ranges.T
    steepness = np.log(10) * slope
    with np.errstate(divide="ignore", invalid="ignore"):
        start = np.clip(log_dose_at(1 - THRESHOLD, fits), low, high)
        # The integral of a logistic function is log(1 + exp(x)).
        at_start, at_end = (np.logaddexp(0, steepness * (x - midpoint)) for x in (start, high))
        area = most * (at_end - at_start) / steepness - THRESHOLD * (high - start)
        first = 100 * area.clip(min=0) / ((1 - THRESHOLD) * (high - low))
        second = first / np.log10(100 * most)
        third = 2 * second * (high - start) / (high - low)
    is_active = (most > THRESHOLD) & (midpoint < top_dose)
    scores = {"dss": second, "dss1": first, "dss3": third}
    return {name: np.where(is_active, values, 0) for name, values in scores.items()}
