"""Two-sided tail probabilities: Student's t, and the distribution of r under shuffling."""

import numpy as np
from scipy import special

from theramark.arrays import FloatArray

# Where Hill's expansion agrees with the exact tail to nine digits.
_MANY_DEGREES, _MODERATE = 100, 0.1
# About how far the kurtosis of r falls below a normal's with 30 lines.
_LIGHTEST = 0.2


def t_tail(t_squared: FloatArray, degrees: FloatArray) -> FloatArray:
    """P(|T| > t). Most pairs take Hill's expansion (1970, algorithm 395), which is much quicker."""
    half = degrees - 0.5
    b = 48 * half * half
    ratio = np.log1p(t_squared / degrees)
    y = half * ratio
    series = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b)
    p: FloatArray = special.erfc(((series + y + 3) / b + 1) * np.sqrt(0.5 * y))
    degrees = np.broadcast_to(degrees, p.shape)
    exact = (degrees < _MANY_DEGREES) | (ratio > _MODERATE)
    p[exact] = 2 * special.stdtr(degrees[exact], -np.sqrt(t_squared[exact]))
    return p


def shuffle_tail(
    z: FloatArray, skewness: FloatArray, kurtosis: FloatArray, degrees: FloatArray
) -> FloatArray:
    """Twice the tail beyond `z` of a standardised distribution of this shape.

    It is the beta distribution with these moments (Zhou and Wright 2015). Where the tails are too
    heavy for any beta, it is the heavier of a gamma of this skewness and a t of this kurtosis.
    """
    skewness, z = skewness * np.sign(z), np.abs(z)
    # A few lines that outweigh the rest give light tails, but a beta that light ends too soon.
    # So it may be lighter than `_LIGHTEST` only as far as normal values with these degrees are.
    room = np.minimum(1.5 * skewness**2 - kurtosis, np.maximum(_LIGHTEST, 6 / (degrees + 2)))
    kurtosis = 1.5 * skewness**2 - room
    light = room > 1e-9
    tail = np.empty(z.size)
    tail[light] = _beta_tail(z[light], skewness[light], kurtosis[light], room[light])
    tail[~light] = _heavy_tail(z[~light], skewness[~light], kurtosis[~light])
    return np.minimum(2 * tail, 1)


def _beta_tail(
    z: FloatArray, skewness: FloatArray, kurtosis: FloatArray, room: FloatArray
) -> FloatArray:
    total = np.maximum(3 * (kurtosis - skewness**2 + 2) / room, 1e-9)
    width = np.sqrt(((total + 2) * skewness) ** 2 + 16 * (total + 1))
    mean = 0.5 * (1 - (total + 2) * skewness / width)
    above = np.clip(1 - mean - 2 * z / width, 0, 1)
    tail: FloatArray = special.betainc(total * (1 - mean), total * mean, above)
    return tail


def _heavy_tail(z: FloatArray, skewness: FloatArray, kurtosis: FloatArray) -> FloatArray:
    shape = 4 / np.maximum(skewness, 1e-3) ** 2
    degrees = 4 + 6 / np.maximum(kurtosis, 1e-9)
    gamma = special.gammaincc(shape, shape + z * np.sqrt(shape))
    student = special.stdtr(degrees, -z * np.sqrt(degrees / (degrees - 2)))
    tail: FloatArray = np.maximum(gamma, student)
    return tail
