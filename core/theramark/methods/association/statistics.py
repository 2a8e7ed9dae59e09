"""From sums of residuals to effects, intervals, p-values and q-values."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from theramark.arrays import FloatArray
from theramark.methods.association.spreads import widening
from theramark.methods.association.tails import shuffle_tail, t_tail
from theramark.methods.association.untested import FEWEST_LINES, why_untested
from theramark.methods.significance import FALSE_DISCOVERY_RATE

Method = Literal["pearson", "spearman"]
Test = Literal["pearson", "spearman", "welch"]
_Z_95 = special.ndtri(0.975)
_Z_POWER = special.ndtri(0.8)
# Fieller's allowance for the wider spread of a rank correlation.
_RANK_VARIANCE = 1.06
_SMALLEST_P = 1e-300


class Sums(NamedTuple):
    """Of the residuals of a feature (x) and a response (y). The last three are for two groups.

    `spread`, `skewness` and (excess) `kurtosis` are those of `xy` when the lines are shuffled.
    `excess` is the part of `xy` that one line far out in both adds.
    """

    n: FloatArray
    rank: FloatArray
    xx: FloatArray
    xy: FloatArray
    yy: FloatArray
    spread: FloatArray
    skewness: FloatArray
    kurtosis: FloatArray
    excess: FloatArray
    in_group: FloatArray
    variance: FloatArray
    degrees: FloatArray


@np.errstate(divide="ignore", invalid="ignore")
def estimates(sums: Sums, test: Test, checked_below: FloatArray) -> dict[str, FloatArray]:
    """Each pair's effect, 95% interval and p; NaN where it cannot be tested, and `left_out` why.

    The effect is a correlation for every test, so that all features share an axis. Intervals and p
    allow for the tissues' spreads, and a p under `checked_below` for the shape of the values too.
    """
    degrees = sums.n - sums.rank - 1
    r = correlation(sums.xy, sums.xx, sums.yy, sums.n, degrees)
    wider = widening(sums.spread, sums.xx, sums.yy, degrees)
    p = least = correlation_p(r / np.sqrt(wider), degrees)
    difference = margin = np.full(r.shape, np.nan)
    if test == "welch":
        r = np.where(np.isnan(sums.variance), np.nan, r)
        difference = np.where(np.isnan(r), np.nan, sums.xy / sums.xx)
        # Welch's variance is already the wider where one side holds the wide tissues.
        students = sums.yy * (1 - r * r) / (degrees * sums.xx)
        variance = np.clip(wider * students, sums.variance, wider * sums.variance)
        margin = special.stdtrit(sums.degrees, 0.975) * np.sqrt(variance)
        textbook, p = (_welch_p(difference, v, sums.degrees) for v in (sums.variance, variance))
        # Student's test does not trust a small group's own variance.
        least = np.maximum(least, p)
        reach = margin * np.sqrt(sums.xx / sums.yy)
        low, high = np.maximum(r - reach, -1), np.minimum(r + reach, 1)
    else:
        textbook = least = p.copy()
        textbook[wider > 1] = correlation_p(r[wider > 1], degrees[wider > 1])
        variance = wider * (_RANK_VARIANCE if test == "spearman" else 1) / (degrees - 1)
        centre, reach = np.arctanh(r), _Z_95 * np.sqrt(variance)
        low, high = np.tanh(centre - reach), np.tanh(centre + reach)
    return {
        "n": sums.n,
        "in_group": sums.in_group,
        "effect": r,
        "low": low,
        "high": high,
        "difference": difference,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
        "p_textbook": textbook,
        "p_value": _checked(p, least, sums, checked_below),
        "left_out": why_untested(r, sums.n, degrees, sums.xx, sums.yy),
    }


@np.errstate(divide="ignore", invalid="ignore")
def correlation(
    xy: FloatArray, xx: FloatArray, yy: FloatArray, n: FloatArray, degrees: FloatArray
) -> FloatArray:
    testable = (n >= FEWEST_LINES) & (degrees >= 2)
    return np.where(testable, np.clip(xy / np.sqrt(xx * yy), -1, 1), np.nan)


@np.errstate(divide="ignore", invalid="ignore")
def correlation_p(r: FloatArray, degrees: FloatArray) -> FloatArray:
    p = t_tail(degrees * r * r / (1 - r * r), degrees)
    # Ranks can agree perfectly by chance, in 2 of the n! orders.
    perfect = np.abs(r) > 1 - 1e-12
    p[perfect] = 2 / special.gamma(np.broadcast_to(degrees, r.shape)[perfect] + 3)
    return np.maximum(p, _SMALLEST_P)


def _welch_p(difference: FloatArray, variance: FloatArray, degrees: FloatArray) -> FloatArray:
    p = t_tail(difference**2 / variance, degrees)
    # Groups that each hold one value have no Welch test, but do differ.
    p[(variance == 0) & ~np.isnan(difference)] = 0
    return p


def _checked(p: FloatArray, least: FloatArray, sums: Sums, below: FloatArray) -> FloatArray:
    """A small p becomes that of shuffling the lines, but no less than the `least`.

    Student's t makes p far too small for rare mutations, capped responses and outliers, and a
    little too small for any ranks. No one line counts for more than a usual line could.
    """
    small, p = p < below, p.copy()
    s = Sums(*(column[small] for column in sums))
    z = np.sign(s.xy) * np.maximum(np.abs(s.xy) - s.excess, 0) / np.sqrt(s.spread)
    shuffled = shuffle_tail(z, s.skewness, s.kurtosis, s.n - s.rank)
    p[small] = np.fmax(shuffled, least[small])
    return p


def detectable_correlation(lines: int, tests: int, tissues: int = 1) -> float:
    """The correlation at which a lone true marker among `tests` is found four times in five."""
    degrees = lines - 2 - tissues
    if degrees < 1:
        return 1.0
    threshold = -special.ndtri(FALSE_DISCOVERY_RATE / (2 * max(tests, 1)))
    return float(np.tanh((threshold + _Z_POWER) / np.sqrt(degrees)))
