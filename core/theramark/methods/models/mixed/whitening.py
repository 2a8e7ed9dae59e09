"""The matrix that makes correlated lines independent."""

import numpy as np
from scipy.linalg import lapack

from theramark.arrays import FloatArray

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
