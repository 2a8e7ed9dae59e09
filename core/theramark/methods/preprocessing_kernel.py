"""The compiled part of `preprocessing`: one pass over memory, each feature finished in cache."""

import math

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import fast_kernel, njit

# A spread this far below the mean is rounding, not variation.
CONSTANT = 1e-12


@njit(nogil=True, inline="always")
def passes(mean: float, sd: float, measured: float, least_mean: float, least_sd: float) -> bool:
    """Whether a feature varies, reaches the limits, and is `measured` in half of the lines."""
    return sd > CONSTANT * abs(mean) and sd >= least_sd and mean >= least_mean and measured >= 0.5


@njit(cache=True, nogil=True)
def is_undetected(feature: FloatArray, lines: IntArray, measured: float) -> bool:
    """Whether at least half of the measured lines have the lowest value."""
    lowest, count = math.inf, 0
    for line in lines:
        if line < 0:
            continue
        if -math.inf < feature[line] < lowest:
            lowest, count = feature[line], 0
        count += feature[line] == lowest
    return 2 * count >= measured


@fast_kernel(_nrt=False)
def standardise(
    matrix: FloatArray,
    lines: IntArray,
    training: int,
    least_mean: float,
    least_sd: float,
    least_sd_if_undetected: float,
    kept: IntArray,
    centre: FloatArray,
    scale: FloatArray,
    values: FloatArray,
) -> int:
    """Fill the last four arguments for the features that pass, and return their number.

    The first `training` of `lines` decide.
    """
    count = 0
    for feature in range(matrix.shape[0]):
        for i in range(lines.size):
            values[count, i] = matrix[feature, lines[i]] if lines[i] >= 0 else math.nan
        total, measured = 0.0, 0.0
        for i in range(training):
            present = abs(values[count, i]) < math.inf
            total += values[count, i] if present else 0.0
            measured += 1.0 if present else 0.0
        mean = total / measured
        for i in range(lines.size):
            value = values[count, i]
            values[count, i] = value - mean if abs(value) < math.inf else 0.0
        squares = 0.0
        for i in range(training):
            squares += values[count, i] * values[count, i]
        sd = math.sqrt(squares / (measured - 1))
        usable = passes(mean, sd, measured / training, least_mean, least_sd)
        if usable and sd < least_sd_if_undetected:
            usable = not is_undetected(matrix[feature], lines[:training], measured)
        if usable:
            kept[count], centre[count] = feature, mean
            scale[count] = math.sqrt(squares / (training - 1))
            factor = 1 / scale[count]
            for i in range(lines.size):
                values[count, i] *= factor
            count += 1
    return count


@fast_kernel(_nrt=False)
def centred_products(
    matrix: FloatArray, kept: IntArray, centre: FloatArray, weights: FloatArray, out: FloatArray
) -> None:
    """Each `kept` feature less its `centre`, times the `weights` of all lines. A gap adds 0."""
    for place in range(len(kept)):
        feature, mean, total = matrix[kept[place]], centre[place], 0.0
        for line in range(len(weights)):
            product = (feature[line] - mean) * weights[line]
            total += product if abs(product) < math.inf else 0.0
        out[place] = total
