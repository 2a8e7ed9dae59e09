"""One estimate from several screens, whose errors are correlated and whose true effects differ.

The model is that of a random-effects meta-analysis. A few screens cannot tell how much the true
effects differ, and an interval that takes one estimate of it as known is too narrow. So it is
averaged over, with a half-normal prior (Friede et al. 2017).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from theramark.arrays import FloatArray

# The scale of the prior on the SD between screens, in Fisher's z.
USUAL_SPREAD = 0.1
# The middles of equal steps, up to where no data outweigh the prior.
_SPREADS = (np.arange(60) + 0.5) * USUAL_SPREAD / 6


class Pooled(NamedTuple):
    """The mean of the screens' true effects, with its 95% interval."""

    effect: float
    low: float
    high: float


class AtSpread(NamedTuple):
    """The mean if the SD between screens were known, and the restricted likelihood of that SD."""

    effect: float
    error: float
    log_likelihood: float


def pooled(effects: FloatArray, covariance: FloatArray) -> Pooled:
    """`covariance` is that of the `effects`' errors. One screen alone keeps its own interval."""
    from scipy.optimize import brentq  # Slow to load.

    spreads = _SPREADS if len(effects) > 1 else np.zeros(1)
    means, errors, logs = np.array([at_spread(effects, covariance, sd) for sd in spreads]).T
    chances = special.softmax(logs - 0.5 * (spreads / USUAL_SPREAD) ** 2)
    ends = (means - 3 * errors).min(), (means + 3 * errors).max()

    def quantile(share: float) -> float:
        return float(brentq(lambda x: chances @ special.ndtr((x - means) / errors) - share, *ends))

    return Pooled(*map(quantile, (0.5, 0.025, 0.975)))


def at_spread(effects: FloatArray, covariance: FloatArray, spread: float) -> AtSpread:
    from scipy.optimize import nnls

    root = np.linalg.cholesky(covariance + spread**2 * np.eye(len(effects)))
    sides = np.column_stack([np.ones(len(effects)), effects])
    ones, whitened = linalg.solve_triangular(root, sides, lower=True, check_finite=False).T
    left = whitened - ones * (ones @ whitened) / (ones @ ones)
    log_likelihood = -np.log(root.diagonal()).sum() - 0.5 * (np.log(ones @ ones) + left @ left)
    # Least squares would give one of two close screens a negative weight, and so reach past both.
    weights = nnls(root.T, ones)[0]
    weights /= weights.sum()
    error = np.linalg.norm(root.T @ weights)
    return AtSpread(float(weights @ effects), float(error), log_likelihood)


def influence_on_correlation(x: FloatArray, y: FloatArray) -> FloatArray:
    """What each line adds to the error of the correlation of centred values, up to a factor."""
    x, y = x / np.linalg.norm(x), y / np.linalg.norm(y)
    return np.asarray(x * y - (x @ y) * (x * x + y * y) / 2)


def error_covariance(influences: FloatArray, errors: FloatArray) -> FloatArray:
    """`influences` is screens by lines, with 0 where a screen lacks the line.

    Screens with no line in common are then independent, and equal ones correlate fully.
    """
    lengths = np.linalg.norm(influences, axis=1, keepdims=True)
    units = influences / np.maximum(lengths, np.finfo(float).tiny)
    correlation = units @ units.T
    np.fill_diagonal(correlation, 1)
    return np.asarray(correlation * np.outer(errors, errors))
