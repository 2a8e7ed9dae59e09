"""Compiled changes to a `Belief`. A row is taken out, updated given the rest, and put back."""

import math
from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.lacrosse.belief import Belief, Rows
from theramark.methods.lacrosse.markers_kernel import add, helper

OUT, IN = -1.0, 1.0
_VECTORS = 8


class Work(NamedTuple):
    """Working space. `hear` uses the first of `by_axis`, and `pull`."""

    by_axis: SingleArray
    by_band: FloatArray
    pull: FloatArray
    by_row: FloatArray
    small: FloatArray
    chosen: IntArray

    @classmethod
    def of(cls, rows: int, belief: Belief) -> "Work":
        (lcs, axes), bands = belief.means.shape, len(belief.spreads)
        return cls(
            np.empty((_VECTORS, axes), np.float32),
            np.empty((2 * _VECTORS, bands)),
            np.empty((bands, lcs)),
            np.empty((rows, _VECTORS)),
            np.empty((bands + 3, _VECTORS, _VECTORS)),
            np.empty(_VECTORS, np.int64),
        )


@helper
def variance(belief: Belief, rows: Rows, u: int, m: int) -> float:
    return float(rows.noise[u] * (1 + math.exp(rows.log_scales[u]) * belief.bands.spectrum[m]))


@helper
def band(belief: Belief, m: int) -> slice:
    return slice(belief.bands.starts[m], belief.bands.starts[m + 1])


@helper
def write_residual(belief: Belief, rows: Rows, u: int, out: SingleArray) -> None:
    for i in range(out.size):
        out[i] = rows.values[u, i]
    for k in range(len(belief.means)):
        if rows.loadings[u, k] != 0:
            add(out, -rows.loadings[u, k], belief.means[k])


@helper
def write_pull(belief: Belief, loadings: FloatArray, out: FloatArray) -> None:
    """Bands by LCs: each activity's covariance with `loadings @ activities`."""
    for m in range(len(out)):
        for k in range(loadings.size):
            out[m, k] = 0
        for k in range(loadings.size):
            if loadings[k] != 0:
                add(out[m], loadings[k], belief.spreads[m, k])


@helper
def dot(one: FloatArray, other: FloatArray) -> float:
    total = one.dtype.type(0)
    for i in range(one.size):
        total += one[i] * other[i]
    return float(total)


@helper
def hear(belief: Belief, rows: Rows, u: int, way: float, work: Work) -> None:
    """Put row `u` IN the belief, or take it OUT: that is a measurement of negative variance."""
    left, pull = work.by_axis[0], work.pull
    write_residual(belief, rows, u, left)
    write_pull(belief, rows.loadings[u], pull)
    for m in range(len(pull)):
        inverse = 1 / (way * variance(belief, rows, u, m) + dot(rows.loadings[u], pull[m]))
        for k in range(len(belief.means)):
            add(belief.spreads[m, k], -inverse * pull[m, k], pull[m])
            add(belief.means[k][band(belief, m)], inverse * pull[m, k], left[band(belief, m)])


@helper
def noise_prior(noise: float, rate: float) -> float:
    """The log density of a variance whose inverse is exponential."""
    return -2 * math.log(noise) - rate / noise
