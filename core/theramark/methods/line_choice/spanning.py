"""The lines whose responses to a new drug would say most about all the others.

A new drug's responses are taken to vary between lines as the reference's measurements do, about an
unknown mean and with noise of their own. Each step takes the line that most lowers the summed
posterior variance of the other lines (a greedy A-optimal design).

The design reads the lines' correlations. Their covariances would favour extreme lines, which
predicted the rest less well.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from theramark.arrays import BoolArray, FloatArray, IntArray

# In variances of a line. On half of CTRP's drugs, any noise from 0.1 to 1 did as well.
NOISE, MEAN_VARIANCE = 1.0, 10.0
_FARTHEST_Z = 4.0
_FEWEST_VALUES = 3
_FEATURES_AT_ONCE = 512
# Gains that agree to these digits are a tie, which the first line wins on every machine.
_DIGITS = 10


def line_kernel(values: FloatArray, rows: IntArray, *, binary: bool = False) -> FloatArray:
    """The covariance of these `rows` of lines by features. A row of -1 is a line with no values.

    Features are standardised, unless `binary`, where a rare one would outweigh the rest. A gap
    counts as the mean. The lines that have values have a mean variance of 1.
    """
    kernel = np.zeros((len(rows), len(rows)))
    for start in range(0, values.shape[1], _FEATURES_AT_ONCE):
        block = values.T[start : start + _FEATURES_AT_ONCE].take(rows, axis=1)
        known = np.isfinite(block) & (rows >= 0)
        scores = _scores(block, known, binary)
        kernel += scores.T @ scores
    described = np.count_nonzero(kernel.diagonal())
    return kernel * (described / kernel.trace()) if described else kernel


def _scores(block: FloatArray, known: BoolArray, binary: bool) -> FloatArray:
    counts = known.sum(axis=1, keepdims=True)
    # About a value of its own, so that a constant feature is exactly zero.
    first = np.take_along_axis(block, known.argmax(axis=1, keepdims=True), axis=1)
    scores = np.subtract(block, first, out=np.zeros(block.shape), where=known)
    scores -= scores.sum(axis=1, keepdims=True) / np.maximum(counts, 1)
    scores *= known & (counts >= _FEWEST_VALUES)
    if not binary:
        sd = np.sqrt(np.einsum("fl,fl->f", scores, scores)[:, None] / np.maximum(counts, 1))
        scores /= np.where(sd > 0, sd, 1)
    return np.asarray(scores.clip(-_FARTHEST_Z, _FARTHEST_Z, out=scores))


def correlations(kernel: FloatArray) -> FloatArray:
    """A line that has no values correlates with none, not even itself."""
    sd = np.sqrt(kernel.diagonal())
    sd = np.where(sd > 0, sd, np.inf)
    return np.asarray(kernel / sd / sd[:, None])


def spanning_order(
    kernel: FloatArray,
    count: int,
    candidates: BoolArray,
    patients: IntArray,
    included: Sequence[int] = (),
) -> list[int]:
    """The `included` lines, and then the best candidates in turn, up to `count` in all.

    A patient gives a second line only once no other patient is left.
    """
    posterior = np.asfortranarray(correlations(kernel) + MEAN_VARIANCE)
    free, order = candidates.copy(), list[int]()
    untaken = np.ones(len(kernel))
    while len(order) < len(included) or (len(order) < count and free.any()):
        if len(order) < len(included):
            line = included[len(order)]
        else:
            unrelated = free & ~np.isin(patients, patients[order])
            allowed = unrelated if unrelated.any() else free
            line = int(np.where(allowed, _gains(posterior, untaken), -np.inf).argmax())
        order.append(line)
        free[line], untaken[line] = False, 0
        column = posterior[:, line] / np.sqrt(posterior[line, line] + NOISE)
        posterior = linalg.blas.dger(-1.0, column, column, a=posterior, overwrite_a=True)
    return order


def _gains(posterior: FloatArray, untaken: FloatArray) -> FloatArray:
    """A line's own variance is left out, or the noisiest lines would be taken for their noise."""
    own = posterior.diagonal()
    gains = (np.einsum("i,ij,ij->j", untaken, posterior, posterior) - own**2) / (own + NOISE)
    return np.asarray((gains / len(own)).round(_DIGITS))


def representatives(kernel: FloatArray, chosen: Sequence[int]) -> IntArray:
    """For each line, the chosen one that it correlates with best, or -1 if it is like none."""
    lines = np.array(chosen)
    likeness = correlations(kernel)[:, lines]
    nearest = np.where(likeness.max(axis=1) > 0, lines[likeness.argmax(axis=1)], -1)
    nearest[lines] = lines
    return nearest


def oddness(kernel: FloatArray, tissues: IntArray) -> FloatArray:
    """How unlike the rest of its tissue each line is: less their summed correlations with it."""
    alike = (correlations(kernel) * np.equal.outer(tissues, tissues)).sum(axis=1)
    return np.asarray(-alike.round(_DIGITS))


def map_of(kernel: FloatArray) -> FloatArray:
    """The lines' first two principal components. Each one's farthest line is on its plus side."""
    size = len(kernel)
    variances, vectors = linalg.eigh(kernel, subset_by_index=(size - 2, size - 1))
    places = (vectors * np.sqrt(variances.clip(min=0)))[:, ::-1]
    return np.asarray(places * np.sign(places[np.abs(places).argmax(axis=0), [0, 1]]))
