"""The compiled parts of `direct`."""

import math
from typing import NamedTuple

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.compiling import fast_kernel
from theramark.methods.models.pls.tolerances import FALLEN
from theramark.methods.preprocessing_kernel import CONSTANT, is_undetected, passes


@fast_kernel()
def learn_scaling(
    values: FloatArray,
    measured: BoolArray,
    offset: FloatArray,
    limits: FloatArray,
    training: IntArray,
    centre: FloatArray,
    factor: FloatArray,
) -> None:
    """Fill each feature's mean, and 1 / SD or 0 if the filter drops it, from the training lines.

    `values` is lines by features, less `offset`, with 0 in gaps. `limits` has a row per feature.
    """
    features = centre.size
    totals, counts, squares = np.zeros(features), np.zeros(features), np.zeros(features)
    for line in training:
        for j in range(features):
            totals[j] += values[line, j]
            counts[j] += 1.0 if measured[line, j] else 0.0
    for j in range(features):
        centre[j] = totals[j] / max(counts[j], 1.0)
    for line in training:
        for j in range(features):
            deviation = values[line, j] - centre[j]
            squares[j] += deviation * deviation if measured[line, j] else 0.0
    for j in range(features):
        sd, share = math.sqrt(squares[j] / (counts[j] - 1)), counts[j] / training.size
        kept = passes(offset[j] + centre[j], sd, share, limits[j, 0], limits[j, 1])
        # Taking away the offset leaves rounding of its own.
        kept = kept and sd > CONSTANT * abs(centre[j])
        if kept and sd < limits[j, 2]:
            feature = np.empty(len(values))
            for line in training:
                feature[line] = values[line, j] if measured[line, j] else math.nan
            kept = not is_undetected(feature, training, counts[j])
        factor[j] = math.sqrt((training.size - 1) / squares[j]) if kept else 0.0


@fast_kernel()
def scale_lines(
    values: FloatArray,
    measured: BoolArray,
    training: IntArray,
    centre: FloatArray,
    factor: FloatArray,
) -> FloatArray:
    """The training lines, standardised."""
    scaled = np.empty((training.size, centre.size))
    for i, line in enumerate(training):
        for j in range(centre.size):
            value = (values[line, j] - centre[j]) * factor[j]
            scaled[i, j] = value if measured[line, j] else 0.0
    return scaled


class Fits(NamedTuple):
    """One response's fits on some folds. Lines are each fold's training lines, in its order.

    A fold's fit `i` leaves out the lines from `bounds[i]` to `bounds[i + 1]`. The last leaves out
    none, and is the fold's model: its slopes are X' times `duals`.
    """

    bounds: IntArray  # folds by fits + 1
    negligible: FloatArray  # for each fold, the sum of squares of scores that are only rounding
    errors: FloatArray  # folds by fits by lines
    scores: FloatArray  # components by folds by fits by lines, of length 1 on a fit's own lines
    directions: FloatArray  # components by folds by lines: XX' times them is the last fit's scores
    duals: FloatArray  # folds by lines
    losses: FloatArray  # each fold's squared error on the lines that its fits leave out
    components: IntArray


@fast_kernel()
def write_residuals(fits: Fits, active: IntArray, columns: IntArray, residuals: FloatArray) -> None:
    """Put each fit's errors on its own lines into the lines' `columns` of `residuals`."""
    for row, fold in enumerate(active):
        bounds = fits.bounds[fold]
        for fit in range(bounds.size - 1):
            errors, out = fits.errors[fold, fit], residuals[row, fit]
            for i in range(bounds[-1]):
                out[np.uint64(columns[fold, i])] = errors[i]
            for i in range(bounds[fit], bounds[fit + 1]):
                out[columns[fold, i]] = 0.0


@fast_kernel()
def add_component(  # noqa: C901  # Plain loops, as array expressions are slow to compile.
    fits: Fits, number: int, active: IntArray, columns: IntArray, products: FloatArray
) -> None:
    """Take a step of kernel PLS, and keep it in the folds whose inner error falls.

    `products` is XX' times the residuals, and is laid out like them.
    """
    trains = np.empty(columns.shape[1])
    for row, fold in enumerate(active):
        bounds, direction = fits.bounds[fold], fits.directions[number, fold]
        lines, last, loss = bounds[-1], bounds.size - 2, 0.0
        for fit in range(last + 1):
            errors, scores = fits.errors[fold, fit], fits.scores[number, fold, fit]
            low, high = bounds[fit], bounds[fit + 1]
            for i in range(lines):
                trains[i] = 0.0 if low <= i < high else 1.0
            for i in range(lines):
                scores[i] = products[row, fit, np.uint64(columns[fold, i])]
            total = 0.0
            for i in range(lines):
                total += trains[i] * scores[i]
            mean = total / max(lines - high + low, 1)
            for i in range(lines):
                scores[i] -= mean
                direction[i] = errors[i]
            for earlier in range(number - 1, -1, -1):
                old, overlap = fits.scores[earlier, fold, fit], 0.0
                for i in range(lines):
                    overlap += trains[i] * scores[i] * old[i]
                for i in range(lines):
                    scores[i] -= overlap * old[i]
                if fit == last:
                    for i in range(lines):
                        direction[i] -= overlap * fits.directions[earlier, fold, i]
            squares, covariance = 0.0, 0.0
            for i in range(lines):
                squares += trains[i] * scores[i] * scores[i]
                covariance += trains[i] * scores[i] * errors[i]
            factor = 1 / math.sqrt(squares) if squares > fits.negligible[fold] else 0.0
            step = covariance * factor
            for i in range(lines):
                scores[i] *= factor
                errors[i] -= step * scores[i]
                loss += (1 - trains[i]) * errors[i] * errors[i]
        if number == 0 or loss < FALLEN * fits.losses[fold]:
            fits.losses[fold], fits.components[fold] = loss, number + 1
            for i in range(lines):
                direction[i] *= factor
                fits.duals[fold, i] += step * direction[i]
