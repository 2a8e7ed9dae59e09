"""How far a sum of products strays by chance, when each tissue has its own spread.

The textbook tests take one variance for all lines. A tissue that is wide in both the response and
the feature then gives large sums far more often than they expect.
"""

import numpy as np

from theramark.arrays import FloatArray

# Fewer lines cannot tell a wide tissue from one whose mean lies far out, so for the raw test their
# spread is taken about the mean of all lines.
OWN_MEAN_FROM = 10


@np.errstate(divide="ignore", invalid="ignore")
def raw_weights(
    sizes: FloatArray, within: FloatArray, whole: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The variance of the raw sum takes the first for each tissue's sum of a feature's squares
    about its own mean, and the second for the square of its total about the mean of all lines.

    Arguments are tissues by drugs: the lines, and the response's squares about those two means. A
    tissue of one line has no spread of its own, and takes that of all lines.
    """
    n, own = sizes.sum(axis=0), sizes >= OWN_MEAN_FROM
    scale = np.where(own, (n - 1) / (n * (sizes - 1)), 1 / sizes)
    variance = np.where(sizes > 1, np.where(own, within, whole) * scale, whole.sum(axis=0) / n)
    weight = np.where(sizes > 0, sizes * variance * scale * n / (n - 1), 0)
    return weight, np.where(own, 0, weight / np.maximum(sizes, 1))


@np.errstate(divide="ignore", invalid="ignore")
def widening(spread: FloatArray, xx: FloatArray, yy: FloatArray, degrees: FloatArray) -> FloatArray:
    """How many times the textbook's variance the `spread` is, and at least 1."""
    times: FloatArray = np.fmax(spread * (degrees + 1) / (xx * yy), 1)
    return times
