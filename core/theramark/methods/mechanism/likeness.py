"""Correlation that discounts what many treatments share, and how often chance would give it.

General sensitivity is taken out. The lines' covariance is then noise plus the screen's own leading
patterns, so that agreeing in a pattern that most drugs have counts for less than in a rare one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from theramark.arrays import FloatArray, IntArray, SingleArray, unit_rows
from theramark.methods.association.statistics import correlation_p, shuffle_tail
from theramark.methods.mechanism.profiles import Profiles, standardised
from theramark.methods.significance import FALSE_DISCOVERY_RATE, SMALLEST_P

PATTERNS = 20
_POWER_STEPS = 2
# No screen repeats itself more closely. So what a near-copy of general sensitivity has left is
# judged against noise of this share of its variance, and not against its own small size.
LEAST_NOISE = 0.2
# A direction, or a profile's remainder, with less of the variance than this is rounding.
_NOTHING_LEFT = 1e-4
# Normal values give a product of more than this many SDs squared in one line of a million.
_LARGEST_PRODUCT = 12
# A tissue's spread is shrunk to that of all lines, as if by so many more lines.
_PRIOR_LINES = 5
# The mean of m treatments misses about 1/m of general sensitivity, and what it misses is spread
# over about the root of m directions. The power was chosen on subsets of CTRP.
_MISSED_POWER = 1.5


@dataclass(frozen=True, eq=False)
class Metric:
    """The inverse of the lines' covariance: the identity, less `discounts` along `directions`.

    The directions are orthonormal rows. The first `removed` are discounted in full: the mean, and
    general sensitivity as the average of `averaged` treatments shows it.
    """

    directions: FloatArray
    discounts: FloatArray
    removed: int
    averaged: int

    @classmethod
    def of(cls, profiles: Profiles, general: FloatArray, averaged: int) -> "Metric":
        """`general` has a row for each measure of general sensitivity, of any screen."""
        lines = profiles.values.shape[1]
        removed = linalg.orth(np.vstack([np.ones(lines), general]).T, _NOTHING_LEFT**0.5).T
        patterns, squares = _leading_patterns(profiles, removed)
        # Among many treatments the patterns weigh as much as the noise, and among few less. What
        # one treatment alone would give a pattern does not count, or each would discount itself.
        variances = (squares - lines).clip(0) / (profiles.background.sum() + lines)
        discounts = np.append(np.ones(len(removed)), variances / (1 + variances))
        return cls(np.vstack([removed, patterns]), discounts, len(removed), averaged)

    def discounted(self, rows: FloatArray, power: float = 1) -> FloatArray:
        """The rows times the metric to a power. 0 only removes, and 0.5 whitens."""
        kept = np.where(self.discounts < 1, (1 - self.discounts) ** power, 0)
        return np.asarray(rows - (rows @ self.directions.T * (1 - kept)) @ self.directions)

    def lengths(self, profiles: SingleArray) -> FloatArray:
        """Infinite for a profile of which nothing is left, so that it is like nothing."""
        whole = np.vecdot(profiles, profiles)
        squares = whole - (profiles @ self.directions.T.astype(np.float32)) ** 2 @ self.discounts
        return np.sqrt(np.where(squares > _NOTHING_LEFT * whole, squares, np.inf))


def _leading_patterns(profiles: Profiles, removed: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Principal components beyond the `removed` directions and their sums of squares.

    A few power steps from a fixed start find them closely enough, and the test is right for any.
    """
    values, lines = profiles.values, profiles.values.shape[1]
    size = min(PATTERNS, lines - len(removed), int(profiles.background.sum()))
    patterns = np.random.default_rng(0).normal(size=(lines, size))
    for step in range(_POWER_STEPS + 1):
        patterns = linalg.orth(patterns - removed.T @ (removed @ patterns), _NOTHING_LEFT)
        scores = values @ patterns.astype(np.float32) * profiles.background[:, None]
        if step < _POWER_STEPS:
            patterns = (scores.T @ values).T.astype(np.float64)
    squares, turn = np.linalg.eigh((scores.T @ scores).astype(np.float64))
    return (patterns @ turn).T, squares.clip(0)


class Matches(NamedTuple):
    """For each profile. `lengths` are the profiles' own, under the metric."""

    similarity: FloatArray
    p_values: FloatArray
    lengths: FloatArray


@dataclass(frozen=True, eq=False)
class Likeness:
    """One drug's `sensitivity`, to be matched with any profiles. `tissues` numbers the lines'."""

    sensitivity: FloatArray
    tissues: IntArray
    metric: Metric

    @cached_property
    def profile(self) -> FloatArray:
        return np.asarray(standardised(self.sensitivity[None])[0])

    @property
    def degrees(self) -> int:
        return self.sensitivity.size - self.metric.removed - 1

    def matches(self, profiles: SingleArray) -> Matches:
        """p is one-sided. It is the larger of two: for a drug that varies as the screen's drugs
        do, and for this drug's own values in shuffled lines."""
        weights = self.metric.discounted(self._residual)
        lengths = self.metric.lengths(profiles)
        own_length = np.sqrt(max(float(weights @ self._residual), _NOTHING_LEFT) / self._share)
        similarity = (profiles @ weights.astype(np.float32) / (lengths * own_length)).clip(-1, 1)
        tested = similarity / np.sqrt(self._doubt + (1 - self._doubt) * similarity**2)
        tail = correlation_p(tested.clip(-1, 1), np.full(tested.size, float(self.degrees))) / 2
        p_values = np.where(similarity > 0, tail, 1 - tail)
        small = p_values < FALSE_DISCOVERY_RATE
        p_values[small] = np.maximum(p_values[small], self._shuffled(profiles[small]))
        return Matches(similarity, p_values.clip(SMALLEST_P), lengths)

    @cached_property
    def _residual(self) -> FloatArray:
        return self.metric.discounted(self.profile, power=0)

    @cached_property
    def _share(self) -> float:
        """Of the variance that the drug is judged against, the share that it has itself."""
        return float(np.clip(np.mean(self._residual**2) / LEAST_NOISE, _NOTHING_LEFT, 1))

    @cached_property
    def _doubt(self) -> float:
        """The factor on the variance of Student's t, for general sensitivity that was left in.

        That part makes a drug like others as far as it follows general sensitivity, in any number
        of lines.
        """
        left = float(np.mean(self._residual**2))
        odds = max(1 - left, 0) / max(left, LEAST_NOISE)
        return float(1 + self.degrees * odds / max(self.metric.averaged, 1) ** _MISSED_POWER)

    def _shuffled(self, profiles: SingleArray) -> FloatArray:
        """From the moments of the sum of products, with no more from one line than is usual."""
        weights = unit_rows(self.metric.discounted(profiles.astype(np.float64)))
        (own,), lines = unit_rows(self._residual[None]), self.sensitivity.size
        products = weights * own
        total = products.sum(axis=1) - (products.max(axis=1) - _LARGEST_PRODUCT / lines).clip(0)
        squares = np.bincount(self.tissues, own**2 * lines) + _PRIOR_LINES
        spreads = (squares / (np.bincount(self.tissues) + _PRIOR_LINES))[self.tissues]
        z = total * np.sqrt(self._share * (self.degrees + 1) / (weights**2 @ spreads).clip(1))
        degrees = np.full(z.size, self.degrees + 1.0)
        return shuffle_tail(z.clip(1e-9), *shuffled_shape(weights, own), degrees) / 2


def shuffled_shape(rows: FloatArray, own: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Exact skewness and excess kurtosis of `rows @ own` over all orders of `own`.

    Both are centred and of length 1.
    """
    n, squares = float(own.size), rows**2
    third = n * np.vecdot(squares, rows) * np.sum(own**3) / ((n - 1) * (n - 2))
    a, b = np.vecdot(squares, squares), np.sum(own**4)
    fourth = (
        a * b / n
        + (4 * a * b + 3 * (1 - a) * (1 - b)) / (n * (n - 1))
        + (1 - 2 * a) * (1 - 2 * b) * (6 + 9 / (n - 3)) / (n * (n - 1) * (n - 2))
    )
    return third * (n - 1) ** 1.5, fourth * (n - 1) ** 2 - 3
