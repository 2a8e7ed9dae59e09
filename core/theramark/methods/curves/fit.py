"""Bounded least-squares fits of the four-parameter log-logistic curve, many curves at once."""

import numpy as np

from theramark.arrays import FloatArray

PARAMETERS = ("top", "bottom", "midpoint", "slope")
MIN_DOSES = len(PARAMETERS)

_LN10 = float(np.log(10))
# The error surface has several basins, mostly told apart by steepness: each gets a start.
_START_SLOPES = (0.7, 2.0, 6.0)
_START_MIDPOINTS = np.linspace(-0.1, 1.1, 25)
_MAX_STEPS = 200
_TOLERANCE = 1e-9
_POINTS_AT_ONCE = 16_384


def log_logistic(log_dose: FloatArray, parameters: FloatArray) -> FloatArray:
    """Viability at log10 doses (curves by doses), given `PARAMETERS` (curves by 4)."""
    top, bottom, midpoint, slope = parameters.T[:, :, None]
    viability: FloatArray = bottom + (top - bottom) * _remaining(log_dose, midpoint, slope)
    return viability


def parameter_bounds(log_dose: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Lower and upper bounds, curves by 4. Untreated cells are at 1, so the top cannot be low."""
    lower = np.tile([0.8, 0.0, -2.0, 0.2], (len(log_dose), 1))
    upper = np.tile([2.0, 2.0, 2.0, 8.0], (len(log_dose), 1))
    lower[:, 2] += log_dose.min(axis=1)
    upper[:, 2] += log_dose.max(axis=1)
    return lower, upper


def fit_log_logistic(log_dose: FloatArray, viability: FloatArray, wells: FloatArray) -> FloatArray:
    """`PARAMETERS` for each curve. The arguments are curves by doses, with doses rising.

    `viability` is the mean of `wells` wells, so the fit is that of the single wells.
    """
    size = max(1, _POINTS_AT_ONCE // log_dose.shape[1])
    batches = [slice(start, start + size) for start in range(0, len(log_dose), size)]
    return np.concatenate([_fit_batch(log_dose[b], viability[b], wells[b]) for b in batches])


def _fit_batch(x: FloatArray, y: FloatArray, w: FloatArray) -> FloatArray:
    starts = np.concatenate([_grid_start(x, y, w, slope) for slope in _START_SLOPES])
    tiles = (len(_START_SLOPES), 1)
    fits, errors = _descend(np.tile(x, tiles), np.tile(y, tiles), np.tile(w, tiles), starts)
    # Rounding sends ties, as on a flat curve, to the gentlest slope.
    best = errors.reshape(-1, len(x)).round(12).argmin(axis=0)
    return np.asarray(fits.reshape(-1, len(x), 4)[best, np.arange(len(x))])


def _remaining(x: FloatArray, midpoint: FloatArray, slope: FloatArray | float) -> FloatArray:
    """The share of the way from bottom to top. tanh cannot overflow, as a power would."""
    return np.asarray(0.5 - 0.5 * np.tanh(0.5 * _LN10 * slope * (x - midpoint)))


def _grid_start(x: FloatArray, y: FloatArray, w: FloatArray, slope: float) -> FloatArray:
    """The best of a grid of midpoints; at each, the top and bottom are a linear regression."""
    lower, upper = (bound[:, :, None] for bound in parameter_bounds(x))
    midpoints = x[:, :1] + _START_MIDPOINTS * (x[:, -1:] - x[:, :1])
    high = _remaining(x[:, None], midpoints[:, :, None], slope)
    low = 1 - high

    def dot(a: FloatArray, b: FloatArray) -> FloatArray:
        product: FloatArray = np.einsum("cgd,cgd,cd->cg", a, np.broadcast_to(b, a.shape), w)
        return product

    hh, hl, ll = dot(high, high) + 1e-9, dot(high, low), dot(low, low) + 1e-9
    hy, ly = dot(high, y[:, None]), dot(low, y[:, None])
    top = np.clip((hy * ll - ly * hl) / (hh * ll - hl**2), lower[:, 0], upper[:, 0])
    bottom = np.clip((ly - top * hl) / ll, lower[:, 1], upper[:, 1])
    top = np.clip((hy - bottom * hl) / hh, lower[:, 0], upper[:, 0])
    error = top * (top * hh + 2 * bottom * hl - 2 * hy) + bottom * (bottom * ll - 2 * ly)
    best = np.arange(len(x)), error.argmin(axis=1)
    return np.column_stack([top[best], bottom[best], midpoints[best], np.full(len(x), slope)])


def _descend(
    x: FloatArray, y: FloatArray, w: FloatArray, start: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Projected Levenberg-Marquardt. A curve leaves the batch once it stops improving."""
    lower, upper = parameter_bounds(x)
    fits = start.copy()
    errors = (w * (log_logistic(x, fits) - y) ** 2).sum(axis=1)
    damping = np.full(len(x), 1e-2)
    live = np.arange(len(x))
    for _ in range(_MAX_STEPS):
        xs, ys, ws, low, high = x[live], y[live], w[live], lower[live], upper[live]
        step = _damped_step(xs, ys, ws, fits[live], low, high, damping[live])
        trial = np.clip(fits[live] + step, low, high)
        trial_errors = (ws * (log_logistic(xs, trial) - ys) ** 2).sum(axis=1)
        gain = errors[live] - trial_errors
        better = gain > 0
        fits[live[better]], errors[live[better]] = trial[better], trial_errors[better]
        damping[live] = np.maximum(damping[live] * np.where(better, 0.3, 5.0), 1e-9)
        live = live[(np.abs(gain) > _TOLERANCE * errors[live] + 1e-18) & (damping[live] < 1e8)]
        if not live.size:
            break
    return fits, errors


def _damped_step(
    x: FloatArray,
    y: FloatArray,
    w: FloatArray,
    fits: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    damping: FloatArray,
) -> FloatArray:
    top, bottom, midpoint, slope = fits.T[:, :, None]
    high = _remaining(x, midpoint, slope)
    bend = _LN10 * (top - bottom) * high * (1 - high)
    jacobian = np.stack([high, 1 - high, bend * slope, bend * (midpoint - x)], axis=1)
    downhill = np.einsum("cpd,cd->cp", jacobian, w * (y - bottom - (top - bottom) * high))
    # A parameter that presses against its bound sits this step out.
    free = ~(((fits <= lower) & (downhill < 0)) | ((fits >= upper) & (downhill > 0)))
    jacobian *= free[:, :, None]
    curvature = (jacobian * w[:, None]) @ jacobian.transpose(0, 2, 1)
    diagonal = np.arange(4)
    curvature[:, diagonal, diagonal] += damping[:, None] * (curvature[:, diagonal, diagonal] + 1e-6)
    step: FloatArray = np.linalg.solve(curvature, (downhill * free)[:, :, None])[:, :, 0]
    return step
