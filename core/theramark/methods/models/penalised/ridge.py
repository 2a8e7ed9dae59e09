"""Ridge regression, whose inner cross-validation is one linear map of the response."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import PENALISED
from theramark.methods.models.penalised.path import first_least
from theramark.methods.models.pls.rotated import PlsFold, project
from theramark.methods.preprocessing import Standardised

# Penalties, as multiples of a line's mean squared distance from the centre. Where the features
# explain a share h of the variance the best multiple is (1 - h) / h, so these span 1% to 99%.
# The steps are finest in the middle, where the choice matters most.
STRENGTHS = 2.0 ** np.array([7, 5, 3, 2, 1, 0, -1, -2, -4, -7])
_LEAST_BLOCK = 128
# Single precision rounds differently from block to block, so errors this close are worked again.
_CLOSE = 1 + 1e-5


@dataclass(frozen=True, eq=False)
class _Scaled:
    """Features of 0 and 1 are only centred. Scaled to SD 1, rare mutations would drown the rest."""

    inputs: Inputs

    @property
    def shape(self) -> tuple[int, int]:
        return self.inputs.shape

    def factors(self, block: Standardised) -> FloatArray:
        return np.where(self.inputs.binary[block.kept], block.scale, 1)

    def standardise(self, fold: Fold) -> Iterator[Standardised]:
        for block in self.inputs.standardise(fold):
            binary = self.inputs.binary[block.kept].any()
            values = block.values * self.factors(block)[:, None] if binary else block.values
            yield replace(block, values=values)


@dataclass(frozen=True, eq=False)
class RidgeLearner:
    """`axes` is training lines by orthonormal principal axes, with sums of squares `spectrum`.

    For each of `penalties`, `inner` turns a centred response into its inner folds' residuals, and
    `outer` into its held-out predictions.
    """

    features: _Scaled
    fold: Fold
    spectrum: FloatArray
    axes: FloatArray
    penalties: FloatArray
    inner: SingleArray
    outer: FloatArray

    @classmethod
    def of(cls, inputs: Inputs, fold: Fold) -> "RidgeLearner":
        features = _Scaled(inputs)
        rotated = PlsFold.prepare(features, fold)
        real = rotated.spectrum > 0
        spectrum = rotated.spectrum[real]
        axes = rotated.training[:, real] / np.sqrt(spectrum)
        penalties = STRENGTHS * spectrum.sum() / len(axes)
        gains = np.sqrt(spectrum) / (spectrum + penalties[:, None])
        outer = rotated.held_out[:, real] * gains[:, None] @ axes.T
        inner = _residual_maps(axes, spectrum, penalties, fold.bounds)
        return cls(features, fold, spectrum, axes, penalties, inner, outer)

    @property
    def nbytes(self) -> int:
        return self.axes.nbytes + self.inner.nbytes + self.outer.nbytes

    def errors(self, centred: FloatArray) -> FloatArray:
        """Responses by penalties: the inner folds' squared error, as a share of the variance."""
        spread = np.sqrt(np.vecdot(centred, centred))
        factors, lines = 1 / np.where(spread > 0, spread, 1), len(self.axes)
        errors = np.empty((len(centred), STRENGTHS.size))
        # Blocks grow with the maps, which are read once for each. Small ones stay in cache.
        size = max(lines, _LEAST_BLOCK)
        for start in range(0, len(centred), size):
            rows = slice(start, start + size)
            block = (centred[rows] * factors[rows, None]).astype(np.float32)
            residuals = (block @ self.inner.reshape(-1, lines).T).reshape(len(block), -1, lines)
            errors[rows] = np.vecdot(residuals, residuals)
        close = errors < _CLOSE * errors.min(axis=1, keepdims=True)
        for i in np.flatnonzero(close.sum(axis=1) > 1):
            exact = self.inner[close[i]] @ centred[i] * factors[i]
            errors[i, close[i]] = (exact**2).sum(axis=1)
        return errors

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        centred = responses.take(self.fold.training, axis=1)
        means = centred.mean(axis=1, keepdims=True)
        centred -= means
        best = first_least(self.errors(centred))
        predicted = np.empty((len(responses), self.fold.held_out.size))
        for penalty in np.flatnonzero(np.bincount(best)):
            chosen = best == penalty
            predicted[chosen] = centred[chosen] @ self.outer[penalty].T
        return predicted + means, self._degrees_of_freedom()[best]

    def fit(self, response: FloatArray) -> Fitted:
        trained = response[self.fold.training]
        mean, sd = trained.mean(), trained.std(ddof=1)
        best = first_least(self.errors((trained - mean)[None]))[0]
        shares = (trained - mean) @ self.axes / (self.spectrum + self.penalties[best])
        passed = project(self.features, self.fold, self.axes @ shares / (sd or 1))
        weights = passed.values * self.features.factors(passed)
        size = int(self._degrees_of_freedom()[best])
        return Fitted(mean, sd, size, passed.kept, passed.centre, passed.scale, weights)

    def _degrees_of_freedom(self) -> IntArray:
        shares = self.spectrum / (self.spectrum + self.penalties[:, None])
        return np.asarray(np.rint(shares.sum(axis=1)), np.int64)


def _residual_maps(
    axes: FloatArray, spectrum: FloatArray, penalties: FloatArray, bounds: IntArray
) -> SingleArray:
    """Penalties by lines by lines.

    If R turns a response into the residuals of the fit to all lines, those of the lines g when they
    are left out are inverse(R[g, g]) R[g]. As in glmnet, the penalty shrinks with the lines.
    """
    lines, single = len(axes), axes.astype(np.float32)
    # R is a sum of what no axis fits and what the penalty leaves, so nothing cancels in rounding.
    unfitted = (np.eye(lines) - 1 / lines - axes @ axes.T).astype(np.float32)
    maps = np.zeros((penalties.size, lines, lines), np.float32)
    for start, stop in pairwise(bounds):
        width = stop - start
        if width == lines:  # The lines of a single patient leave nothing to tune on.
            break
        smaller = penalties[:, None, None] * (1 - width / lines)
        left = single[start:stop] * (smaller / (spectrum + smaller)).astype(np.float32)
        rows = left.reshape(penalties.size * width, spectrum.size) @ single.T
        rows = rows.reshape(penalties.size, width, lines) + unfitted[start:stop]
        np.matmul(np.linalg.inv(rows[:, :, start:stop]), rows, out=maps[:, start:stop])
    return maps


class Ridge(DrugModel):
    def obstacle(self, shape: Shape) -> str | None:
        return super().obstacle(shape) or PENALISED.obstacle(self, shape, ridge_bytes(shape))

    def prepare(self, inputs: Inputs, fold: Fold) -> RidgeLearner:
        return RidgeLearner.of(inputs, fold)

    def seconds(self, shape: Shape) -> Seconds:
        lines, features = shape.lines, shape.features
        rank = min(lines, features)
        return Seconds(
            set_up=1e-3 + lines * features * (3e-9 + 2e-11 * rank) + lines**2 * rank * 1e-9,
            fit=3e-4 + 3e-9 * lines * features,
            shuffle=1e-6 + 2e-8 * lines + 3e-10 * lines**2,
        )


def ridge_bytes(shape: Shape) -> int:
    return 120 * shape.lines**2


RIDGE = Ridge(
    "Ridge",
    "ridge regression",
    "Many features that each add a little. It keeps them all, so it gives no short marker list.",
    "degrees of freedom",
)
