"""Tests of the paired differences between two models' scores, one difference for each fold."""

import numpy as np
from scipy import special

from theramark.arrays import FloatArray

# Two models that differ by less than this in a fold are the same but for rounding.
_TIED = 1e-10


def paired_p_values(differences: FloatArray) -> tuple[float, float]:
    """Two-sided p-values of the t test and of Wilcoxon's signed rank test. One fold gives NaN.

    Folds share most of their training lines, so their spread understates the noise. Both tests
    widen it as Nadeau and Bengio (2003) do, Wilcoxon's through the normal score of its p-value.
    """
    from scipy.stats import wilcoxon

    folds = differences.size
    if folds < 2:
        return np.nan, np.nan
    signed = differences[np.abs(differences) > _TIED]
    if not signed.size:
        return 1.0, 1.0
    widening = np.sqrt(1 + folds / (folds - 1))
    error = max(widening * differences.std(ddof=1) / np.sqrt(folds), _TIED)
    by_ranks = special.ndtri(wilcoxon(signed).pvalue / 2) if signed.size > 1 else 0.0
    by_t = special.stdtr(folds - 1, -abs(differences.mean()) / error)
    return float(2 * by_t), float(2 * special.ndtr(by_ranks / widening))


def holm(p_values: FloatArray, planned: int = 0) -> FloatArray:
    """p-values corrected so that the chance of any false claim among them is what they say.

    Tests that were `planned` and are missing count as p = 1.
    """
    ascending = np.argsort(p_values)
    scaled = p_values[ascending] * (max(p_values.size, planned) - np.arange(p_values.size))
    corrected = np.empty(p_values.size)
    corrected[ascending] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected
