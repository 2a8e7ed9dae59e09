"""PLS1 on folds that are each used once, with the predictions of `PlsFold`.

That class rotates a fold onto its principal axes, which pays once many responses share it. Here
nothing is factorised: kernel PLS needs only products with XX', where X is a fold's standardised
training lines, and many folds and their inner folds take each step together. With few lines, XX' is
formed for each fold. With many, all folds multiply by one shared matrix, and scale the result.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.folds import Fold, lines_of
from theramark.methods.models.base import Progress
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.pls import direct_kernel as kernel
from theramark.methods.models.pls.tolerances import MOST_COMPONENTS

# Values in a batch's Gram matrices and scalings: enough to hide Python's overhead, yet in cache.
_BATCH_VALUES = 200_000
# Enough to keep BLAS busy on the shared matrix.
_BATCH_FOLDS = 30
# A component this small, relative to the largest possible, is rounding: the fit is complete.
_EXHAUSTED = 1e-12

# XX' times the residuals (folds by fits by columns) of the folds at some positions in a batch.
Product = Callable[[IntArray, FloatArray], FloatArray]


def predict_directly(
    inputs: Inputs, folds: Sequence[Fold], responses: FloatArray, progress: Progress, grams: bool
) -> Iterator[tuple[FloatArray, IntArray]]:
    """As `DrugModel.predict_once`. With `grams`, XX' is formed for each fold."""
    shared = _SharedMatrix.of(inputs, folds)
    largest = max(fold.training.size for fold in folds)
    step = _BATCH_VALUES // (largest**2 + inputs.shape[1]) + 1 if grams else _BATCH_FOLDS
    for start in range(0, len(folds), step):
        some = folds[start : start + step]
        batch = _Batch.of(shared, some, grams)
        predicted = np.empty((len(some), len(responses), shared.lines.size))
        components = np.empty((len(some), len(responses)), np.int64)
        for drug, response in enumerate(responses):
            progress((start + len(some) * drug / len(responses)) / len(folds))
            predicted[:, drug], components[:, drug] = batch.predict(response[shared.lines])
        for fold, everywhere, counts in zip(some, predicted, components, strict=True):
            yield everywhere.take(shared.row_of[fold.held_out], axis=1), counts


@dataclass(frozen=True, eq=False)
class _SharedMatrix:
    """The `lines` that some fold uses, by features, less `offset` and with 0 in gaps.

    `gaps` is those lines by the `incomplete` features, and is 1 in a gap.
    """

    lines: IntArray
    values: FloatArray
    measured: BoolArray
    offset: FloatArray
    limits: FloatArray
    incomplete: IntArray
    gaps: FloatArray

    @classmethod
    def of(cls, inputs: Inputs, folds: Sequence[Fold]) -> "_SharedMatrix":
        lines = lines_of(folds)
        values = inputs.rows(lines)
        measured = np.isfinite(values)
        # Products keep their precision where the values are near 0.
        trained = lines.searchsorted(folds[0].training)
        values[~measured] = 0
        offset = values[trained].sum(axis=0) / measured[trained].sum(axis=0).clip(1)
        values -= offset
        values[~measured] = 0
        incomplete = np.flatnonzero(~measured.all(axis=0))
        gaps = 1.0 - measured[:, incomplete]
        limits = np.array(
            [[*vars(features.limits).values()] for features in inputs.features], float
        )
        return cls(lines, values, measured, offset, limits[inputs.layer_of], incomplete, gaps)

    @cached_property
    def row_of(self) -> IntArray:
        """Of each of `lines`."""
        return np.cumsum(np.bincount(self.lines)) - 1

    def product(
        self, centres: FloatArray, factors: FloatArray, active: IntArray, residuals: FloatArray
    ) -> FloatArray:
        """A `Product`, up to a constant in each row, for residuals that add up to 0."""
        rows = residuals.reshape(-1, self.lines.size)
        by_fold = (*residuals.shape[:2], -1)
        fills = centres[np.ix_(active, self.incomplete)][:, None]
        slopes = (rows @ self.values).reshape(by_fold)
        if self.incomplete.size:
            slopes[..., self.incomplete] += (rows @ self.gaps).reshape(by_fold) * fills
        slopes *= factors[active, None] ** 2
        scores = slopes.reshape(len(rows), -1) @ self.values.T
        if self.incomplete.size:
            scores += (slopes[..., self.incomplete] * fills).reshape(len(rows), -1) @ self.gaps.T
        return scores.reshape(residuals.shape)


@dataclass(frozen=True, eq=False)
class _Batch:
    """Folds that advance together. `bounds` are as in `Fits`.

    `training` has each fold's rows of the shared matrix, padded to one length, and `real` is False
    in the padding. `traces` are those of XX'.
    """

    training: IntArray
    real: BoolArray
    bounds: IntArray
    traces: FloatArray
    shared_product: Product
    grams: FloatArray | None

    @classmethod
    def of(cls, shared: _SharedMatrix, folds: Sequence[Fold], grams: bool) -> "_Batch":
        sizes = np.array([fold.training.size for fold in folds])
        real = np.arange(sizes.max()) < sizes[:, None]
        training = np.zeros(real.shape, np.int64)
        training[real] = shared.row_of[np.concatenate([fold.training for fold in folds])]
        bounds = np.repeat(sizes[:, None], 1 + max(fold.bounds.size for fold in folds), axis=1)
        centres, factors = np.empty((2, len(folds), shared.offset.size))
        formed = np.zeros((*real.shape, real.shape[1])) if grams else None
        matrix = shared.values, shared.measured
        for i, fold in enumerate(folds):
            size = fold.training.size
            bounds[i, : fold.bounds.size] = fold.bounds
            own = training[i, :size], centres[i], factors[i]
            kernel.learn_scaling(*matrix, shared.offset, shared.limits, *own)
            if formed is not None:
                scaled = kernel.scale_lines(*matrix, *own)
                formed[i, :size, :size] = scaled @ scaled.T
        traces = (sizes - 1.0) * np.count_nonzero(factors, axis=1)
        return cls(
            training, real, bounds, traces, partial(shared.product, centres, factors), formed
        )

    def predict(self, response: FloatArray) -> tuple[FloatArray, IntArray]:
        """Folds by all of the shared lines, and each fold's number of components."""
        trained = np.where(self.real, response[self.training], 0)
        means = self._mean(trained)
        fits = self._fit((trained - means) * self.real, response.size)
        folds = np.arange(len(trained))
        duals = np.zeros((folds.size, 1, response.size))
        centred = fits.duals - self._mean(fits.duals)
        duals[np.nonzero(self.real)[0], 0, self.training[self.real]] = centred[self.real]
        scores = self.shared_product(folds, duals)[:, 0]
        return scores - self._mean(scores[folds[:, None], self.training]) + means, fits.components

    def _mean(self, values: FloatArray) -> FloatArray:
        return np.asarray(np.vecdot(values, self.real)[:, None] / self.bounds[:, -1:])

    def _fit(self, centred: FloatArray, shared_lines: int) -> kernel.Fits:
        """Add components to each fold until its inner error stops falling."""
        left_out = np.diff(np.take_along_axis(_running_totals(centred), self.bounds, axis=1))
        staying = np.maximum(self.bounds[:, -1:] - np.diff(self.bounds), 1)
        errors = centred[:, None] + (left_out / staying)[..., None]
        fits = kernel.Fits(
            self.bounds,
            negligible=(_EXHAUSTED * self.traces) ** 2 * np.vecdot(centred, centred),
            errors=errors,
            scores=np.empty((MOST_COMPONENTS, *errors.shape)),
            directions=np.empty((MOST_COMPONENTS, *centred.shape)),
            duals=np.zeros(centred.shape),
            losses=np.empty(len(centred)),
            components=np.zeros(len(centred), np.int64),
        )
        if self.grams is None:
            columns, width = self.training, shared_lines
        else:
            columns, width = np.cumsum(self.real, axis=1) - 1, centred.shape[1]
        for number in range(MOST_COMPONENTS):
            active = np.flatnonzero(fits.components == number)
            if not active.size:
                break
            residuals = np.zeros((active.size, errors.shape[1], width))
            kernel.write_residuals(fits, active, columns, residuals)
            if self.grams is None:
                products = self.shared_product(active, residuals)
            else:
                products = residuals @ self.grams[active]
            kernel.add_component(fits, number, active, columns, products)
        return fits


def _running_totals(values: FloatArray) -> FloatArray:
    return np.hstack([np.zeros((len(values), 1)), np.cumsum(values, axis=1)])
