"""Does a layer tell anything of a response, beyond tissue and covariates? No model is fitted.

One statistic sums over all features, and finds many weak effects. The other is the strongest single
feature's. Both p-values are those of shuffling lines within tissues, worked out and not drawn, so
they have no floor.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from theramark.arrays import FloatArray, IntArray, unit_rows
from theramark.methods.association import scan
from theramark.methods.covariates import Covariates
from theramark.methods.models.mixed.features import layer_blocks
from theramark.methods.preprocessing import Features
from theramark.methods.progress import Progress, ignore_progress

# The sum's share of the error rate. One marker that matters has a p that can spare a factor of 10.
SUM_SHARE = 0.9
# A direction with so many times the mean variance counts half, or the largest few would decide.
_HALVED_AT = 10
_CANDIDATES = 8
_FEWEST_DEGREES = 4
_SMALLEST_P = 1e-300
_ROUNDING = 1e-9
_HALVINGS = 50


@dataclass(frozen=True, eq=False)
class Residuals:
    """A response's normal `scores` on its own `lines`, less tissue and covariates.

    `tissues` are numbered from 0. `basis` is orthonormal, and spans them and the `covariates`.
    """

    lines: IntArray
    tissues: IntArray
    covariates: FloatArray
    basis: FloatArray
    scores: FloatArray

    @classmethod
    def of(
        cls, response: FloatArray, tissues: IntArray, covariates: FloatArray
    ) -> "Residuals | None":
        """`covariates` is terms by lines. None if they and tissue leave too little to test."""
        lines = np.flatnonzero(~np.isnan(response))
        lines = lines[np.bincount(tissues[lines], minlength=1)[tissues[lines]] > 1]
        if lines.size <= _FEWEST_DEGREES:
            return None
        groups, own = np.unique(tissues[lines], return_inverse=True)[1], covariates[:, lines]
        centred = own - own.mean(axis=1, keepdims=True)
        design = unit_rows(np.vstack([np.eye(groups.max() + 1)[:, groups], centred]))
        _, sizes, directions = np.linalg.svd(design, full_matrices=False)
        basis = directions[sizes > _ROUNDING].T
        # Rounded, so that ties in the response stay ties.
        left = (_less(basis, response[lines]) / (np.ptp(response[lines]) or 1)).round(10)
        if lines.size - basis.shape[1] < _FEWEST_DEGREES or not left.any():
            return None
        return cls(lines, groups, own, basis, _less(basis, _normal_scores(left)))

    @cached_property
    def degrees(self) -> FloatArray:
        """Each tissue's degrees of freedom."""
        return np.asarray(np.bincount(self.tissues, 1 - np.vecdot(self.basis, self.basis)), float)

    @cached_property
    def variances(self) -> FloatArray:
        """Of each line's tissue. Tissues differ in spread, and shuffles within them keep that."""
        squares = np.bincount(self.tissues, self.scores**2)
        return np.asarray(squares / self.degrees.clip(_ROUNDING))[self.tissues]


class SumTest:
    """Whether lines that are alike in a layer have like scores."""

    def __init__(self, similarity: FloatArray, residuals: Residuals) -> None:
        lines, basis, tissues = residuals.lines, residuals.basis, residuals.tissues
        pairs = similarity[lines].take(lines, axis=1)
        # Each tissue's part is made to average 0, whatever its spread.
        levels = np.bincount(tissues, _less_both(basis, pairs).diagonal())
        np.fill_diagonal(pairs, -(levels / residuals.degrees.clip(_ROUNDING))[tissues])
        self.pairs, sds = _less_both(basis, pairs), np.sqrt(residuals.variances)
        weights = np.linalg.eigvalsh(self.pairs * np.outer(sds, sds))
        varied = np.unique(tissues[sds > _ROUNDING])
        degrees = max(round(residuals.degrees[varied].sum()), 1)
        self.weights = weights[np.argsort(-np.abs(weights))[:degrees]]

    def p_values(self, statistics: FloatArray) -> FloatArray:
        """Of `scores @ pairs @ scores`, taking the scores to point in any direction alike."""
        return chance_above_zero(self.weights - statistics[:, None] / self.weights.size)


@np.errstate(divide="ignore", invalid="ignore")
def chance_above_zero(weights: FloatArray) -> FloatArray:
    """For each row, of the weighted sum of squared normal values, by saddlepoint (Kuonen 1999)."""
    lowest, highest = weights.min(axis=1), weights.max(axis=1)
    low, high = 0.5 / lowest, 0.5 / highest
    for _ in range(_HALVINGS):
        point = (low + high) / 2
        tilted = weights / (1 - 2 * point[:, None] * weights)
        is_above = tilted.sum(axis=1) > 0
        low, high = np.where(is_above, low, point), np.where(is_above, point, high)
    w = np.sign(point) * np.sqrt(np.log1p(-2 * point[:, None] * weights).sum(axis=1).clip(0))
    u = point * np.sqrt(2 * np.vecdot(tilted, tilted))
    z = np.where(np.abs(w) < 1e-4, 0, w + np.log(u / w) / w)
    # Beyond the range of the weights, the approximation has nothing to say.
    is_inside = (lowest < -_ROUNDING) & (highest > _ROUNDING)
    return np.where(
        is_inside, special.ndtr(-z).clip(_SMALLEST_P), np.where(highest > _ROUNDING, 1, np.nan)
    )


class LayerTest:
    """Of lines that all have the layer. A `binary` one is tested for single features only."""

    def __init__(self, features: Features, tissues: IntArray, *, binary: bool) -> None:
        self._features, self._binary = features, binary
        self.tissues = np.unique(tissues, return_inverse=True)[1]
        self._members = np.eye(self.tissues.max() + 1)[self.tissues]

    def p_values(
        self, responses: FloatArray, covariates: Covariates, progress: Progress = ignore_progress
    ) -> FloatArray:
        """`responses` is drugs by lines, with a value for one line of each patient at most.

        A drug that cannot be tested gets NaN.
        """
        found = {
            row: Residuals.of(response, self.tissues, covariates.values[covariates.of_drug(row)])
            for row, response in enumerate(responses)
        }
        tested = {row: residuals for row, residuals in found.items() if residuals}
        p_values = np.full(len(responses), np.nan)
        for (row, residuals), best in zip(
            tested.items(), self.strongest(list(tested.values())), strict=True
        ):
            progress(row / len(responses))
            p_values[row] = self.combined(self._sum_p(residuals), best)
        return p_values

    def combined(self, of_sum: FloatArray | float, of_best: FloatArray | float) -> FloatArray:
        """By Simes's rule, with weights."""
        either = np.minimum(of_sum / SUM_SHARE, of_best / (1 - SUM_SHARE))
        return np.where(np.isnan(of_sum), of_best, np.minimum(either, np.maximum(of_sum, of_best)))

    @cached_property
    def similarity(self) -> FloatArray:
        """Lines by lines, with zeros on the diagonal."""
        products = np.zeros((self.tissues.size,) * 2)
        for _, values in self._within_tissues():
            products += values.T @ values
        limit = _HALVED_AT * (products.diagonal().mean() or 1)
        flattened = np.linalg.solve(products + limit * np.eye(len(products)), products)
        lengths = np.sqrt(flattened.diagonal().clip(_ROUNDING))
        similarity: FloatArray = flattened / np.outer(lengths, lengths)
        np.fill_diagonal(similarity, 0)
        return similarity

    def strongest(self, tested: list[Residuals]) -> FloatArray:
        """For each, the least p of a single feature, times their number. NaN without any."""
        scores, variances = np.zeros((2, len(tested), self.tissues.size))
        for row, residuals in enumerate(tested):
            scores[row, residuals.lines] = residuals.scores
            variances[row, residuals.lines] = residuals.variances
        kept, strengths = [np.empty(0, np.int64)], [np.empty((len(tested), 0))]
        for features, values in self._within_tissues():
            kept.append(features)
            strengths.append((scores @ values.T) ** 2 / (variances @ values.T**2).clip(_ROUNDING))
        features = np.concatenate(kept)
        if not features.size:
            return np.full(len(tested), np.nan)
        count = min(_CANDIDATES, features.size)
        best = [np.argpartition(row, -count)[-count:] for row in np.hstack(strengths)]
        least = [self._least_p(features[own], one) for own, one in zip(best, tested, strict=True)]
        return np.asarray(np.array(least) * features.size).clip(max=1)

    def _sum_p(self, residuals: Residuals) -> float:
        if self._binary:
            return np.nan
        test, scores = SumTest(self.similarity, residuals), residuals.scores
        return float(test.p_values(np.array([scores @ test.pairs @ scores]))[0])

    def _least_p(self, features: IntArray, residuals: Residuals) -> float:
        """As the explorer tests a pair, which allows for rare mutations and skewed values."""
        lines = self._features.lines[residuals.lines]
        values = scan.Features(pd.DataFrame(self._features.matrix[np.ix_(features, lines)].T))
        design = scan.Design(residuals.scores[None], residuals.tissues)
        covariates = residuals.covariates[None] if residuals.covariates.size else None
        stages = scan.run_test(values, np.arange(features.size), design, "pearson", covariates)
        return float(np.fmin.reduce(stages[-1]["p_value"], axis=None, initial=1))

    def _within_tissues(self) -> Iterator[tuple[IntArray, FloatArray]]:
        """Blocks of features that vary within tissues, less the tissues' means and of length 1."""
        lines, shares = np.arange(self.tissues.size), self._members / self._members.sum(axis=0)
        for block in layer_blocks(self._features, lines, lines.size, binary=self._binary):
            values = block.values - (block.values @ shares).take(self.tissues, axis=1)
            lengths = np.sqrt(np.vecdot(values, values))
            varies = lengths > 1e-6
            yield block.kept[varies], values[varies] / lengths[varies, None]


def _normal_scores(values: FloatArray) -> FloatArray:
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(special.ndtri((counts.cumsum() - (counts - 1) / 2) / (values.size + 1)))[
        place
    ]


def _less(basis: FloatArray, values: FloatArray) -> FloatArray:
    return np.asarray(values - basis @ (basis.T @ values))


def _less_both(basis: FloatArray, symmetric: FloatArray) -> FloatArray:
    """Less the `basis`, in its rows and in its columns."""
    return _less(basis, _less(basis, symmetric).T)
