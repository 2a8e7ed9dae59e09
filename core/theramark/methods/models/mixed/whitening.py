"""Making correlated lines independent, and solving with their covariance."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from theramark.arrays import FloatArray, IntArray

_SMALL = 64


def whitener(covariance: FloatArray) -> FloatArray:
    """The inverse of the lower Cholesky factor.

    SciPy's LAPACK holds the GIL, so large matrices are halved, and the work is matrix products.
    """
    size = len(covariance)
    if size <= _SMALL:
        factor, failed = lapack.dpotrf(covariance, lower=True)
        if failed:
            raise np.linalg.LinAlgError("The covariance is not positive definite.")
        return np.asarray(lapack.dtrtri(factor, lower=True)[0])
    half, result = size // 2, np.zeros((size, size))
    result[:half, :half] = first = whitener(covariance[:half, :half])
    below = covariance[half:, :half] @ first.T
    result[half:, half:] = second = whitener(covariance[half:, half:] - below @ below.T)
    result[half:, :half] = -(second @ (below @ first))
    return result


class Precision:
    """The inverse covariance of a drug's lines, with the effects of `design` summed out.

    `background` is the covariance of the dense parts and noise, or without any each line's noise.
    """

    def __init__(self, background: FloatArray, design: FloatArray, precisions: FloatArray) -> None:
        self._factor = whitener(background) if background.ndim == 2 else background**-0.5
        whitened = _times(self._factor, design)
        self._of_design = whitener(whitened.T @ whitened + np.diag(precisions))
        self._directions = whitened @ self._of_design.T

    def gram(self, values: FloatArray) -> FloatArray:
        whitened = _times(self._factor, values)
        along = self._directions.T @ whitened
        return np.asarray(whitened.T @ whitened - along.T @ along)

    def solve(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Itself times `values`, and the design's effects on them."""
        whitened = _times(self._factor, values)
        along = self._directions.T @ whitened
        solved = _times(self._factor.T, whitened - self._directions @ along)
        return solved, self._of_design.T @ along

    @cached_property
    def diagonal(self) -> FloatArray:
        factor, back = np.atleast_2d(self._factor), _times(self._factor.T, self._directions)
        return np.asarray(np.einsum("ij,ij->j", factor, factor) - np.vecdot(back, back))

    def among(self, lines: IntArray) -> FloatArray:
        """Its rows and columns of a few lines."""
        return self.gram(np.equal.outer(np.arange(len(self._factor)), lines).astype(np.float64))


def _times(factor: FloatArray, values: FloatArray) -> FloatArray:
    """A `factor` of one dimension is a diagonal matrix."""
    return factor @ values if factor.ndim == 2 else (factor * values.T).T
