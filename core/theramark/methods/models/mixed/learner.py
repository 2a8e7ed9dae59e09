"""The mixed model on one fold: what all drugs share, and then each drug's own fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.models.fitted import Fitted, curve
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.mixed import explanation
from theramark.methods.models.mixed.design import Design
from theramark.methods.models.mixed.features import FoldFeatures
from theramark.methods.models.mixed.lending import Lender, Loan
from theramark.methods.models.mixed.shortlist import Screen, Shortlist
from theramark.methods.models.mixed.solution import Solution
from theramark.methods.models.mixed.variances import DrugCovariance, TypicalCovariance
from theramark.methods.models.mixed.whitening import Precision
from theramark.methods.progress import Progress, ignore_progress

CLIPPED_AT_SDS = 3.0
# A typical drug's, as a share of its response's variance. Several layers overlap, so each has less.
_DENSE_VARIANCE, _DENSE_BESIDE_A_LOAN = 0.15, 0.08
# Or the dense part of a layer with few features would take their effects from the markers.
_MOST_FOR_A_FEATURE = 0.002
_SCORES_AT_ONCE = 8_000_000


@dataclass(frozen=True, eq=False)
class _Drug:
    """`response` is standardised, by training lines. `solution` is empty if it does not vary.

    With a `loan`, the solution is that of what the loan leaves.
    """

    row: int
    mean: float
    sd: float
    response: FloatArray
    solution: Solution | None = None
    loan: Loan | None = None


class MixedLearner:
    """Responses may have gaps. Each drug is fitted alone, so others change nothing of its model."""

    def __init__(self, inputs: Inputs, fold: Fold) -> None:
        self._training = np.sort(fold.training)
        lines, trained = np.append(self._training, fold.held_out), fold.training.size
        self.features = FoldFeatures(inputs, lines, trained)
        self._design = design = Design(inputs, lines, trained)
        dense, borrows = self.features.dense, inputs.own_layers < len(inputs.layers)
        of_dense = _DENSE_BESIDE_A_LOAN if borrows else _DENSE_VARIANCE
        kernels = [part.kernel[:trained] for part in dense] + design.kernels
        variances = [
            min(of_dense / len(dense) ** 0.5, _MOST_FOR_A_FEATURE * part.features) for part in dense
        ] + design.variances
        self._typical = TypicalCovariance(
            kernels, np.array(variances), design.fixed[:trained], design.fixed_precisions
        )
        self._screen = Screen(self.features, self._typical.whitener)
        self._lender = (
            Lender(inputs.features[-1], lines, self._typical.whitener) if borrows else None
        )

    @property
    def nbytes(self) -> int:
        return 4 * self._typical.kernels.nbytes + 40 * self.features.kept.size

    def predict(
        self, responses: FloatArray, progress: Progress = ignore_progress
    ) -> tuple[FloatArray, IntArray]:
        """A model's size counts its single effects that are nearly sure to be there."""
        held_out = slice(self._training.size, None)
        predicted = np.empty((len(responses), self.features.lines[held_out].size))
        sizes = np.zeros(len(responses), np.int64)
        for drug in self._drugs(responses, progress):
            predicted[drug.row] = drug.mean
            if not (solution := drug.solution):
                continue
            signal = solution.design[held_out, 1:] @ solution.effects[1:]
            signal += solution.shortlist.values[held_out] @ solution.markers.coefficients
            for part, duals in zip(self.features.dense, self._duals(solution), strict=True):
                signal += part.kernel[held_out] @ duals
            signal += drug.loan.signal[held_out] if drug.loan else 0
            level, curvature = solution.level_and_curvature(drug.response[solution.own], drug.loan)
            predicted[drug.row] += drug.sd * (level + curve(signal, curvature))
            sizes[drug.row] = _size(solution)
        return predicted, sizes

    def fit(self, response: FloatArray) -> Fitted:
        return self.fit_each(response[None])[0]

    def fit_each(self, responses: FloatArray, progress: Progress = ignore_progress) -> list[Fitted]:
        features, models, loans = self.features, [], []
        weights = np.zeros((len(responses), features.kept.size))
        duals = np.zeros((len(features.dense), len(responses), self._training.size))
        for drug in self._drugs(responses, progress):
            loans.append(drug.loan)
            if not (solution := drug.solution):
                models.append(Fitted(drug.mean, 1.0))
                continue
            weights[drug.row, solution.shortlist.places] = solution.markers.coefficients
            duals[:, drug.row] = self._duals(solution)
            models.append(replace(self._explained(drug, solution), weights=weights[drug.row]))
        for part, own in zip(features.dense, duals, strict=True):
            of_lines = part.line_weights(own)
            for block in features.blocks(part.layer):
                places = np.searchsorted(features.kept, block.kept)
                weights[:, places] += of_lines @ block.values[:, : features.trained].T
        if self._lender is None:
            return models
        return list(map(self._with_loan, models, loans, responses))

    def _with_loan(self, model: Fitted, loan: Loan | None, response: FloatArray) -> Fitted:
        """Markers are named without the loan, as a similar drug would take their place."""
        if not (loan and self._lender and isinstance(model, explanation.Explained)):
            return model
        first = np.searchsorted(self.features.inputs.layer_of, self.features.inputs.own_layers)
        return replace(
            model,
            kept=np.append(model.kept, first + self._lender.kept),
            centre=np.append(model.centre, self._lender.centre),
            scale=np.append(model.scale, np.ones(loan.weights.size)),
            weights=np.append(model.weights, loan.weights),
            markers=self.markers(response),
        )

    def markers(self, response: FloatArray) -> Mapping[str, np.ndarray]:
        """Those of `fit`, without the time that its weights take."""
        solution = self.solution(response)
        return explanation.marker_columns(solution, self.features) if solution else {}

    def solution(self, response: FloatArray) -> Solution | None:
        return next(self._drugs(response[None], ignore_progress, borrows=False)).solution

    def _drugs(
        self, responses: FloatArray, progress: Progress, *, borrows: bool = True
    ) -> Iterator[_Drug]:
        step = 1 + _SCORES_AT_ONCE // max(self.features.kept.size, self._training.size**2 // 16)
        for start in range(0, len(responses), step):
            rows = range(start, min(start + step, len(responses)))
            drugs = [_standardised(row, responses[row, self._training]) for row in rows]
            solved = self._solved(
                [drug for drug in drugs if drug.sd], self._lender if borrows else None
            )
            for drug in drugs:
                progress(drug.row / len(responses))
                yield next(solved) if drug.sd else drug

    def _solved(self, drugs: list[_Drug], lender: Lender | None) -> Iterator[_Drug]:
        responses = np.array([drug.response for drug in drugs])
        gaps, clipped = np.isnan(responses), responses.clip(-CLIPPED_AT_SDS, CLIPPED_AT_SDS)
        clipped[gaps] = 0
        for place, drug in enumerate(drugs):
            if lender:
                fixed = self._design.fixed[: self._training.size, self._design.fixed_of(drug.row)]
                loan = lender.lend(clipped[place], np.flatnonzero(gaps[place]), fixed)
                clipped[place] -= np.where(gaps[place], 0, loan.signal[: self._training.size])
                drugs[place] = replace(drug, loan=loan)
        covariances = [
            self._typical.of_drug(np.flatnonzero(own), self._design.fixed_of(drug.row))
            for drug, own in zip(drugs, gaps, strict=True)
        ]
        solved = clipped @ self._typical.inverse
        for place, covariance in enumerate(covariances):
            solved[place] = covariance.solve(clipped[place], solved[place])
        for place, shortlist in enumerate(self._screen.shortlists(solved, ~gaps)):
            own, response = np.flatnonzero(~gaps[place]), clipped[place]
            left = _less_markers(covariances[place], shortlist, response, solved[place], own.size)
            variances = covariances[place].variances(left)
            solution = self._solution(drugs[place].row, own, response[own], variances, shortlist)
            yield replace(drugs[place], solution=solution)

    def _solution(
        self,
        row: int,
        own: IntArray,
        response: FloatArray,
        variances: FloatArray,
        shortlist: Shortlist,
    ) -> Solution:
        from theramark.methods.models.mixed.kernel import covariance_of

        of_dense, others = np.split(variances, [len(self.features.dense)])
        columns, precisions, noise = self._design.of_drug(row, others)
        background = noise[own]
        if of_dense.size:
            background = np.empty((own.size, own.size))
            covariance_of(self._typical.kernels, of_dense, noise[own], own, background)
        precision = Precision(background, columns[own], precisions)
        given = own, self._design.patients[own], response, variances, columns
        return Solution.of(*given, precision, shortlist)

    def _duals(self, solution: Solution) -> FloatArray:
        """Dense parts by training lines."""
        duals = np.zeros((len(self.features.dense), self._training.size))
        duals[:, solution.own] = np.outer(solution.variances[: len(duals)], solution.duals)
        return duals

    def _explained(self, drug: _Drug, solution: Solution) -> Fitted:
        features, design = self.features, self._design
        level, curvature = solution.level_and_curvature(drug.response[solution.own], drug.loan)
        return explanation.Explained(
            drug.mean + drug.sd * level,
            drug.sd,
            _size(solution),
            features.kept,
            features.centre,
            features.scale,
            tissue_effects=design.tissue_effects(drug.row, solution.effects),
            curvature=curvature,
            covariates=design.covariate_effects(drug.row, solution.effects),
            markers=explanation.marker_columns(solution, features),
            shares=explanation.variance_shares(
                solution, self._covariances(drug.row, solution), drug.loan
            ),
        )

    def _covariances(self, row: int, solution: Solution) -> dict[tuple[str, str], FloatArray]:
        """Of the parts that predict a new patient's line."""
        names, own = list(self.features.inputs.layers), solution.own
        parts = [(explanation.DENSE, names[part.layer]) for part in self.features.dense]
        parts += [(explanation.TISSUE, "")] if self._design.tissues.size else []
        covariances = {
            part: solution.variances[number] * self._typical.kernels[number, own].take(own, axis=1)
            for number, part in enumerate(parts)
        }
        if (of_covariates := self._design.covariates_covariance(row, own)) is not None:
            covariances[explanation.COVARIATES, ""] = of_covariates
        return covariances


def _standardised(row: int, response: FloatArray) -> _Drug:
    measured = response[~np.isnan(response)]
    if not measured.size or not np.ptp(measured):
        return _Drug(row, float(measured[:1].sum()), 0.0, response)
    mean, sd = float(measured.mean()), float(measured.std(ddof=1))
    return _Drug(row, mean, sd, (response - mean) / sd)


def _less_markers(
    covariance: DrugCovariance,
    shortlist: Shortlist,
    response: FloatArray,
    solved: FloatArray,
    lines: int,
) -> FloatArray:
    """`solved` for what the markers leave, or a strong one would pass for noise or a dense part."""
    if not shortlist.is_promising:
        return solved
    values = np.column_stack([shortlist.values[: response.size], response])
    both = covariance.solve(values)
    return solved - both[:, :-1] @ shortlist.fit(values.T @ both, lines - 1).coefficients


def _size(solution: Solution) -> int:
    return int(np.count_nonzero(solution.markers.chances.sum(axis=1) > 0.9))
