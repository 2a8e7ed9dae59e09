"""Partial least squares of all drugs at once (PLS2), which share their components."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from theramark.arrays import FloatArray
from theramark.methods.folds import INNER_FOLDS, Fold
from theramark.methods.models.base import JointModel, Progress, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import JOINT
from theramark.methods.models.pls.model import PLS
from theramark.methods.models.pls.rotated import PlsFold, project
from theramark.methods.models.pls.tolerances import FALLEN, MOST_COMPONENTS

# The search ends when this many components in a row have not lowered the inner error.
_PATIENCE = 2
# Up to this many of a drug's gaps count as its mean, so that a few lines are not fitted exactly.
_GAPS_AS_MEAN = 20
# A covariance or a score this far below the largest possible is rounding.
_SPENT = 1e-18


class _Fits:
    """NIPALS on the rotated lines, in step for each inner fold and, last, for all training lines.

    Arrays are fits by drugs by lines. `residuals` also covers the lines that a fit leaves out.
    """

    def __init__(self, rotated: PlsFold, standard: FloatArray) -> None:
        self.z, bounds = rotated.training, rotated.fold.bounds
        fold_of = np.repeat(np.arange(bounds.size - 1), np.diff(bounds))
        self.inside = (fold_of != np.arange(bounds.size)[:, None]).astype(float)
        self.measured = np.isfinite(standard).astype(float)
        counts = self.inside @ self.measured.T
        self.counts = np.maximum(counts, 1)
        self.gaps = np.minimum(self.inside.sum(axis=1, keepdims=True) - counts, _GAPS_AS_MEAN)
        filled = np.nan_to_num(standard)
        means = self.inside @ filled.T / self.counts
        self.residuals = (filled - means[:, :, None]) * self.measured
        self.least = _SPENT * rotated.spectrum[0]
        self.earlier: list[tuple[FloatArray, FloatArray]] = []
        self.slopes = np.zeros((len(standard), self.z.shape[1]))
        self.offsets = means[-1]

    def add_component(self) -> None:
        fitted = self.residuals * self.inside[:, None]
        if self.earlier and self.gaps.any():
            # With gaps, residuals are not orthogonal to the scores. This stands for deflating z.
            taken = np.stack([score for _, score in self.earlier], axis=1) * self.inside[:, None]
            fitted -= fitted @ taken.mT @ taken
        covariances = (fitted.reshape(-1, len(self.z)) @ self.z).reshape(*fitted.shape[:2], -1)
        directions, scores = self._orthonormal(_leading(covariances, self.least))
        own = scores * self.inside
        means = own @ self.measured.T / self.counts
        spread = own**2 @ self.measured.T - self.counts * means**2
        spread += self.gaps / self.inside.sum(axis=1, keepdims=True)
        loadings = (fitted @ scores[:, :, None])[:, :, 0] / np.maximum(spread, 1e-12)
        np.subtract(scores[:, None], means[:, :, None], out=fitted)
        fitted *= loadings[:, :, None]
        fitted *= self.measured
        self.residuals -= fitted
        self.slopes = self.slopes + np.outer(loadings[-1], directions[-1])
        self.offsets = self.offsets - loadings[-1] * means[-1]

    def _orthonormal(self, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """With their scores, made so on each fit's lines. A fit that is complete gets zeros."""
        scores = directions @ self.z.T
        scores -= (np.vecdot(scores, self.inside) / self.inside.sum(axis=1).clip(1))[:, None]
        for direction, score in self.earlier:
            overlap = np.vecdot(scores * self.inside, score)[:, None]
            directions, scores = directions - overlap * direction, scores - overlap * score
        size = np.vecdot(scores * self.inside, scores)[:, None]
        factor = 1 / np.sqrt(np.where(size > self.least, size, np.inf))
        self.earlier.append((factor * directions, factor * scores))
        return self.earlier[-1]

    def inner_error(self) -> float:
        """The sum over drugs of the RMS error on the lines left out."""
        left = np.einsum("fdn,fn->dn", self.residuals, 1 - self.inside)
        return float(np.sqrt(np.vecdot(left, left) / self.counts[-1]).sum())


def _leading(matrices: FloatArray, least: float) -> FloatArray:
    """Each matrix's first right singular vector, from its smaller Gram matrix."""
    wide = matrices.shape[1] < matrices.shape[2]
    grams = matrices @ matrices.mT if wide else matrices.mT @ matrices
    last = grams.shape[1]
    found = [linalg.lapack.dsyevr(gram, range="I", il=last, iu=last)[:2] for gram in grams]
    sizes = np.array([values[0] for values, _ in found])[:, None]
    vectors = np.array([vector[:, 0] for _, vector in found]) * (sizes > least)
    if wide:
        return np.asarray((vectors[:, None] @ matrices)[:, 0] / np.sqrt(np.maximum(sizes, least)))
    return np.asarray(vectors)


@dataclass(frozen=True, eq=False)
class _Solution:
    """`slopes` is drugs by axes, in SDs of the response."""

    components: int
    intercepts: FloatArray
    sds: FloatArray
    slopes: FloatArray


def _solve(rotated: PlsFold, responses: FloatArray, progress: Progress) -> _Solution:
    trained = responses[:, rotated.fold.training]
    means, sds = np.nanmean(trained, axis=1), np.nanstd(trained, axis=1, ddof=1)
    fits = _Fits(rotated, (trained - means[:, None]) / sds[:, None])
    best, least = _Solution(0, means, sds, fits.slopes), np.inf
    rank = int(np.count_nonzero(rotated.spectrum))
    for count in range(1, 1 + min(MOST_COMPONENTS, rank)):
        progress((count - 1) / MOST_COMPONENTS)
        fits.add_component()
        if (error := fits.inner_error()) < FALLEN * least:
            best, least = _Solution(count, means + sds * fits.offsets, sds, fits.slopes), error
        elif count >= best.components + _PATIENCE:
            break
    return best


class Pls2(JointModel):
    has_components = True

    def fit(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> list[Fitted]:
        rotated = PlsFold.prepare(inputs, fold)
        best = _solve(rotated, responses, progress)
        passed = project(inputs, fold, rotated.by_line(best.slopes.T))
        return [
            Fitted(intercept, sd, best.components, passed.kept, passed.centre, passed.scale, own)
            for intercept, sd, own in zip(best.intercepts, best.sds, passed.values.T, strict=True)
        ]

    def obstacle(self, shape: Shape) -> str | None:
        lines, rank = shape.lines, min(shape.lines, shape.features)
        stacked = (INNER_FOLDS + 1) * (
            shape.drugs * (2 * lines + rank) + min(shape.drugs, rank) ** 2
        )
        needed = 8 * (stacked + 2 * shape.drugs * shape.features)
        return super().obstacle(shape) or JOINT.obstacle(self, shape, needed)

    def seconds(self, shape: Shape) -> Seconds:
        """Fitted to timings on a 2.4 GHz AMD EPYC with AVX2. A shuffle is of all the drugs."""
        lines, features, drugs = shape.lines, shape.features, shape.drugs
        rank = min(lines, features)
        component = 3e-4 + drugs * lines * (1e-7 + 6e-10 * rank) + 1e-9 * min(drugs, rank) ** 3
        return Seconds(
            set_up=PLS.seconds(shape).set_up,
            fit=7 * component,
            shuffle=(1 + _PATIENCE) * component,
        )


PLS2 = Pls2(
    "PLS2",
    "PLS2",
    "One PLS for all drugs. It helps when the drugs act alike and lines are few.",
    "components",
    full_name="multi-response partial least squares regression",
)
