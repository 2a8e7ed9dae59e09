"""From shuffles to p-values and q-values, and to the tests that need more shuffles."""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.significance import FALSE_DISCOVERY_RATE, benjamini_hochberg, passes, tidied

# Besag and Clifford (1991): a test stops once this many shuffles have scored as well.
ENOUGH_HITS = 20
# A test with at most this many may be held back by the floor on its p-value.
_PROMISING_HITS = 1
_GROWTH = 4


def permutation_p_values(
    observed: ArrayLike, hits: ArrayLike, shuffles: ArrayLike, stopped: ArrayLike
) -> FloatArray:
    """(1 + hits) / (1 + shuffles), or Besag and Clifford's hits / shuffles after an early stop.

    Pooled cross-validation is biased below zero, so a score that is not positive can beat its null.
    It predicts nothing, and gets at least 0.5.
    """
    real = np.logical_not(stopped)
    p_values = np.add(hits, real) / np.add(shuffles, real)
    return np.where(np.greater(observed, 0), p_values, np.maximum(p_values, 0.5))


def too_few_shuffles(
    scores: ArrayLike, p_values: ArrayLike, q_values: ArrayLike, most: ArrayLike
) -> BoolArray:
    """The tests that failed for want of shuffles, of which each was allowed the `most`.

    Such a test beat every shuffle, or had so few that no outcome could have passed. A score that is
    not positive fails however many there are.
    """
    floor = 1 / (1 + np.asarray(most, np.float64))
    held_back = np.isclose(np.asarray(p_values, np.float64), floor, atol=0) | ~passes(floor)
    return np.asarray(held_back & ~passes(q_values) & (np.asarray(scores, np.float64) > 0))


class Families:
    """Tests in families, such as the drugs of each layer, of which a headline picks the best.

    `family_of` names each test's. `planned` counts each family's tests, and those that are missing
    count as p = 1.
    """

    def __init__(self, family_of: ArrayLike, planned: Mapping[Hashable, int]) -> None:
        names = np.asarray(family_of)
        self._members = [(names == name, size) for name, size in planned.items() if size]

    def q_values(self, p_values: FloatArray) -> FloatArray:
        """Benjamini-Hochberg within each family."""
        q_values = np.empty(p_values.size)
        for members, planned in self._members:
            q_values[members] = benjamini_hochberg(p_values[members], planned)
        return q_values

    def corrected(self, q_values: FloatArray) -> FloatArray:
        """Also for the choice among families, as by Benjamini and Bogomolov (2014).

        Families are selected by Benjamini-Hochberg on their least q. The rate allowed within them
        is then cut to the share selected, so nothing is lost where every family has signal.
        """
        least, shares = self._selection(q_values)
        corrected = (np.maximum(q_values[:, None], least) / shares).min(axis=1, initial=1)
        return tidied(corrected)

    def raised_caps(self, p_values: FloatArray, hits: IntArray, caps: IntArray) -> IntArray:
        """Each test's cap on shuffles, raised where the floor on p may be all that fails it.

        Every promising test is treated as having the most hits that still count as promising. So of
        two outcomes of one test, the better never stops while the worse goes on, and p stays valid.
        Going on only until a test passes would give those that just miss a second chance.
        """
        promising = (hits <= _PROMISING_HITS) & (p_values < 0.5)
        cautious = np.where(promising, (1 + _PROMISING_HITS) / (1 + caps), p_values)
        q_values = self.q_values(cautious)
        least, shares = self._selection(q_values)
        rate = FALSE_DISCOVERY_RATE * shares.max(where=passes(least / shares), initial=shares[0])
        enough = np.empty(caps.size, np.int64)
        for members, planned in self._members:
            rank = np.searchsorted(np.sort(cautious[members]), cautious[members], side="right")
            enough[members] = np.ceil((1 + _PROMISING_HITS) * planned / (rate * rank))
        held_back = promising & ~passes(self.corrected(q_values))
        return np.where(held_back, np.minimum(enough, _GROWTH * (1 + caps) - 1), caps)

    def _selection(self, q_values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each family's least q in ascending order, and the share of families up to each."""
        least = np.sort([q_values[members].min(initial=1) for members, _ in self._members])
        return least, np.arange(1, least.size + 1) / least.size
