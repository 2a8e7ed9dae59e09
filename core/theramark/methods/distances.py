"""How far a cell line lies from the training lines."""

import math

import numpy as np

from theramark.arrays import FloatArray, IntArray

# One rare mutation or one wild value should not make a line unusual on its own.
_FARTHEST_Z = 5.0
_USUAL_SHARE = 0.99
_FEATURES_AT_ONCE = 32


def distances(
    values: FloatArray, centre: FloatArray, scale: FloatArray, columns: IntArray | None = None
) -> FloatArray:
    """Each line's root mean square z-score, over the features that it has among the `columns`."""
    columns = np.arange(centre.size) if columns is None else columns
    squares, counts = np.zeros((2, len(values)))
    # In blocks that stay in the processor's cache.
    for start in range(0, columns.size, _FEATURES_AT_ONCE):
        some = columns[start : start + _FEATURES_AT_ONCE]
        with np.errstate(divide="ignore", invalid="ignore"):
            more, known = _squares((values[:, some] - centre[some]) / scale[some])
        squares, counts = squares + more, counts + known
    return np.asarray(np.sqrt(squares / counts.clip(min=1)))


def usual_distance(training: FloatArray) -> float:
    """The distance that nearly all training lines keep from the other training lines.

    A line is nearer to a mean that it helped to make, so each is measured against the rest.
    """
    training = training[np.isfinite(training).any(axis=1)]
    if not training.size:
        return math.inf
    squares, counts = np.zeros((2, len(training)))
    for start in range(0, training.shape[1], _FEATURES_AT_ONCE):
        more, known = _squares(_z_against_others(training[:, start : start + _FEATURES_AT_ONCE]))
        squares, counts = squares + more, counts + known
    return math.sqrt(np.quantile(squares / counts.clip(min=1), _USUAL_SHARE, method="higher"))


def _z_against_others(values: FloatArray) -> FloatArray:
    count = np.isfinite(values).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        away = values - np.nansum(values, axis=0) / count
        inflation, squares = count / (count - 1), away**2
        variance = (np.nansum(squares, axis=0) - inflation * squares) / (count - 2)
        return np.asarray(inflation * away / np.sqrt(variance.clip(min=0)))


def _squares(z: FloatArray) -> tuple[FloatArray, IntArray]:
    """Each row's sum of squares and its number of values. Overwrites `z`."""
    z = z.clip(-_FARTHEST_Z, _FARTHEST_Z, out=z)
    gaps = np.isnan(z)
    z[gaps] = 0
    return np.einsum("ij,ij->i", z, z), z.shape[1] - gaps.sum(axis=1)
