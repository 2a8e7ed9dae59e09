"""p-values from shuffles, q-values, what passes, and whether there were enough shuffles to tell."""

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import BoolArray, FloatArray, IntArray

FALSE_DISCOVERY_RATE = 0.05
# What floating point may add to a value that is exactly at a limit.
_ROUNDING = 1 + 1e-12
# A test with at most this many hits may be held back by the floor on its p-value.
_PROMISING_HITS = 1
_GROWTH = 4


def permutation_p_values(
    observed: FloatArray, hits: IntArray, shuffles: IntArray, stopped: BoolArray
) -> FloatArray:
    """(1 + hits) / (1 + shuffles), or Besag and Clifford's hits / shuffles after an early stop.

    Pooled cross-validation is biased below zero, so a score that is not positive can beat its null.
    It predicts nothing, and gets at least 0.5.
    """
    p_values = (hits + ~stopped) / (shuffles + ~stopped)
    return np.where(observed > 0, p_values, np.maximum(p_values, 0.5))


def passes(q_values: ArrayLike) -> BoolArray:
    """Whether each is at most the false discovery rate. A missing one does not pass."""
    return np.asarray(q_values, np.float64) <= FALSE_DISCOVERY_RATE * _ROUNDING


def too_few_shuffles(
    scores: ArrayLike, p_values: ArrayLike, q_values: ArrayLike, most: ArrayLike
) -> BoolArray:
    """The tests that failed for want of shuffles, of which each was allowed the `most`.

    Such a test beat every shuffle, or had so few that no outcome could have passed. A score that is
    not positive fails however many there are.
    """
    floor = 1 / (1 + np.asarray(most, np.float64))
    held_back = (np.asarray(p_values, np.float64) <= floor * _ROUNDING) | ~passes(floor)
    return np.asarray(held_back & ~passes(q_values) & (np.asarray(scores, np.float64) > 0))


def p_text(value: float, digits: int = 2) -> str:
    """A p- or q-value in print. One that misses the limit is never rounded onto it."""
    texts = (f"{value:.{shown}g}" for shown in range(digits, 18))
    return next(text for text in texts if passes(float(text)) == passes(value))


def benjamini_hochberg(p_values: FloatArray, planned: int = 0) -> FloatArray:
    """The q-values of one family. NaN is no test, but one that was `planned` counts as p = 1."""
    tested = int(np.count_nonzero(~np.isnan(p_values)))
    descending = np.argsort(p_values)[:tested][::-1]
    scaled = p_values[descending] * max(tested, planned) / np.arange(tested, 0, -1)
    q_values = np.full(p_values.size, np.nan)
    q_values[descending] = np.minimum.accumulate(scaled.clip(max=1))
    # 0.05 × 3 / 3 is a hair over 0.05 in floating point, and would miss the limit that it meets.
    return np.where(q_values > 0.001, q_values.round(15), q_values)


def raised_caps(
    p_values: FloatArray, hits: IntArray, caps: IntArray, rate: float, planned: int = 0
) -> IntArray:
    """Each test's cap on shuffles, raised where the floor on p may be all that keeps q over `rate`.

    Every promising test is treated as having the most hits that still count as promising. So of two
    outcomes of one test, the better never stops while the worse goes on, and p stays valid. Going
    on only until a test passes would give near misses a second chance.
    """
    promising = (hits <= _PROMISING_HITS) & (p_values < 0.5)
    cautious = np.where(promising, (1 + _PROMISING_HITS) / (1 + caps), p_values)
    held_back = promising & (benjamini_hochberg(cautious, planned) > rate)
    rank = np.searchsorted(np.sort(cautious), cautious, side="right")
    tests = max(p_values.size, planned)
    enough = np.ceil((1 + _PROMISING_HITS) * tests / (rate * rank)).astype(np.int64)
    return np.where(held_back, np.minimum(enough, _GROWTH * (1 + caps) - 1), caps)
