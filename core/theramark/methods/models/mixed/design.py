"""The mixed model's effects that read no layer: intercept, covariates, tissues and patients."""

from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.covariates import CovariateEffects, Covariates
from theramark.methods.models.inputs import Inputs

# A typical drug's, as shares of its response's variance.
_TISSUE_VARIANCE, _NOISE_VARIANCE = 0.07, 0.7
# What a layer would have explained of the lines that lack it.
_LACKING_VARIANCE = 0.15
# Of the noise, what the lines of one patient have in common.
_PATIENTS_SHARE = 0.6
# Wide enough to leave nothing of a covariate's effect to the layers.
_COVARIATE_VARIANCE = 0.5


class DrugDesign(NamedTuple):
    """`columns` is all of the fold's lines by effects. `noise` is by training line."""

    columns: FloatArray
    precisions: FloatArray
    noise: FloatArray


class Design:
    """Of a fold's `lines`, the first `trained` of which train.

    `fixed` has the intercept and all drugs' covariates. `kernels` are those of tissue, of lacking
    each layer, and of patients, where the lines have them. `variances` are typical of these, and
    then of noise.
    """

    def __init__(self, inputs: Inputs, lines: IntArray, trained: int) -> None:
        covariates = inputs.covariates or Covariates.none(len(inputs.lines))
        self._covariates = covariates.scaled(lines, trained)
        self.fixed = np.column_stack([np.ones(lines.size), self._covariates.values.T])
        self.fixed_precisions = np.append(
            0, np.full(len(covariates.terms), 1 / _COVARIATE_VARIANCE)
        )
        tissues, self.patients = inputs.tissues[lines], inputs.patients[lines[:trained]]
        seen, self._tissue_count = np.unique(tissues[:trained]), len(inputs.tissue_names)
        self.tissues = seen if seen.size > 1 else seen[:0]
        self._of_tissue = _same(tissues, self.tissues)
        # Only training lines get a patient's effect, as a model file knows no patient.
        with_several = np.flatnonzero(np.bincount(self.patients) > 1)
        self._of_patient = np.zeros((lines.size, with_several.size))
        self._of_patient[:trained] = _same(self.patients, with_several)
        self.kernels, self.variances = [], [_NOISE_VARIANCE]
        if with_several.size:
            # Or a patient's lines would count as so many independent proofs of a marker.
            self.kernels = [_same(self.patients, self.patients)]
            self.variances = [_NOISE_VARIANCE * s for s in (_PATIENTS_SHARE, 1 - _PATIENTS_SHARE)]
        lacking = [~layer.measured_lines(lines[:trained]) for layer in inputs.features]
        self._lacking = np.array([own for own in lacking if own.any()], float).reshape(-1, trained)
        self.kernels[:0] = map(np.diag, self._lacking)
        self.variances[:0] = [_LACKING_VARIANCE] * len(self._lacking)
        if self.tissues.size:
            self.kernels.insert(0, _same(tissues[:trained], tissues[:trained]))
            self.variances.insert(0, _TISSUE_VARIANCE)

    def fixed_of(self, row: int) -> IntArray:
        """The columns of `fixed` that a drug has."""
        return np.append(0, 1 + self._covariates.of_drug(row))

    def of_drug(self, row: int, variances: FloatArray) -> DrugDesign:
        """`variances` are the drug's own, in place of the typical ones."""
        fixed, patients = self.fixed_of(row), self._of_patient.shape[1]
        of_patient = variances[-2] if patients else 0.0
        drawn = np.repeat([variances[0], of_patient], [self.tissues.size, patients])
        # The effect of a patient with one line is only more noise.
        is_alone = 1 - self._of_patient[: self.patients.size].sum(axis=1)
        of_lacking = variances[bool(self.tissues.size) :][: len(self._lacking)] @ self._lacking
        return DrugDesign(
            np.hstack([self.fixed[:, fixed], self._of_tissue, self._of_patient]),
            np.append(self.fixed_precisions[fixed], 1 / drawn),
            variances[-1] + of_patient * is_alone + of_lacking,
        )

    def covariate_effects(self, row: int, effects: FloatArray) -> CovariateEffects | None:
        """From the effects of the drug's columns."""
        own = self._covariates.of_drug(row)
        return self._covariates.effects(own, effects[1 : 1 + own.size])

    def tissue_effects(self, row: int, effects: FloatArray) -> FloatArray | None:
        """Likewise, for each of the inputs' tissues."""
        by_tissue = np.zeros(self._tissue_count)
        by_tissue[self.tissues] = effects[self.fixed_of(row).size :][: self.tissues.size]
        return by_tissue if self.tissues.size else None

    def covariates_covariance(self, row: int, lines: IntArray) -> FloatArray | None:
        columns = self.fixed[np.ix_(lines, self.fixed_of(row)[1:])]
        return _COVARIATE_VARIANCE * columns @ columns.T if columns.size else None


def _same(one: IntArray, other: IntArray) -> FloatArray:
    return np.asarray(np.equal.outer(one, other), np.float64)
