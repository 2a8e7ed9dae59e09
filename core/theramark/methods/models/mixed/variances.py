"""How much of a drug's variance goes to tissue, each layer and noise, by one step of REML.

The step starts from a typical drug's variances. Their covariance needs no response, so it is
inverted once for all drugs. A drug's gaps, like its covariates, are effects to be estimated, and
so a low-rank correction to that inverse.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.models.mixed.whitening import whitener


class TypicalCovariance:
    """`kernels` are those of the training lines, and noise comes after them in `variances`.

    `columns` is lines by the effects that a drug may have, with their prior `precisions`.
    """

    def __init__(
        self,
        kernels: Sequence[FloatArray],
        variances: FloatArray,
        columns: FloatArray,
        precisions: FloatArray,
    ) -> None:
        lines = len(columns)
        self.kernels, self.variances = np.array([*kernels, np.eye(lines)]), variances
        self.whitener = whitener(np.tensordot(variances, self.kernels, 1))
        self.inverse = self.whitener.T @ self.whitener
        # The effects are each line's own, for a gap, which has no prior, and then the columns.
        self.solved = np.vstack([self.inverse, columns.T @ self.inverse])
        self.gram = np.hstack([self.solved, self.solved @ columns])
        self.gram[lines:, lines:] += np.diag(precisions)
        through = np.array([*(self.solved @ kernel for kernel in kernels), self.solved])
        self.trace_terms = through @ self.solved.T
        through = through[:, :lines]
        self.traces = np.trace(through, axis1=1, axis2=2)
        self.information = np.einsum("aij,bji->ab", through, through)

    def of_drug(self, gaps: IntArray, columns: IntArray) -> "DrugCovariance":
        effects = np.append(gaps, len(self.inverse) + columns)
        return DrugCovariance(self, effects, whitener(self.gram[effects].take(effects, axis=1)))


@dataclass(frozen=True, eq=False)
class DrugCovariance:
    """The typical covariance on one drug's lines, with its covariates."""

    typical: TypicalCovariance
    effects: IntArray
    effects_whitener: FloatArray

    def solve(self, values: FloatArray, solved: FloatArray | None = None) -> FloatArray:
        """Its inverse times `values`, which is 0 at gaps. `solved` is the typical inverse's."""
        rows, whitened = self.typical.solved[self.effects], self.effects_whitener
        solved = self.typical.inverse @ values if solved is None else solved
        return np.asarray(solved - rows.T @ (whitened.T @ (whitened @ (rows @ values))))

    def traces(self) -> FloatArray:
        """Of its inverse times each kernel."""
        terms = self.typical.trace_terms[:, self.effects[:, None], self.effects]
        inverse = self.effects_whitener.T @ self.effects_whitener
        return np.asarray(self.typical.traces - np.tensordot(terms, inverse))

    def variances(self, solved: FloatArray) -> FloatArray:
        """Of each kernel and of noise, from what `solve` makes of a response.

        The slope of the likelihood is exact. Its curvature is the typical one, scaled to the
        drug's lines.
        """
        from theramark.methods.models.mixed.kernel import most_probable_variances

        typical, traces = self.typical, self.traces()
        slopes = typical.kernels @ solved @ solved - traces
        shares = np.sqrt((traces / typical.traces).clip(1e-9))
        variances = typical.variances.copy()
        information = typical.information * np.outer(shares, shares)
        most_probable_variances(slopes, information, typical.variances, variances)
        return variances
