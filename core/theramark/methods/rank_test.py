"""Spearman correlations of predictions that no shuffle changes, and their permutation tests.

A model that never read the tested responses needs no new fit, so a shuffle is one dot product.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.permutation import ENOUGH_HITS, Shuffler, draw_null, is_hit
from theramark.methods.significance import permutation_p_values

# Enough for one true hit among 1,000 tests to pass a false discovery rate of 5%.
MOST_SHUFFLES = 19_999
# Values closer than this share of their size differ only by rounding, which must not rank them.
_TIED = 1e-11


class Tally(NamedTuple):
    """`chance` is the mean score of the first shuffles, which early stopping cannot select."""

    p_value: float
    shuffles: int
    hits: int
    chance: float


def unit_ranks(values: FloatArray) -> FloatArray:
    """Mid-ranks along the last axis, centred and of norm 1. The product of two is their Spearman.

    Constant values get zeros.
    """
    order = np.argsort(values)
    ascending = np.take_along_axis(values, order, -1)
    rises = np.diff(ascending) > _TIED * np.abs(ascending[..., 1:])
    size = values.shape[-1]
    first, last = np.zeros(values.shape), np.full(values.shape, size - 1.0)
    first[..., 1:] = np.maximum.accumulate(rises * np.arange(1, size), -1)
    ends = np.where(rises, np.arange(size - 1), size - 1)
    last[..., :-1] = np.minimum.accumulate(ends[..., ::-1], -1)[..., ::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, first + last - (size - 1), -1)
    return np.asarray(ranks / np.maximum(np.linalg.norm(ranks, axis=-1, keepdims=True), 1))


def shuffle_test(
    score: Callable[[IntArray], FloatArray],
    observed: float,
    shuffler: Shuffler,
    rng: np.random.Generator,
    most: int,
    *,
    early_stop: bool = True,
) -> Tally:
    """One-sided. `score` takes shuffles by lines, as `Shuffler.draw` gives them."""
    wanted = ENOUGH_HITS if early_stop else None
    null = draw_null(lambda count: score(shuffler.draw(count, rng)), observed, most, wanted)
    hits = int(is_hit(null, observed).sum())
    outcome = (observed, hits, null.size, hits == wanted)
    p_value = float(permutation_p_values(*map(np.array, outcome)))
    return Tally(p_value, null.size, hits, float(null[:ENOUGH_HITS].mean()))


def rank_test(
    predicted_ranks: FloatArray,
    response_ranks: FloatArray,
    shuffler: Shuffler,
    rng: np.random.Generator,
    most: int,
    *,
    early_stop: bool = True,
    spread: float = 1.0,
) -> Tally:
    """The mean of several models' `unit_ranks` tests the mean of their Spearman correlations.

    `spread` is from `spread_factors`, for a shuffle across tissues.
    """
    return shuffle_test(
        lambda orders: response_ranks[orders] @ predicted_ranks,
        float(response_ranks @ predicted_ranks) / spread,
        shuffler,
        rng,
        most,
        early_stop=early_stop,
    )
