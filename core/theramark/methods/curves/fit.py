"""Bounded least-squares fits of the four-parameter log-logistic curve, many curves at once."""

import numpy as np

from theramark.arrays import FloatArray

PARAMETERS = ("top", "bottom", "midpoint", "slope")
MIN_DOSES = len(PARAMETERS)
# The lower and the upper bounds of `PARAMETERS`: each has 4 values, or is curves by 4.
Bounds = tuple[FloatArray, FloatArray]

_LN10 = float(np.log(10))


def log_logistic(log_dose: FloatArray, parameters: FloatArray) -> FloatArray:
    """The values at log10 doses (curves by doses), given `PARAMETERS` (curves by 4).

    A curve starts at `top` and ends at `bottom`, which is the higher of the two if it rises.
    """
    top, bottom, midpoint, slope = parameters.T[:, :, None]
    # tanh cannot overflow, as a power would.
    remaining = 0.5 - 0.5 * np.tanh(0.5 * _LN10 * slope * (log_dose - midpoint))
    values: FloatArray = bottom + (top - bottom) * remaining
    return values


def log_dose_at(level: FloatArray | float, parameters: FloatArray) -> FloatArray:
    """The log10 dose at which each curve equals `level`; not finite for one that never does."""
    top, bottom, midpoint, slope = parameters.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(midpoint + np.log10(np.divide(top - level, level - bottom)) / slope)


def parameter_bounds(
    log_dose: FloatArray,
    *,
    top: tuple[float, float] = (0.8, 2.0),
    bottom: tuple[float, float] = (0.0, 2.0),
    slope: tuple[float, float] = (0.2, 8.0),
    beyond: float = 2.0,
) -> Bounds:
    """Bounds, curves by 4, with the midpoint at most `beyond` outside a curve's log10 doses.

    The defaults are for viability: untreated cells are at 1, so the top cannot be low.
    """
    ends = np.array([top, bottom, (-beyond, beyond), slope], dtype=float).T
    lower, upper = (np.tile(end, (len(log_dose), 1)) for end in ends)
    lower[:, 2] += np.fmin.reduce(log_dose, axis=1)
    upper[:, 2] += np.fmax.reduce(log_dose, axis=1)
    return lower, upper


def fit_log_logistic(
    log_dose: FloatArray, values: FloatArray, wells: FloatArray, bounds: Bounds | None = None
) -> FloatArray:
    """`PARAMETERS` for each curve. The arguments are curves by doses, in any order of dose.

    Each value is the mean of `wells` wells, so the fit is that of the single wells. A dose with 0
    wells is absent, whatever stands in its place, and a curve with no dose gets NaN. Equal bounds
    fix a parameter. Without `bounds`, they are those of viability.
    """
    from theramark.methods.curves.fit_kernel import fit_curves  # Pages must not load numba.

    if bounds is None:
        bounds = parameter_bounds(np.where(wells > 0, log_dose, np.nan))
    # One type and layout of array, so that the kernel is compiled once.
    points = (np.broadcast_to(each, values.shape) for each in (log_dose, values, wells))
    limits = (np.broadcast_to(each, (len(values), len(PARAMETERS))) for each in bounds)
    fits = np.full((len(values), len(PARAMETERS)), np.nan)
    fit_curves(*(np.array(each, dtype=float, order="C") for each in (*points, *limits)), fits)
    return fits


def warm_up() -> None:
    """Compiles the kernel, or loads it."""
    fit_log_logistic(np.zeros((1, 1)), np.ones((1, 1)), np.ones((1, 1)))
