"""The compiled part of `repeat`."""

import math
from typing import Any

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import njit
from theramark.methods.models.max_correlation.layout import LANES, TIED, TILE, Screen, Tiles

_SPAN = TILE * LANES
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}


@njit(**_OPTIONS, fastmath={"contract", "nsz", "nnan"})
def screen(x: Tiles, groups: IntArray, s: Screen) -> None:
    """Fill the most that each tile's products can be, and the least that the best of all can.

    The loops over `LANES` become vector instructions, and beat BLAS on so few lines at a time.
    """
    folds = groups.size - 1
    total = s.products[folds]
    for t in range(len(x.rough)):
        for i in range(_SPAN):
            total[i] = 0
        for k in range(folds):
            own = s.products[k]
            for group in range(groups[k], groups[k + 1]):
                _add_group(x.rough[t, group], s.responses[group], group > groups[k], own)
            for i in range(_SPAN):
                total[i] += own[i]
        for k in range(folds):
            own, sums, highest, floor = s.products[k], s.sums[k], s.highest[t, k], s.floor[k]
            mean, factor, slack = x.rough_mean[t, k], x.rough_factor[t, k], x.slack[t, k]
            for b in range(LANES):
                most = np.float32(0)
                for f in range(TILE):
                    product = total[f * LANES + b] - own[f * LANES + b] - mean[f] * sums[b]
                    strength = abs(product * factor[f])
                    most = strength if strength > most else most
                highest[b] = most + slack
            for b in range(LANES):
                least = highest[b] - (slack + slack)
                floor[b] = least if least > floor[b] else floor[b]


@njit(inline="always")
def _add_group(z: Any, y: Any, keep: bool, own: Any) -> None:
    for f in range(TILE):
        z0, z1, z2, z3, z4 = z[f], z[TILE + f], z[2 * TILE + f], z[3 * TILE + f], z[4 * TILE + f]
        for b in range(LANES):
            product = own[f * LANES + b] if keep else np.float32(0)
            product = product + z0 * y[b] + z1 * y[LANES + b] + z2 * y[2 * LANES + b]
            own[f * LANES + b] = product + z3 * y[3 * LANES + b] + z4 * y[4 * LANES + b]


@njit(**_OPTIONS)
def predict_shortlisted(
    x: Tiles,
    bounds: IntArray,
    s: Screen,
    responses: FloatArray,
    means: FloatArray,
    predicted: FloatArray,
) -> None:
    """Fill `predicted` from the best feature in the tiles that `screen` could not rule out.

    `means` is responses by folds, on the training lines. `predicted` leaves them out.
    """
    count, lines = responses.shape
    for t in range(len(x.exact)):
        for k in range(bounds.size - 1):
            highest, floor, shortlisted = s.highest[t, k], s.floor[k], 0
            for b in range(LANES):
                shortlisted += highest[b] >= floor[b]
            for b in range(count if shortlisted else 0):
                if highest[b] < floor[b]:
                    continue
                _multiply(x, t, k, bounds, responses[b], means[b, k], s.exact_products)
                for f in range(TILE):
                    product = s.exact_products[f] * x.inverse_scale[t, k, f]
                    if abs(product) > s.best[k, b] * TIED:
                        s.best[k, b], training = abs(product), lines - bounds[k + 1] + bounds[k]
                        slope = product * x.inverse_scale[t, k, f] / (training - 1)
                        for i in range(bounds[k], bounds[k + 1]):
                            value = x.exact[t, i, f] - x.centre[t, k, f]
                            predicted[b, i] = slope * value if abs(value) < math.inf else 0.0


@njit(inline="always")
def _multiply(
    x: Tiles, t: int, k: int, bounds: IntArray, response: FloatArray, mean: float, out: FloatArray
) -> None:
    centre = x.centre[t, k]
    for f in range(TILE):
        out[f] = 0.0
    for i in range(response.size):
        if not bounds[k] <= i < bounds[k + 1]:
            values, y = x.exact[t, i], response[i] - mean
            for f in range(out.size):
                value = values[f] - centre[f]
                out[f] += y * (value if abs(value) < math.inf else 0.0)
