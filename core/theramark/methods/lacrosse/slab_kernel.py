"""Two loadings together, each of which is zero or normal: summed out, or drawn."""

import math

import numpy as np

from theramark.methods.lacrosse.markers_kernel import helper

Two = tuple[float, float]
# A log likelihood b·g − g'Ag/2, as A's first, shared and second entries, and then b.
Quadratic = tuple[float, float, float, float, float]


@helper
def height(fit: Quadratic, first: float, second: float) -> float:
    a, shared, b, linear, other = fit
    curved = a * first * first + 2 * shared * first * second + b * second * second
    return linear * first + other * second - curved / 2


@helper
def _patterns(
    fit: Quadratic, precision: Two, odds: Two
) -> tuple[float, float, float, float, float]:
    """The weights of neither, the first, the second and both, and the log of their unit."""
    a, b, shared, linear, other = (
        fit[0] + precision[0],
        fit[2] + precision[1],
        fit[1],
        fit[3],
        fit[4],
    )
    determinant = a * b - shared * shared
    top = (b * linear * linear - 2 * shared * linear * other + a * other * other) / (
        2 * determinant
    )
    return (
        math.exp(-top),
        odds[0] * math.sqrt(precision[0] / a) * math.exp(linear * linear / (2 * a) - top),
        odds[1] * math.sqrt(precision[1] / b) * math.exp(other * other / (2 * b) - top),
        odds[0] * odds[1] * math.sqrt(precision[0] * precision[1] / determinant),
        top,
    )


@helper
def log_evidence(fit: Quadratic, precision: Two, odds: Two) -> float:
    neither, first, second, both, unit = _patterns(fit, precision, odds)
    return float(unit + math.log(neither + first + second + both))


@helper
def draw_two(rng: np.random.Generator, fit: Quadratic, precision: Two, odds: Two) -> Two:
    neither, only_first, only_second, both, _ = _patterns(fit, precision, odds)
    point = rng.random() * (neither + only_first + only_second + both) - neither
    if point < 0:
        return 0.0, 0.0
    a, b, first = fit[0] + precision[0], fit[2] + precision[1], 0.0
    if point < only_first:
        return _normal(rng, fit[3], a), 0.0
    if point >= only_first + only_second:
        first = _normal(rng, fit[3] - fit[1] * fit[4] / b, a - fit[1] * fit[1] / b)
    return first, _normal(rng, fit[4] - fit[1] * first, b)


@helper
def _normal(rng: np.random.Generator, linear: float, precision: float) -> float:
    return linear / precision + rng.standard_normal() / math.sqrt(precision)
