"""Repeated cross-validation of any model, for a block of responses on the same lines."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.scores import mean_r2, mean_spearman, spearman

# Prepared folds are kept up to this size. The rest are prepared again for each block.
KEPT_BYTES = 400 * 2**20


class PreparedFold(Protocol):
    """A model with everything done that needs no response."""

    @property
    def nbytes(self) -> int: ...

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        """From responses by lines: responses by held-out lines, and each model's size."""


class PreparedRepeat(ABC):
    """All the folds of one repeat, for a model that is faster on them together."""

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        """The folds' held-out predictions and model sizes, both responses by lines."""


class SharesWork(ABC):
    """A prepared fold that can stand for its whole repeat."""

    @abstractmethod
    def across(self, folds: Sequence[Fold]) -> PreparedRepeat:
        """Each of `folds` trains on the lines that the others hold out."""


class CrossValidation:
    """Real and shuffled responses go through the same folds and repeats.

    `pulse` is called before each fold, and may raise to stop the work.
    """

    def __init__(
        self,
        repeats: Sequence[Sequence[Fold]],
        prepare: Callable[[Fold], PreparedFold],
        pulse: Callable[[], None] = lambda: None,
    ) -> None:
        self.repeats = repeats
        self._prepare = prepare
        self._pulse = pulse
        self._prepared: dict[Fold, PreparedFold | PreparedRepeat] = {}
        self._room = KEPT_BYTES

    def predict(self, responses: FloatArray) -> Iterator[tuple[FloatArray, IntArray]]:
        """For each repeat, the held-out predictions and model sizes, both responses by lines."""
        responses = np.require(responses, np.float64, ["C", "W"])
        for folds in self.repeats:
            yield self._predict_repeat(folds, responses)

    def score(self, response: FloatArray, orders: IntArray) -> FloatArray:
        """The mean Spearman over repeats, with `response` reordered by each row of `orders`."""
        repeats = self.predict(response[orders])
        scores = [spearman(predicted, response, orders) for predicted, _ in repeats]
        return np.asarray(np.mean(scores, axis=0))

    def _predict_repeat(
        self, folds: Sequence[Fold], responses: FloatArray
    ) -> tuple[FloatArray, IntArray]:
        predicted, sizes = np.empty(responses.shape), np.empty(responses.shape, np.int64)
        for fold in folds:
            self._pulse()
            model = self._model(fold, folds)
            if isinstance(model, PreparedRepeat):
                return model.predict(responses)
            predicted[:, fold.held_out], size = model.predict(responses)
            sizes[:, fold.held_out] = size[:, None]
        return predicted, sizes

    def _model(self, fold: Fold, repeat: Sequence[Fold]) -> PreparedFold | PreparedRepeat:
        if fold in self._prepared:
            return self._prepared[fold]
        model: PreparedFold | PreparedRepeat = self._prepare(fold)
        if isinstance(model, SharesWork) and _train_on_each_other(repeat):
            model = model.across(repeat)
        if model.nbytes <= self._room:
            self._room -= model.nbytes
            self._prepared[fold] = model
        return model


def _train_on_each_other(folds: Sequence[Fold]) -> bool:
    lines = np.arange(sum(fold.held_out.size for fold in folds))
    covers = [[fold.held_out for fold in folds], *([f.training, f.held_out] for f in folds)]
    return all(np.array_equal(np.sort(np.concatenate(parts)), lines) for parts in covers)


def predict_by_tissue(response: FloatArray, tissues: IntArray, folds: Sequence[Fold]) -> FloatArray:
    """Held-out predictions: the tissue's mean in training, or the overall mean if it is new."""
    predicted = np.empty(response.size)
    for fold in folds:
        known, values = tissues[fold.training], response[fold.training]
        counts = np.bincount(known, minlength=tissues.max() + 1)
        totals = np.bincount(known, values, minlength=counts.size)
        means = np.where(counts > 0, totals / np.maximum(counts, 1), values.mean())
        predicted[fold.held_out] = means[tissues[fold.held_out]]
    return predicted


def tissue_only_scores(
    response: FloatArray, tissues: IntArray, repeats: Sequence[Sequence[Fold]]
) -> tuple[float, float]:
    """Spearman and R² of `predict_by_tissue`. NaN if all lines, or no two, share a tissue."""
    if np.unique(tissues).size in (1, tissues.size):
        return np.nan, np.nan
    predicted = np.array([predict_by_tissue(response, tissues, folds) for folds in repeats])
    return mean_spearman(predicted, response), mean_r2(predicted, response)
