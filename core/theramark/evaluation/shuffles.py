"""Shuffles that respect patients and tissues, and what they score."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.evaluation.cohort import has_layers
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.prediction import CrossValidation
from theramark.evaluation.scores import TIED, tested_score
from theramark.evaluation.significance import permutation_p_values
from theramark.methods.progress import Progress
from theramark.methods.ranks import spearman, unit_ranks
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.runs.analysis import seeded_rng

# The two nulls: responses are shuffled across all lines, or within each tissue.
FREE, WITHIN_TISSUE = "free", "within_tissue"
# Enough for one true effect among 1,000 tests to pass a false discovery rate of 5%.
MOST_SHUFFLES = 19_999
_FIRST_BLOCK, _LARGEST_BLOCK = 64, 1024
# With fewer ways to shuffle, p cannot fall below 0.05.
_FEWEST_ORDERS = 21
_SHUFFLES_FOR_CENTRE = 200


class Shuffler:
    """Exchanges whole patients, among those with as many lines and, in its null, like tissues."""

    def __init__(self, patients: IntArray, tissues: IntArray, null: str = FREE) -> None:
        strata = tissues * (null == WITHIN_TISSUE)
        lines_of: dict[int, list[int]] = {}
        for line in np.argsort(strata, kind="stable"):
            lines_of.setdefault(patients[line], []).append(line)
        # Patients are ordered by their lines, so the names of tissues never change a shuffle.
        alike: dict[tuple[int, ...], list[list[int]]] = {}
        for lines in sorted(lines_of.values(), key=min):
            alike.setdefault(tuple(strata[lines]), []).append(lines)
        self._classes = [np.array(members) for members in alike.values()]
        self._lines = patients.size
        self._patients = len(lines_of)

    def draw(self, count: int, rng: np.random.Generator) -> IntArray:
        """Shuffles by lines: the line whose response each line receives."""
        keys = rng.random((count, self._patients))
        orders = np.empty((count, self._lines), np.int64)
        start = 0
        for members in self._classes:
            orders[:, members] = members[np.argsort(keys[:, start : start + len(members)])]
            start += len(members)
        return orders

    def has_orders(self, count: int) -> bool:
        """Whether there are at least so many different shuffles."""
        return math.prod(math.factorial(min(len(c), count)) for c in self._classes) >= count

    def skip(self, count: int, rng: np.random.Generator) -> None:
        """Move a PCG64 stream to where drawing `count` shuffles would leave it."""
        assert isinstance(rng.bit_generator, np.random.PCG64)
        rng.bit_generator.advance(count * self._patients)


def most_are_known(tissues: "pd.Series[str]") -> bool:
    """Lines without a tissue are shuffled as one, which rules no tissue out among them."""
    return bool(2 * (tissues == UNKNOWN_TISSUE).sum() <= len(tissues))


def nulls_for(panel: Panel, layers: Sequence[str] = ()) -> tuple[str, ...]:
    """Shuffles within tissue too, if there are several and they leave enough for a test."""
    if not most_are_known(panel.tissues[has_layers(panel, layers, "any")]):
        return (FREE,)
    tissues = pd.factorize(panel.tissues)[0]
    within = Shuffler(np.asarray(panel.patients), tissues, WITHIN_TISSUE)
    can_test = np.ptp(tissues) and within.has_orders(_FEWEST_ORDERS)
    return (FREE, WITHIN_TISSUE) if can_test else (FREE,)


def is_hit(null: FloatArray, observed: float) -> BoolArray:
    """A hit is a shuffle that scores as well as the real data, so a tie counts against those."""
    return null >= observed - TIED


def until_enough(null: FloatArray, observed: float, enough: int | None) -> FloatArray:
    """The scores up to the hit that makes `enough`, or all of them."""
    hits = np.flatnonzero(is_hit(null, observed))
    return null[: hits[enough - 1] + 1] if enough and hits.size >= enough else null


def draw_null(
    score_shuffles: Callable[[int], FloatArray], observed: float, most: int, enough: int | None
) -> FloatArray:
    """The scores of `most` shuffles, or of those up to the hit that makes `enough`.

    `score_shuffles` scores the next so many. How many it is asked for never changes the result.
    """
    null = np.empty(0)
    block = _FIRST_BLOCK if enough else _LARGEST_BLOCK
    while null.size < most:
        null = np.append(null, score_shuffles(min(block, most - null.size)))
        if enough:
            if (hits := int(is_hit(null, observed).sum())) >= enough:
                break
            likely_needed = (enough - hits) * null.size // max(hits, 1)
            block = min(max(likely_needed, _FIRST_BLOCK), 4 * null.size, _LARGEST_BLOCK)
    return until_enough(null, observed, enough)


class Tally(NamedTuple):
    """The outcome of a test. Hits are the shuffles that scored as well as the real data."""

    p_value: float
    shuffles: int
    hits: int

    @classmethod
    def of(cls, null: FloatArray, observed: float, enough: int | None) -> "Tally":
        null = until_enough(null, observed, enough)
        hits = int(is_hit(null, observed).sum())
        return cls(
            float(permutation_p_values(observed, hits, null.size, hits == enough)), null.size, hits
        )


def refitted_null(
    validation: CrossValidation,
    row: int,
    draw: Callable[[int], IntArray],
    observed: float,
    most: int,
    enough: int | None,
) -> FloatArray:
    """`refitted_scores` of the shuffles that `draw_null` asks `draw` for."""
    blocks = []

    def score(count: int) -> FloatArray:
        blocks.append(refitted_scores(validation, row, draw(count)))
        return tested_score(*blocks[-1])

    draw_null(score, observed, most, enough)
    return np.hstack(blocks)


def refitted_scores(validation: CrossValidation, row: int, orders: IntArray) -> FloatArray:
    """Spearman and R² by shuffles, of one drug's model fitted again to each of its `orders`."""
    from theramark.evaluation.scores_kernel import rank_correlations

    response = validation.part.responses[row]
    shuffled, ranks, tolerance = response[orders], unit_ranks(response), 1e-10 * np.ptp(response)
    repeats = []
    for _, predicted, _ in validation.predict(shuffled):
        correlations, errors = np.empty(len(orders)), predicted - shuffled
        rank_correlations(predicted, np.argsort(predicted), ranks, orders, tolerance, correlations)
        unexplained = np.vecdot(errors, errors) / (response.size * response.var())
        repeats.append((correlations, 1 - unexplained))
    return np.asarray(np.mean(repeats, axis=0))


def jointly_refitted_scores(validation: CrossValidation, orders: IntArray) -> FloatArray:
    """Drugs by Spearman and R² by shuffles, which move a line's responses and gaps together."""
    scores = []
    for order in orders:
        shuffled = validation.part.responses[:, order]
        predicted = np.array([values for _, values, _ in validation.predict(shuffled)])
        predicted[:, np.isnan(shuffled)] = np.nan
        unexplained = np.nanmean((predicted - shuffled) ** 2, axis=2) / np.nanvar(shuffled, axis=1)
        scores.append(np.mean([spearman(predicted, shuffled), 1 - unexplained], axis=1))
    return np.array(scores).T


def borrowed_scores(held: HeldOut, row: int, null: str, count: int) -> FloatArray:
    """What chance scores with the markers that a joint model borrows from other drugs.

    A shuffle of all drugs leaves nothing to borrow, so its scores can spread too little. These
    come from the real predictions, and are widened because held-out scores have up to twice the
    variance of a plain correlation: each pair of lines enters them both ways.
    """
    cohort = held.cohort
    measured = cohort.measured[row]
    shuffler = Shuffler(cohort.patients[measured], cohort.tissues[measured], null)
    rng = seeded_rng(held.scheme.seed, "borrowed", cohort.drugs[row], null)
    orders = shuffler.draw(max(count, _SHUFFLES_FOR_CENTRE), rng)
    response, predicted = held.observed[row, measured], held.predicted[row][:, measured]
    correlations = unit_ranks(response)[orders] @ unit_ranks(predicted).mean(axis=0)
    guesses, departures = predicted - response.mean(), response - response.mean()
    covariances = departures[orders] @ guesses.mean(axis=0) / response.size
    scores = np.array([correlations, (2 * covariances - np.mean(guesses**2)) / response.var()])
    centre = scores[:, :_SHUFFLES_FOR_CENTRE].mean(axis=1, keepdims=True)
    return tested_score(*(centre + np.sqrt(2) * (scores[:, :count] - centre)).clip(-1, 1))


def unrefitted_tests(
    held: HeldOut, null: str, most: int, enough: int | None, progress: Progress
) -> Iterator[Tally]:
    """Of each drug's Spearman, for models that never read the tested lines and need no new fit."""
    patients, tissues = held.cohort.patients[held.tested], held.cohort.tissues[held.tested]
    for row, drug in enumerate(held.cohort.drugs):
        progress(row / len(held.observed))
        own = np.isfinite(held.observed[row])
        predicted = unit_ranks(held.predicted[row][:, own]).mean(axis=0)
        response = unit_ranks(held.observed[row, own])
        observed = float(response @ predicted)
        if null == FREE:
            observed /= spread_factors(predicted[None], response, tissues[own]).item()
        rng = seeded_rng(held.scheme.seed, "shuffles", drug, null)
        draw = partial(Shuffler(patients[own], tissues[own], null).draw, rng=rng)
        score = partial(_shuffled_correlations, predicted, response, draw)
        yield Tally.of(draw_null(score, observed, most, enough), observed, enough)


def _shuffled_correlations(
    predicted: FloatArray, response: FloatArray, draw: Callable[[int], IntArray], count: int
) -> FloatArray:
    return response[draw(count)] @ predicted


def across_tissues(held: HeldOut, row: int, spearman: float, r2: float) -> float:
    """A drug's `tested_score`, less what unequal spread adds in a shuffle across tissues."""
    measured = held.cohort.measured[row]
    response, predicted = held.observed[row, measured], held.predicted[row][:, measured]
    tissues = held.cohort.tissues[measured]
    by_ranks = spread_factors(unit_ranks(predicted), unit_ranks(response), tissues).mean()
    by_values = spread_factors(predicted, response, tissues).mean()
    return float(tested_score(min(spearman, spearman / by_ranks), r2 / by_values**2))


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
