"""Does a layer tell anything of a response, beyond tissue and covariates? No model is fitted.

One statistic sums over all features, and finds many weak effects. The other is the strongest single
feature's. Both p-values are those of shuffling lines within tissues, worked out and not drawn, so
their only floor is the number of different shuffles.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special
from scipy.sparse import csr_array

from theramark.arrays import FloatArray, IntArray, unit_rows
from theramark.methods.association.few_pairs import adjusted_sums
from theramark.methods.association.scan import checked_below
from theramark.methods.association.statistics import estimates
from theramark.methods.covariates import Covariates
from theramark.methods.models.mixed.features import layer_blocks
from theramark.methods.preprocessing import Features
from theramark.methods.progress import Progress, ignore_progress
from theramark.methods.significance import SMALLEST_P
from theramark.methods.tails import DrawnSums, QuadraticForm

# So many of a drug's strongest features get a p.
CANDIDATES = 8
# The sum's share of the error rate. One marker that matters has a p that can spare a factor of 10.
SUM_SHARE = 0.9
# A direction with so many times the mean variance counts half, or the largest few would decide.
_HALVED_AT = 10
# Similarities are capped at so many times their root mean square.
_MOST_ALIKE = 3
# Up to so many, a p is exact, for scores rounded to so many steps on each side of 0.
_FEW_CARRIERS, _STEPS = 12, 64
# A tissue's spread is judged as if it had so many more lines, of the common spread.
_BORROWED_LINES = 3
_FEWEST_DEGREES = 4
_ROUNDING = 1e-9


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
    least_p: float

    @classmethod
    def of(
        cls,
        response: FloatArray,
        tissues: IntArray,
        covariates: FloatArray,
        origins: IntArray | None = None,
    ) -> "Residuals | None":
        """`covariates` is terms by lines. None if they and tissue leave too little to test."""
        lines = np.flatnonzero(~np.isnan(response))
        lines = lines[np.bincount(tissues[lines], minlength=1)[tissues[lines]] > 1]
        if lines.size <= _FEWEST_DEGREES:
            return None
        groups = np.unique(tissues[lines], return_inverse=True)[1]
        values, own = _spanning_one(response[lines]), _spanning_one(covariates[:, lines])
        # A capped response and a feature may both follow a covariate, and not in a straight line.
        own = np.vstack([own, *(_normal_scores(row) for row in own if np.unique(row).size > 2)])
        design = unit_rows(np.vstack([np.eye(groups.max() + 1)[:, groups], own]))
        _, sizes, directions = np.linalg.svd(design, full_matrices=False)
        basis = directions[sizes > _ROUNDING].T
        # Rounded, so that ties in the response stay ties.
        left = _less(basis, values).round(10)
        if lines.size - basis.shape[1] < _FEWEST_DEGREES or not left.any():
            return None
        scores = _less(basis, _normal_scores(left))
        if origins is not None:
            scores = _less(basis, _evened(scores, origins[lines]))
        return cls(lines, groups, own, basis, scores, _least_p(values, groups))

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
        basis, tissues = residuals.basis, residuals.tissues
        pairs = similarity.take(residuals.lines, axis=0).take(residuals.lines, axis=1)
        whole, along = np.vdot(pairs, pairs), pairs @ basis
        # Each tissue's part is made to average 0, whatever its spread.
        levels = np.bincount(tissues, np.vecdot(basis, along + _less(basis, along)))
        diagonal = (levels / residuals.degrees.clip(_ROUNDING))[tissues]
        np.fill_diagonal(pairs, diagonal)
        along += diagonal[:, None] * basis
        # This takes the basis out of the rows and the columns at once.
        half = (along + _less(basis, along)) / 2
        pairs -= np.hstack([basis, half]) @ np.hstack([half, basis]).T
        self._sds = np.sqrt(residuals.variances)
        pairs *= self._sds
        pairs *= self._sds[:, None]
        degrees = round(residuals.degrees[np.unique(tissues[self._sds > 1e-6])].sum())
        varies = degrees > 1 and np.vdot(pairs, pairs) > _ROUNDING * whole
        self._pairs, self._null = pairs, QuadraticForm(pairs, degrees) if varies else None

    def statistics(self, scores: FloatArray) -> FloatArray:
        """For each row: the residuals' scores, or a shuffle of them."""
        standard = scores / self._sds.clip(1e-6)
        return np.asarray(np.vecdot(standard @ self._pairs, standard))

    def p_values(self, statistics: FloatArray) -> FloatArray:
        """NaN if every shuffle gives the same."""
        return self._null.chance_above(statistics) if self._null else statistics * np.nan


class FeatureTest:
    """Of single features, as the explorer tests a pair. There are `tried` features in all."""

    def __init__(self, features: Features, residuals: Residuals, tried: int) -> None:
        self._features, self._residuals, self._tried = features, residuals, tried

    def p_values(self, features: IntArray, scores: FloatArray) -> FloatArray:
        """Rows of `scores` by `features`."""
        own = self._residuals
        values = self._features.matrix[np.ix_(features, self._features.lines[own.lines])]
        sums = adjusted_sums(values, scores, own.tissues, own.covariates)
        below = checked_below(scores, "pearson")[:, None]
        return np.asarray(np.fmin(estimates(sums, "pearson", below)["p_value"], 1))

    def corrected(self, p_values: FloatArray) -> FloatArray:
        """For the choice of the least among all features."""
        return np.minimum(p_values * self._tried, 1)


class CarrierTest(FeatureTest):
    """Of binary features, whose rarer value is marked in `carriers`: features by lines.

    With few carriers the tail is exact. A feature does not count against a p that no shuffle
    could give it (Tarone 1990).
    """

    def __init__(self, features: Features, residuals: Residuals, carriers: csr_array) -> None:
        super().__init__(features, residuals, carriers.shape[0])
        tissues, sizes = residuals.tissues, np.bincount(residuals.tissues)
        self._carriers = carriers[:, residuals.lines]
        self._counts = self._carriers @ np.eye(sizes.size, dtype=np.int64)[tissues]
        is_adjusted = residuals.basis.shape[1] > sizes.size
        self.is_exact = (self._counts.sum(axis=1) <= _FEW_CARRIERS) & (not is_adjusted)
        self._step = np.abs(residuals.scores).max() / _STEPS
        steps = (residuals.scores / self._step).round().astype(np.int64)
        groups = [steps[tissues == tissue] for tissue in range(sizes.size)]
        self._null = DrawnSums(groups, _FEW_CARRIERS)
        self._floors = self._null.least_p_values(self._counts)
        self._ordered_floors = np.sort(self._floors)

    def p_values(self, features: IntArray, scores: FloatArray) -> FloatArray:
        found, is_exact = np.empty((len(scores), features.size)), self.is_exact[features]
        if not is_exact.all():
            found[:, ~is_exact] = super().p_values(features[~is_exact], scores)
        for place in np.flatnonzero(is_exact):
            start, stop = self._carriers.indptr[features[place] + np.arange(2)]
            steps = (scores[:, self._carriers.indices[start:stop]] / self._step).round()
            sums = steps.sum(axis=1).astype(np.int64)
            found[:, place] = self._null.p_values(self._counts[features[place]], sums)
        return np.maximum(found, self._floors[features])

    def corrected(self, p_values: FloatArray) -> FloatArray:
        able = np.searchsorted(self._ordered_floors, p_values * (1 + _ROUNDING))
        return np.asarray(p_values * able.clip(1)).clip(max=1)


class LayerTest:
    """Of lines that all have the layer. A `binary` one is tested for single features only.

    A test that ignores tissue is given the real ones as `origins`, to allow for their spreads.
    """

    def __init__(
        self,
        features: Features,
        tissues: IntArray,
        *,
        binary: bool,
        origins: IntArray | None = None,
    ) -> None:
        self._features, self.binary, self._origins = features, binary, origins
        self.tissues = np.unique(tissues, return_inverse=True)[1]
        self._members = np.eye(self.tissues.max() + 1)[self.tissues]

    def p_values(
        self, responses: FloatArray, covariates: Covariates, progress: Progress = ignore_progress
    ) -> FloatArray:
        """`responses` is drugs by lines, with a value for one line of each patient at most.

        A drug that cannot be tested gets NaN.
        """
        found = {
            row: Residuals.of(
                response, self.tissues, covariates.values[covariates.of_drug(row)], self._origins
            )
            for row, response in enumerate(responses)
        }
        tested = {row: residuals for row, residuals in found.items() if residuals}
        p_values = np.full(len(responses), np.nan)
        if not self.kept.size:
            return p_values
        scores, variances = np.zeros((2, len(tested), self.tissues.size))
        for place, own in enumerate(tested.values()):
            scores[place, own.lines], variances[place, own.lines] = own.scores, own.variances
        for (row, own), best in zip(
            tested.items(), self._strongest(scores, variances), strict=True
        ):
            progress(row / len(responses))
            single, of_sum = self.feature_test(own), np.full(1, np.nan)
            of_best = single.corrected(single.p_values(best, own.scores[None]).min(axis=1))
            if not self.binary:
                whole = SumTest(self.similarity, own)
                of_sum = whole.p_values(whole.statistics(own.scores[None]))
            p_values[row] = combined(of_sum, of_best, own).item()
        return p_values

    def feature_test(self, residuals: Residuals) -> FeatureTest:
        if self.binary:
            return CarrierTest(self._features, residuals, self._carriers)
        return FeatureTest(self._features, residuals, self.kept.size)

    @cached_property
    def kept(self) -> IntArray:
        """The features that vary within tissues."""
        return np.concatenate([np.empty(0, np.int64), *(kept for kept, _ in self.blocks())])

    @cached_property
    def similarity(self) -> FloatArray:
        """Lines by lines, with zeros on the diagonal."""
        products = np.zeros((self.tissues.size,) * 2)
        for _, values in self.blocks():
            products += values.T @ values
        limit = _HALVED_AT * (products.diagonal().mean() or 1)
        flattened = np.linalg.solve(products + limit * np.eye(len(products)), products)
        lengths = np.sqrt(flattened.diagonal().clip(_ROUNDING))
        similarity: FloatArray = flattened / np.outer(lengths, lengths)
        np.fill_diagonal(similarity, 0)
        # Or one pair of near twins that both respond would pass for a pattern.
        most = _MOST_ALIKE * np.sqrt(np.vdot(similarity, similarity) / similarity.size)
        return similarity.clip(-most, most)

    @cached_property
    def _carriers(self) -> csr_array:
        """A gap counts as the commoner value. Features that are not `kept` have no carriers."""
        matrix, lines = self._features.matrix, self._features.lines
        ones, zeros = ((matrix == value)[:, lines] for value in (1, 0))
        rarer = np.where((ones.sum(axis=1) <= zeros.sum(axis=1))[:, None], ones, zeros)
        return csr_array(rarer & np.isin(np.arange(len(matrix)), self.kept)[:, None])

    def _strongest(self, scores: FloatArray, variances: FloatArray) -> list[IntArray]:
        """The few features that are worth a test, for each row."""
        strengths = np.hstack(
            [(scores @ x.T) ** 2 / (variances @ x.T**2).clip(_ROUNDING) for _, x in self.blocks()]
        )
        count = min(CANDIDATES, self.kept.size)
        return [self.kept[np.argpartition(row, -count)[-count:]] for row in strengths]

    def blocks(self) -> Iterator[tuple[IntArray, FloatArray]]:
        """Blocks of features that vary within tissues, less the tissues' means and of length 1."""
        lines, shares = np.arange(self.tissues.size), self._members / self._members.sum(axis=0)
        for block in layer_blocks(self._features, lines, lines.size, binary=self.binary):
            values = block.values - (block.values @ shares).take(self.tissues, axis=1)
            lengths = np.sqrt(np.vecdot(values, values))
            varies = lengths > 1e-6
            yield block.kept[varies], values[varies] / lengths[varies, None]


def combined(of_sum: FloatArray, of_best: FloatArray, residuals: Residuals) -> FloatArray:
    """By Simes's rule, with weights."""
    either = np.minimum(of_sum / SUM_SHARE, of_best / (1 - SUM_SHARE))
    both = np.where(np.isnan(of_sum), of_best, np.minimum(either, np.maximum(of_sum, of_best)))
    return both.clip(residuals.least_p)


def _least_p(response: FloatArray, tissues: IntArray) -> float:
    """Two over the number of different shuffles, which are few if most lines tie."""
    ties = np.unique(np.stack([tissues, response]), axis=1, return_counts=True)[1]
    alike, orders = (special.gammaln(n + 1).sum() for n in (ties, np.bincount(tissues)))
    return float(np.clip(2 * np.exp(alike - orders), SMALLEST_P, 1))


def _evened(scores: FloatArray, tissues: IntArray) -> FloatArray:
    """Or a tissue that varies most, in the response and in the layer, would pass for a pattern."""
    squares = np.bincount(tissues, scores**2) + _BORROWED_LINES * np.mean(scores**2)
    return np.asarray(scores / np.sqrt(squares / (np.bincount(tissues) + _BORROWED_LINES))[tissues])


def _normal_scores(values: FloatArray) -> FloatArray:
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - (counts - 1) / 2
    return np.asarray(special.ndtri(ranks / (values.size + 1)))[place]


def _spanning_one(values: FloatArray) -> FloatArray:
    """Each row from 0 to 1, whatever its units."""
    spans = np.ptp(values, axis=-1, keepdims=True)
    return np.asarray((values - values.min(axis=-1, keepdims=True)) / np.where(spans, spans, 1))


def _less(basis: FloatArray, values: FloatArray) -> FloatArray:
    return np.asarray(values - basis @ (basis.T @ values))
