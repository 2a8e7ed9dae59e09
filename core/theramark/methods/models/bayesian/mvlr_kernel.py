"""The compiled update of MVLR's coefficients."""

import math

import numpy as np

from theramark.arrays import FloatArray, SingleArray
from theramark.methods.compiling import fast_kernel


@fast_kernel()
def update_coefficients(
    features: SingleArray,
    precision: SingleArray,
    left: SingleArray,
    view_scale: float,
    chances: FloatArray,
    variances: FloatArray,
    coefficients: FloatArray,
) -> None:
    """Each feature's prior variance, with its coefficient summed out, and then its coefficient.

    `left` is what the regression leaves of each line, and `precision` how well that is known.
    The columns of `chances` are a variance from the prior, an exponential draw and a normal one.
    """
    for p in range(len(features)):
        squares, cross = np.float32(0), np.float32(0)
        for n in range(left.size):
            weighted = features[p, n] * precision[n]
            squares += weighted * features[p, n]
            cross += weighted * left[n]
        pull = cross + coefficients[p] * squares
        old, new = view_scale**2 * variances[p], view_scale**2 * chances[p, 0]
        spread, other = old / (1 + old * squares), new / (1 + new * squares)
        gain = math.log((1 + old * squares) / (1 + new * squares)) + (other - spread) * pull * pull
        if gain / 2 > -chances[p, 1]:
            variances[p], spread = chances[p, 0], other
        drawn = spread * pull + math.sqrt(spread) * chances[p, 2]
        change = np.float32(drawn - coefficients[p])
        coefficients[p] = drawn
        for n in range(left.size):
            left[n] -= change * features[p, n]
