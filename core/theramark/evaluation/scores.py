"""The scores of held-out predictions, each with one meaning, and their one kind of interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theramark.arrays import FloatArray, IntArray
from theramark.evaluation.cohort import sum_by_group
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.splits import NO_FOLD
from theramark.methods.ranks import unit_ranks

ERROR_RATE = 0.05
# A line moves a score by being predicted and by being trained on, and leaving it out of the score
# shows only the first. With no signal the two are alike, so the variance is doubled.
_TRAINING_ALLOWANCE = 2
# Scores closer than this differ only by rounding.
TIED = 1e-9


@dataclass(frozen=True, eq=False)
class Score:
    """A value for each drug, and its weight in a mean over drugs.

    `shifts` is drugs by `groups`, which are usually patients: the change on leaving one out, or
    NaN where it has no response. Means and differences leave the same group out of every term.
    """

    values: FloatArray
    weights: FloatArray
    shifts: FloatArray
    groups: IntArray

    def __sub__(self, other: "Score") -> "Score":
        """Of two models on the same drugs and lines."""
        return Score(
            self.values - other.values, self.weights, self.shifts - other.shifts, self.groups
        )

    def mean(self) -> "Score":
        """Over the drugs that have a value, as a score with one row."""
        weights = np.where(np.isnan(self.values), 0, self.weights)
        shares = weights / (weights.sum() or np.nan)
        shifts = shares @ np.nan_to_num(self.shifts)
        shifts[np.isnan(self.shifts).all(axis=0)] = np.nan
        value = np.array([shares @ np.nan_to_num(self.values)])
        return Score(value, np.ones(1), shifts[None], self.groups)

    @classmethod
    def stack(cls, scores: Sequence["Score"]) -> "Score":
        """The rows of all, which may be of different lines."""
        groups = np.unique(np.concatenate([score.groups for score in scores]))
        shifts = [np.full((score.values.size, groups.size), np.nan) for score in scores]
        for score, rows in zip(scores, shifts, strict=True):
            rows[:, np.searchsorted(groups, score.groups)] = score.shifts
        values, weights = np.hstack([(score.values, score.weights) for score in scores])
        return cls(values, weights, np.vstack(shifts), groups)

    def interval(
        self, error_rate: float = ERROR_RATE, *, refitted: bool = True
    ) -> tuple[FloatArray, FloatArray]:
        """The jackknife's t interval. `refitted` says that the lines also trained the models."""
        variance = np.nansum(self.shifts**2, axis=1) * (_TRAINING_ALLOWANCE if refitted else 1)
        freedom = np.isfinite(self.shifts).sum(axis=1) - 1
        margin = np.sqrt(variance) * special.stdtrit(freedom, 1 - error_rate / 2)
        return self.values - margin, self.values + margin


def spearman(held: HeldOut) -> Score:
    """Spearman's correlation of each repeat's pooled predictions, averaged over repeats.

    It is the score of Rydenfelt et al. (2019), and is biased below zero: a fold's training mean
    moves against its held-out responses. A model that stays near that mean suffers most.
    """
    predicted, observed = unit_ranks(held.predicted), unit_ranks(held.observed)[:, None]
    whole = np.vecdot(predicted, observed)
    products, *squares = (
        sum_by_group(terms, held.groups)
        for terms in (predicted * observed, predicted**2, observed**2)
    )
    lengths = np.sqrt(((1 - squares[0]) * (1 - squares[1])).clip(TIED))
    without = (whole[..., None] - products) / lengths
    return _score(held, whole.mean(axis=1), without.mean(axis=1))


def spearman_within_folds(held: HeldOut) -> Score:
    """Pairs of lines in one fold, ranked rightly less wrongly, weighted by their gap in rank.

    Over all pairs that is Spearman's correlation, with tied predictions ordered at random. It
    compares only what one fitted model said, so knowing nothing gives 0 whatever the model.
    """
    return _of_pairs(held, by_gap=True)


def concordance(held: HeldOut) -> FloatArray:
    """The share of pairs in one fold that are ranked rightly, with tied predictions as half."""
    return (1 + _of_pairs(held, by_gap=False).values) / 2


def pve(held: HeldOut) -> Score:
    """The proportion of variance explained, 1 − SSE/SST, of Knowles et al. (2019)."""
    return _explained(held, *squared_errors(held))


def squared_errors(held: HeldOut) -> tuple[FloatArray, FloatArray]:
    """Of each prediction and of its fold's training mean, in that fold's training SDs."""
    counts = (held.fold_of != NO_FOLD) & (held.training_sd > 0)
    observed, sd = held.observed[:, None], np.where(counts, held.training_sd, 1)
    errors, totals = ((observed - guess) / sd for guess in (held.predicted, held.training_mean))
    return np.where(counts, errors**2, 0), np.where(counts, totals**2, 0)


def r2(held: HeldOut) -> Score:
    """1 − SSE/SST about the mean of all lines, averaged over repeats."""
    observed = held.observed[:, None]
    totals = (observed - np.nanmean(observed, axis=2, keepdims=True)) ** 2
    errors = (observed - held.predicted) ** 2
    return _explained(held, *np.nan_to_num(np.broadcast_arrays(errors, totals)))


def r2_apart_from_level(held: HeldOut) -> Score:
    """Once predictions are moved to the mean, which a model of other tissues cannot know."""
    level = np.nanmean(held.observed[:, None] - held.predicted, axis=2, keepdims=True)
    return r2(replace(held, predicted=held.predicted + level))


SCORES = {
    "spearman": spearman,
    "spearman_within_folds": spearman_within_folds,
    "pve": pve,
    "r2": r2,
}
# Those that every kind gives, for each drug and over all.
REPORTED = ("spearman", "spearman_within_folds", "pve")


def with_interval(
    name: str, score: Score, error_rate: float = ERROR_RATE, *, refitted: bool = True
) -> dict[str, Any]:
    """The columns `name`, `name_low` and `name_high` of one of `SCORES`, or of a difference."""
    low, high = score.interval(error_rate, refitted=refitted)
    if name == "spearman_within_folds":
        low, high = _as_wilson(score.values, high - score.values)
    if name in SCORES:
        low, high = np.clip([low, high], -1 if name.startswith("spearman") else None, 1)
    return {name: score.values, f"{name}_low": low, f"{name}_high": high}


def _as_wilson(values: FloatArray, margin: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Wilson's interval, for a mean of ±1 whose `margin` was estimated at `values`.

    Such a mean varies less near ±1. With a few lines, a lucky score would else look certain.
    """
    squared_at_zero = margin**2 / (1 - values**2).clip(TIED)
    reach = np.sqrt(margin**2 + squared_at_zero**2)
    return (values - reach) / (1 + squared_at_zero), (values + reach) / (1 + squared_at_zero)


def tested_score(spearman: ArrayLike, r2: ArrayLike) -> FloatArray:
    """The higher of Spearman and a positive R², which is what shuffles must match.

    R² is usually near the square of Spearman, so this is usually Spearman. But ranks alone miss a
    marker that sets a few lines apart, as the other lines are then ordered by chance.
    """
    explained = np.asarray(r2, np.float64)
    return np.asarray(np.maximum(spearman, np.where(explained > TIED, explained, -np.inf)))


def pair_sums(held: HeldOut, groups: IntArray, *, by_gap: bool) -> tuple[FloatArray, FloatArray]:
    """Over the pairs of lines in one fold: what is ranked rightly less wrongly, and all of it.

    Both are drugs by `groups` (from 0), of the pairs that touch the group, and last of all pairs.
    `groups` is by lines, or has the shape of the predictions.
    """
    from theramark.evaluation.scores_kernel import add_pairs

    gains, totals = np.zeros((2, len(held.observed), int(groups.max()) + 2))
    by_fold = np.argsort(held.fold_of.astype(np.int8), kind="stable")
    group_of = np.array(np.broadcast_to(groups, by_fold.shape), order="C")
    ranks = np.ascontiguousarray(unit_ranks(held.observed))
    predicted = np.ascontiguousarray(held.predicted)
    add_pairs(ranks, predicted, held.fold_of, by_fold, group_of, by_gap, gains, totals)
    return gains, totals


def warm_up() -> None:
    """Compile or load the kernel of `pair_sums`."""
    from theramark.evaluation.scores_kernel import add_pairs

    nothing, no_lines = np.empty((0, 0)), np.empty((0, 0, 0), np.int64)
    add_pairs(nothing, np.empty((0, 0, 0)), no_lines, no_lines, no_lines, True, nothing, nothing)


def _of_pairs(held: HeldOut, *, by_gap: bool) -> Score:
    gains, totals = pair_sums(held, np.unique(held.groups, return_inverse=True)[1], by_gap=by_gap)
    return _score(held, *_ratios(gains[:, -1:], totals[:, -1:], gains[:, :-1], totals[:, :-1]))


def _explained(held: HeldOut, errors: FloatArray, totals: FloatArray) -> Score:
    gains, totals = sum_by_group(np.array([totals - errors, totals]).sum(axis=2), held.groups)
    gain, total = gains.sum(axis=1, keepdims=True), totals.sum(axis=1, keepdims=True)
    return _score(held, *_ratios(gain, total, gains, totals), weights=total[:, 0])


def _ratios(
    gain: FloatArray, total: FloatArray, group_gains: FloatArray, group_totals: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each drug's gain over its total, and the same without each group."""
    values = gain / np.where(total > 0, total, np.nan)
    rest = total - group_totals
    without = np.where(rest > 1e-12 * total, (gain - group_gains) / rest.clip(1e-300), 0)
    return values[:, 0], without


def _score(
    held: HeldOut, values: FloatArray, without: FloatArray, weights: FloatArray | None = None
) -> Score:
    # A model that predicts the mean scores 0, and not what rounding leaves.
    values, without = (np.where(np.abs(x) < TIED, 0, x) for x in (values, without))
    present = sum_by_group(np.isfinite(held.observed), held.groups) > 0
    shifts = np.where(present, without - values[:, None], np.nan)
    weights = np.ones(values.size) if weights is None else weights
    return Score(values, weights, shifts, np.unique(held.groups))
