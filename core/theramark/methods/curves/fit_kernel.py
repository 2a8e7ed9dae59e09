"""The log-logistic fit of one curve after another: a grid of starts, then Levenberg-Marquardt.

Parameters are in the order top, bottom, midpoint, slope. Loops stand in for NumPy's functions,
each of which would add to the time of compiling.
"""

import math
from typing import Any

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.compiling import fast_helper, fast_kernel

_LN10 = math.log(10)
# The error surface has several basins, mostly told apart by steepness: each gets a start.
_START_SLOPES = (0.7, 2.0, 6.0)
_START_MIDPOINTS = 25
# The grid of midpoints passes the doses by this share of their range.
_GRID_MARGIN = 0.1
_MAX_STEPS = 200
_TOLERANCE = 1e-9
# Errors this close are a tie, as on a flat curve, which goes to the gentlest slope.
_TIE = 1e-12
# A descent that comes this near to the best fit so far would only end there again.
_SAME_FIT = 0.01
# Two such exponentials can be multiplied without overflow.
_MOST_EXPONENT = 300.0


@fast_kernel()
def fit_curves(
    log_dose: FloatArray,
    values: FloatArray,
    wells: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    fits: FloatArray,
) -> None:
    """Fills `fits`, but for the curves that have no point or no bounds."""
    scratch, small = np.empty((4, values.shape[1])), np.empty((7, 4))
    x, y, w, shares = scratch[0], scratch[1], scratch[2], scratch[3]
    fit, trial, downhill, curvature = small[0], small[1], small[2], small[3:]
    for curve in range(len(values)):
        low, high, best = lower[curve], upper[curve], fits[curve]
        # A plain 0 has a type of its own, for which the helpers would be compiled as well.
        n: Any = np.int64(0)
        for dose in range(values.shape[1]):
            x[n], y[n], w[n] = log_dose[curve, dose], values[curve, dose], wells[curve, dose]
            n += w[n] > 0 and math.isfinite(x[n] + y[n])
        for p in range(4):
            if not low[p] <= high[p]:
                n = np.int64(0)
        least, last_slope = math.inf, math.nan
        for start in _START_SLOPES:
            fit[3] = _clip(start, low[3], high[3])
            if n == 0 or fit[3] == last_slope:
                continue
            last_slope = fit[3]
            _grid_start(n, x, y, w, low, high, fit, shares)
            error = _descend(n, x, y, w, low, high, best, fit, trial, downhill, curvature, shares)
            if error < least - _TIE:
                least = error
                for p in range(4):
                    best[p] = fit[p]


@fast_helper()
def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@fast_helper()
def _power_of_ten(exponent: float) -> float:
    return math.exp(_clip(_LN10 * exponent, -_MOST_EXPONENT, _MOST_EXPONENT))


@fast_helper()
def _grid_start(
    n: int,
    x: FloatArray,
    y: FloatArray,
    w: FloatArray,
    low: FloatArray,
    high: FloatArray,
    fit: FloatArray,
    powers: FloatArray,
) -> None:
    """The best midpoint for `fit`'s slope; at each, the top and bottom are a linear regression."""
    first, last, total, total_y = x[0], x[0], 0.0, 0.0
    for d in range(n):
        first, last = _clip(x[d], -math.inf, first), _clip(x[d], last, math.inf)
        total, total_y = total + w[d], total_y + w[d] * y[d]
    margin = _GRID_MARGIN * (last - first)
    first, last = _clip(first - margin, low[2], high[2]), _clip(last + margin, low[2], high[2])
    spacing = (last - first) / (_START_MIDPOINTS - 1)
    for d in range(n):
        powers[d] = _power_of_ten(fit[3] * (x[d] - first))
    # Moving the midpoint scales every power alike, so the grid needs no further exponential.
    shift, scale, least = _power_of_ten(-fit[3] * spacing), 1.0, math.inf
    for place in range(_START_MIDPOINTS):
        # Sums of products of h, the share of the top; l = 1 - h, that of the bottom; and y.
        h, hh, hy = 0.0, 0.0, 0.0
        for d in range(n):
            share = 1 / (1 + powers[d] * scale)
            h, hh, hy = h + w[d] * share, hh + w[d] * share * share, hy + w[d] * share * y[d]
        hl, ll, ly = h - hh, total - 2 * h + hh + 1e-9, total_y - hy
        hh += 1e-9
        top = _clip((hy * ll - ly * hl) / (hh * ll - hl * hl), low[0], high[0])
        bottom = _clip((ly - top * hl) / ll, low[1], high[1])
        top = _clip((hy - bottom * hl) / hh, low[0], high[0])
        error = top * (top * hh + 2 * bottom * hl - 2 * hy) + bottom * (bottom * ll - 2 * ly)
        if place == 0 or error < least:
            least, fit[0], fit[1] = error, top, bottom
            fit[2] = _clip(first + place * spacing, low[2], high[2])
        scale *= shift


@fast_helper()
def _error(
    n: int, x: FloatArray, y: FloatArray, w: FloatArray, fit: FloatArray, shares: FloatArray
) -> float:
    """Also leaves in `shares` how far each dose is along the way from bottom to top."""
    error = 0.0
    for d in range(n):
        shares[d] = 1 / (1 + _power_of_ten(fit[3] * (x[d] - fit[2])))
        residual = y[d] - fit[1] - (fit[0] - fit[1]) * shares[d]
        error += w[d] * residual * residual
    return error


@fast_helper()
def _descend(
    n: int,
    x: FloatArray,
    y: FloatArray,
    w: FloatArray,
    low: FloatArray,
    high: FloatArray,
    best: FloatArray,
    fit: FloatArray,
    trial: FloatArray,
    downhill: FloatArray,
    curvature: FloatArray,
    shares: FloatArray,
) -> float:
    """Moves `fit` downhill within its bounds, and gives its error: infinite if it meets `best`."""
    error: float = _error(n, x, y, w, fit, shares)
    damping, moved = 1e-2, True
    for _ in range(_MAX_STEPS):
        if moved:
            distance = 0.0
            for p in range(4):
                distance += abs(fit[p] - best[p])
            if distance < _SAME_FIT:
                return math.inf
            _linearise(n, x, y, w, fit, shares, downhill, curvature)
        _damped_step(low, high, fit, downhill, curvature, damping, trial)
        trial_error = _error(n, x, y, w, trial, shares)
        gain = error - trial_error
        moved = gain > 0
        if moved:
            error, damping = trial_error, _clip(0.3 * damping, 1e-9, math.inf)
            for p in range(4):
                fit[p] = trial[p]
        else:
            damping *= 5
        if abs(gain) <= _TOLERANCE * error + 1e-18 or damping >= 1e8:
            break
    return error


@fast_helper()
def _linearise(
    n: int,
    x: FloatArray,
    y: FloatArray,
    w: FloatArray,
    fit: FloatArray,
    shares: FloatArray,
    downhill: FloatArray,
    curvature: FloatArray,
) -> None:
    """The normal equations at `fit`, of whose matrix only the lower triangle is filled."""
    for p in range(4):
        downhill[p] = 0.0
        for q in range(p + 1):
            curvature[p, q] = 0.0
    for d in range(n):
        share, span = shares[d], fit[0] - fit[1]
        bend = _LN10 * span * share * (1 - share)
        derivatives = (share, 1 - share, bend * fit[3], bend * (fit[2] - x[d]))
        residual = y[d] - fit[1] - span * share
        for p in range(4):
            downhill[p] += w[d] * derivatives[p] * residual
            for q in range(p + 1):
                curvature[p, q] += w[d] * derivatives[p] * derivatives[q]


@fast_helper()
def _damped_step(
    low: FloatArray,
    high: FloatArray,
    fit: FloatArray,
    downhill: FloatArray,
    curvature: FloatArray,
    damping: float,
    trial: FloatArray,
) -> None:
    """Solves the damped equations by elimination, and puts the end of that step in `trial`."""
    # First `trial` holds the damped diagonal. A parameter that presses against its bound gets an
    # infinite one, and so sits this step out.
    for p in range(4):
        held = (fit[p] <= low[p] and downhill[p] <= 0) or (fit[p] >= high[p] and downhill[p] >= 0)
        trial[p] = math.inf if held else curvature[p, p] + damping * (curvature[p, p] + 1e-6)
    a10, a20, a30 = curvature[1, 0], curvature[2, 0], curvature[3, 0]
    i0 = 1 / trial[0]
    i1 = 1 / (trial[1] - a10 * a10 * i0)
    a21, a31 = curvature[2, 1] - a20 * a10 * i0, curvature[3, 1] - a30 * a10 * i0
    i2 = 1 / (trial[2] - a20 * a20 * i0 - a21 * a21 * i1)
    a32 = curvature[3, 2] - a30 * a20 * i0 - a31 * a21 * i1
    i3 = 1 / (trial[3] - a30 * a30 * i0 - a31 * a31 * i1 - a32 * a32 * i2)
    b0 = downhill[0]
    b1 = downhill[1] - a10 * i0 * b0
    b2 = downhill[2] - a20 * i0 * b0 - a21 * i1 * b1
    s3 = i3 * (downhill[3] - a30 * i0 * b0 - a31 * i1 * b1 - a32 * i2 * b2)
    s2 = i2 * (b2 - a32 * s3)
    s1 = i1 * (b1 - a21 * s2 - a31 * s3)
    s0 = i0 * (b0 - a10 * s1 - a20 * s2 - a30 * s3)
    step = (s0, s1, s2, s3)
    for p in range(4):
        trial[p] = _clip(fit[p] + step[p], low[p], high[p])
