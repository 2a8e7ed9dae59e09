"""What tissues of unequal spread do to a test that shuffles across them."""

import numpy as np

from theramark.arrays import FloatArray, IntArray


def spread_factors(predictors: FloatArray, response: FloatArray, tissues: IntArray) -> FloatArray:
    """For each row of `predictors`, what to divide its correlation with `response` by: at least 1.

    Where one tissue varies most in both, its few lines decide the correlation. Free shuffles
    scatter those lines, so chance correlations spread further than the shuffles show.
    """
    _, tissue_of, sizes = np.unique(tissues, return_inverse=True, return_counts=True)
    departures = response - (np.bincount(tissue_of, response) / sizes)[tissue_of]
    squares = np.bincount(tissue_of, departures**2)
    if sizes.size == 1 or squares.sum() <= 1e-12 * response.size * response.var():
        return np.ones(len(predictors))
    # Each tissue borrows one line's worth of the common variance, as it may have only one line.
    common = squares.sum() / (response.size - sizes.size)
    variances = ((squares + common) / sizes)[tissue_of]
    weights = (predictors - predictors.mean(axis=1, keepdims=True)) ** 2
    expected = variances.mean() * weights.sum(axis=1)
    return np.asarray(np.sqrt((weights @ variances / expected.clip(1e-300)).clip(1)))
