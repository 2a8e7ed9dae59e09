"""The "maximum correlation" model of Rydenfelt et al. (2019): a line through one feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.cross_validation import SharesWork
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import too_many_values
from theramark.methods.models.max_correlation.layout import TIED
from theramark.methods.models.max_correlation.repeat import MaxCorrelationRepeat
from theramark.methods.preprocessing import Standardised

# Lines times features. Setting up holds about four copies of them.
_MOST_VALUES = 30_000_000
_PRODUCTS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class _Learner(SharesWork):
    inputs: Inputs
    fold: Fold
    features: Standardised

    @property
    def nbytes(self) -> int:
        return self.features.values.nbytes

    def across(self, folds: Sequence[Fold]) -> MaxCorrelationRepeat:
        return MaxCorrelationRepeat.prepare(self.inputs, folds)

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        trained = responses[:, self.fold.training]
        predicted = np.tile(trained.mean(axis=1, keepdims=True), self.fold.held_out.size)
        if not self.features.kept.size:
            return predicted, np.zeros(len(responses), np.int64)
        step = max(1, _PRODUCTS_AT_ONCE // self.features.kept.size)
        for start in range(0, len(responses), step):
            best, slopes = self._lines(trained[start : start + step])
            held_out = self.features.values[best, self.fold.training.size :]
            predicted[start : start + step] += slopes[:, None] * held_out
        return predicted, np.ones(len(responses), np.int64)

    def fit(self, response: FloatArray) -> Fitted:
        trained, features = response[self.fold.training], self.features
        mean, sd = trained.mean(), trained.std(ddof=1)
        if not (features.kept.size and sd):
            return Fitted(mean, sd)
        best, slope = self._lines(trained[None])
        scaling = features.centre[best], features.scale[best]
        return Fitted(mean, sd, 1, features.kept[best], *scaling, slope / sd)

    def _lines(self, trained: FloatArray) -> tuple[IntArray, FloatArray]:
        """Each response's best feature, the first by name among equals, and its slope."""
        lines = self.fold.training.size
        centred = trained - trained.mean(axis=1, keepdims=True)
        products = centred @ self.features.values[:, :lines].T
        strength = np.abs(products)
        best = np.argmax(strength * TIED >= strength.max(axis=1, keepdims=True), axis=1)
        return best, products[np.arange(len(best)), best] / (lines - 1)


class MaxCorrelation(DrugModel):
    def obstacle(self, shape: Shape) -> str | None:
        return super().obstacle(shape) or too_many_values(self, shape, _MOST_VALUES)

    def prepare(self, inputs: Inputs, fold: Fold) -> _Learner:
        return _Learner(inputs, fold, inputs.standardised(fold))

    def seconds(self, shape: Shape) -> Seconds:
        """A shuffle's time is one fold's share of a repeat of ten."""
        values = shape.lines * shape.features
        shuffle = 2e-7 + 5e-9 * shape.lines + 1e-10 * shape.features + 5e-12 * values
        return Seconds(1e-4 + 6e-9 * values, 4e-5 + 4e-10 * values, shuffle)


MAX_CORRELATION = MaxCorrelation(
    "Maximum correlation",
    "the best single feature",
    "A straight line through the one best feature. It shows whether a single marker is enough.",
    "features",
)
