"""From sums of residuals to effects, intervals and p-values, or to why a pair has none."""

from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from theramark.arrays import FloatArray
from theramark.methods.association.spreads import widening
from theramark.methods.significance import FALSE_DISCOVERY_RATE, SMALLEST_P

Method = Literal["pearson", "spearman"]
Test = Literal["pearson", "spearman", "welch"]
_Z_95 = special.ndtri(0.975)
_Z_POWER = special.ndtri(0.8)
# Fieller's allowance for the wider spread of a rank correlation.
_RANK_VARIANCE = 1.06

# Where Hill's expansion agrees with the exact tail to nine digits.
_MANY_DEGREES, _MODERATE = 100, 0.1
# About how far the kurtosis of r falls below a normal's with 30 lines.
_LIGHTEST = 0.2

FEWEST_LINES = 5
IN_A_GROUP = "A group that is adjusted for was chosen by this feature's values"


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
    return np.maximum(p, SMALLEST_P)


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


def t_tail(t_squared: FloatArray, degrees: FloatArray) -> FloatArray:
    """P(|T| > t). Most pairs take Hill's expansion (1970, algorithm 395), which is much quicker."""
    half = degrees - 0.5
    b = 48 * half * half
    ratio = np.log1p(t_squared / degrees)
    y = half * ratio
    series = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b)
    p: FloatArray = special.erfc(((series + y + 3) / b + 1) * np.sqrt(0.5 * y))
    degrees = np.broadcast_to(degrees, p.shape)
    exact = (degrees < _MANY_DEGREES) | (ratio > _MODERATE)
    p[exact] = 2 * special.stdtr(degrees[exact], -np.sqrt(t_squared[exact]))
    return p


def shuffle_tail(
    z: FloatArray, skewness: FloatArray, kurtosis: FloatArray, degrees: FloatArray
) -> FloatArray:
    """Twice the tail beyond `z` of a standardised distribution of this shape.

    It is the beta distribution with these moments (Zhou and Wright 2015). Where the tails are too
    heavy for any beta, it is the heavier of a gamma of this skewness and a t of this kurtosis.
    """
    skewness, z = skewness * np.sign(z), np.abs(z)
    # A few lines that outweigh the rest give light tails, but a beta that light ends too soon.
    # So it may be lighter than `_LIGHTEST` only as far as normal values with these degrees are.
    room = np.minimum(1.5 * skewness**2 - kurtosis, np.maximum(_LIGHTEST, 6 / (degrees + 2)))
    kurtosis = 1.5 * skewness**2 - room
    light = room > 1e-9
    tail = np.empty(z.size)
    tail[light] = _beta_tail(z[light], skewness[light], kurtosis[light], room[light])
    tail[~light] = _heavy_tail(z[~light], skewness[~light], kurtosis[~light])
    return np.minimum(2 * tail, 1)


def _beta_tail(
    z: FloatArray, skewness: FloatArray, kurtosis: FloatArray, room: FloatArray
) -> FloatArray:
    total = np.maximum(3 * (kurtosis - skewness**2 + 2) / room, 1e-9)
    width = np.sqrt(((total + 2) * skewness) ** 2 + 16 * (total + 1))
    mean = 0.5 * (1 - (total + 2) * skewness / width)
    above = np.clip(1 - mean - 2 * z / width, 0, 1)
    tail: FloatArray = special.betainc(total * (1 - mean), total * mean, above)
    return tail


def _heavy_tail(z: FloatArray, skewness: FloatArray, kurtosis: FloatArray) -> FloatArray:
    shape = 4 / np.maximum(skewness, 1e-3) ** 2
    degrees = 4 + 6 / np.maximum(kurtosis, 1e-9)
    gamma = special.gammaincc(shape, shape + z * np.sqrt(shape))
    student = special.stdtr(degrees, -z * np.sqrt(degrees / (degrees - 2)))
    tail: FloatArray = np.maximum(gamma, student)
    return tail


class Untested(IntEnum):
    FEW_LINES = 0
    FEW_LEFT = 1
    FLAT_RESPONSE = 2
    FLAT_FEATURE = 3
    FEW_CARRIERS = 4
    NO_GENERAL = 5


_ALWAYS = {
    Untested.FEW_LINES: f"Fewer than {FEWEST_LINES} lines of different patients have the values",
    Untested.FEW_LEFT: "Too few lines are left after the adjustment",
    Untested.NO_GENERAL: "Too few unrelated drugs give a general sensitivity",
}
_RAW = {
    Untested.FLAT_RESPONSE: "The response is the same in all lines that have the feature",
    Untested.FLAT_FEATURE: "The feature is the same in all lines that have the response",
    Untested.FEW_CARRIERS: "Only one line with the response carries the feature, or lacks it",
}
_ADJUSTED = {
    Untested.FLAT_RESPONSE: "The response varies only with what is adjusted for",
    Untested.FLAT_FEATURE: "The feature varies only with what is adjusted for",
    Untested.FEW_CARRIERS: "Too few lines with and without the feature are left to compare",
}
_WORDS = pd.Index([*_ALWAYS.values(), *_RAW.values(), *_ADJUSTED.values(), IN_A_GROUP])
_PLACES = np.array(
    [[_WORDS.get_loc((_ALWAYS | own)[why]) for why in Untested] for own in (_RAW, _ADJUSTED)]
)


def why_untested(
    r: FloatArray, n: FloatArray, degrees: FloatArray, xx: FloatArray, yy: FloatArray
) -> FloatArray:
    """An `Untested` where `r` is missing, and NaN elsewhere."""
    why, missing = np.full(r.shape, np.nan), np.isnan(r)
    if missing.any():
        n, degrees, xx, yy = (np.broadcast_to(a, r.shape)[missing] for a in (n, degrees, xx, yy))
        causes = [n < FEWEST_LINES, degrees < 2, np.isnan(yy), np.isnan(xx)]
        why[missing] = np.select(causes, list(Untested)[:4], Untested.FEW_CARRIERS)
    return why


def in_words(raw: FloatArray, adjusted: FloatArray | None = None) -> "pd.Categorical[str]":
    """The reasons as text. A pair that has no raw test either is given that one's reason."""
    why = raw if adjusted is None else adjusted
    codes, missing = np.full(why.size, -1, np.int8), ~np.isnan(why)
    only_adjusted = np.isnan(raw[missing])
    first = np.where(only_adjusted, why[missing], raw[missing])
    codes[missing] = _PLACES[only_adjusted.astype(np.int64), first.astype(np.int64)]
    return pd.Categorical.from_codes(codes, _WORDS)
