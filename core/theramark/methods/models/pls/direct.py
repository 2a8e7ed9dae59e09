"""PLS1 of one response on many training sets, with the predictions of `pls.PlsFold`.

That class rotates each fold onto its principal axes, which pays once shuffles or drugs share it. A
set that is used once is cheaper on its plain Gram matrix, with many sets advancing together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.folds import INNER_FOLDS, Fold
from theramark.methods.models.pls.rotated import MOST_COMPONENTS
from theramark.methods.preprocessing import Features
from theramark.panel import FeatureLimits

# The layer is copied, one row per line.
_MOST_VALUES = 25_000_000
# Values in a batch's Gram matrices and scales: enough to hide NumPy's overhead, and still in cache.
_BATCH_VALUES = 200_000
# As in the kernels: a spread that is only rounding, and an error that has not really fallen.
_CONSTANT, _FALLEN = 1e-12, 1 - 1e-9
# A component this small, relative to the largest possible, is rounding: the fit is complete.
_EXHAUSTED = 1e-12


@dataclass(frozen=True, eq=False)
class DirectPls:
    """`values` is lines by features."""

    values: FloatArray
    limits: FeatureLimits

    @classmethod
    def of(cls, features: Features) -> "DirectPls | None":
        """None for a layer that has gaps, or is too large to copy."""
        if features.lines.size * len(features.matrix) > _MOST_VALUES:
            return None
        values = np.ascontiguousarray(features.matrix.T[features.lines])
        if not np.isfinite(values).all():
            return None
        return cls(values, features.limits)

    def predict(
        self, folds: Sequence[Fold], response: FloatArray, pulse: Callable[[], None]
    ) -> FloatArray:
        """Folds by held-out lines. All folds hold out the same lines, and train on as many."""
        size = folds[0].training.size
        step = max(1, _BATCH_VALUES // (size**2 + self.values.shape[1]))
        parts = []
        for start in range(0, len(folds), step):
            pulse()
            parts.append(self._batch(folds[start : start + step], response))
        return np.concatenate(parts)

    def _batch(self, folds: Sequence[Fold], response: FloatArray) -> FloatArray:
        training = np.array([fold.training for fold in folds])
        count, size = training.shape
        grams = np.empty((count, size, size))
        centres, precisions = np.empty((2, count, self.values.shape[1]))
        bounds = np.full((count, INNER_FOLDS + 2), size)
        evenly = np.full(size, 1 / size)
        for i, fold in enumerate(folds):
            bounds[i, : fold.bounds.size] = fold.bounds
            values = self.values[fold.training]
            values -= np.dot(evenly, values, out=centres[i])
            sd = np.sqrt(np.einsum("ij,ij->j", values, values) / (size - 1))
            factor = 1 / np.where(self._pass(values, centres[i], sd), sd, np.inf)
            values *= factor
            precisions[i] = factor**2
            np.dot(values, values.T, out=grams[i])
        # A row for each inner fold, and a last one that leaves nothing out.
        positions = np.arange(size)
        trains = (positions < bounds[:, :-1, None]) | (positions >= bounds[:, 1:, None])
        trained = response[training]
        means = trained.mean(axis=1, keepdims=True)
        duals = _dual_coefficients(grams, trains.astype(np.float64), trained - means)
        per_line = np.zeros((count, len(self.values)))
        np.put_along_axis(per_line, training, duals - duals.mean(axis=1, keepdims=True), 1)
        slopes = (per_line @ self.values) * precisions
        offsets = means - np.vecdot(slopes, centres)[:, None]
        return np.asarray(slopes @ self.values[folds[0].held_out].T + offsets)

    def _pass(self, centred: FloatArray, mean: FloatArray, sd: FloatArray) -> BoolArray:
        """The filter of `preprocessing_kernel`, for training lines without gaps."""
        passes = (sd >= self.limits.least_sd) & (sd > _CONSTANT * np.abs(mean))
        if (quiet := passes & (sd < self.limits.least_sd_if_undetected)).any():
            values = centred[:, quiet]
            passes[quiet] = 2 * (values == values.min(axis=0)).sum(axis=0) < len(values)
        return passes & (mean >= self.limits.least_mean)


def _dual_coefficients(grams: FloatArray, trains: FloatArray, responses: FloatArray) -> FloatArray:
    """Sets by lines: X' times them is the last row's fit, once the inner error stops falling.

    `trains` is sets by inner folds by lines, 1 where a line is trained on and 0 where left out.
    """
    shares = trains / trains.sum(axis=2, keepdims=True)
    errors = responses[:, None] - shares @ responses[:, :, None]
    least = (_EXHAUSTED * np.trace(grams, axis1=1, axis2=2)) ** 2 * np.vecdot(responses, responses)
    duals, last_loss = np.zeros(responses.shape), np.full(len(grams), np.inf)
    active = np.arange(len(grams))
    earlier: list[tuple[FloatArray, FloatArray]] = []
    for _ in range(MOST_COMPONENTS):
        residuals = errors * trains
        scores, direction = residuals @ grams, residuals[:, -1].copy()
        scores -= np.vecdot(scores, shares)[..., None]
        for old_scores, old_direction in reversed(earlier):
            overlap = np.vecdot(scores * trains, old_scores)[..., None]
            scores -= overlap * old_scores
            direction -= overlap[:, -1] * old_direction
        squares = np.vecdot(scores * trains, scores)
        norms = np.sqrt(np.where(squares > least[active, None], squares, np.inf))[..., None]
        scores, direction = scores / norms, direction / norms[:, -1]
        steps = np.vecdot(scores, residuals)[..., None]
        errors -= steps * scores
        loss = np.vecdot(errors, errors - errors * trains).sum(axis=1)
        fell = loss < _FALLEN * last_loss
        duals[active[fell]] += (steps[:, -1] * direction)[fell]
        earlier.append((scores, direction))
        last_loss = loss[fell]
        if not fell.any():
            break
        if not fell.all():
            active, grams, errors = active[fell], grams[fell], errors[fell]
            trains, shares = trains[fell], shares[fell]
            earlier = [(old[fell], along[fell]) for old, along in earlier]
    return duals
