"""Held-out predictions, with all that is needed to score them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.evaluation.cohort import Cohort
from theramark.evaluation.splits import NO_FOLD, FoldScheme, Splits

# Lines with the same features get predictions that differ only by rounding, which must not rank
# them. So predictions keep this many digits of the response's range, in tables and in scores.
_DIGITS = 11
# A repeat, its predictions and the sizes of its models. Both are responses by lines.
Repeat = tuple[int, FloatArray, IntArray]
# Where a part's predictions go: its drugs by the held-out lines of each fit in turn.
Cells = tuple[IntArray, IntArray, IntArray]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each array is the cohort's drugs by repeats by its `tested` lines. Higher is more sensitive.

    Where a line has no response, or its fold was not computed, `fold_of` is `NO_FOLD`. `sizes` is
    what tuning chose. `training_mean` and `training_sd` are the response's, in the line's fold.
    """

    cohort: Cohort
    scheme: FoldScheme
    tested: BoolArray
    fold_of: IntArray
    predicted: FloatArray
    sizes: IntArray
    training_mean: FloatArray
    training_sd: FloatArray

    @classmethod
    def blank(cls, cohort: Cohort, scheme: FoldScheme) -> "HeldOut":
        tested = scheme.tested(cohort)
        shape = len(cohort.drugs), scheme.repeats, int(tested.sum())
        predicted, mean, sd = np.full((3, *shape), np.nan)
        fold_of, sizes = np.full(shape, NO_FOLD), np.zeros(shape, np.int64)
        return cls(cohort, scheme, tested, fold_of, predicted, sizes, mean, sd)

    @cached_property
    def observed(self) -> FloatArray:
        """Drugs by lines."""
        return self.cohort.responses[:, self.tested]

    @cached_property
    def groups(self) -> IntArray:
        return self.scheme.groups(self.cohort)[self.tested]

    def completed(self) -> "HeldOut":
        """Of the drugs that have all of their predictions."""
        rows = (np.isnan(self.predicted) == np.isnan(self.observed[:, None])).all(axis=(1, 2))
        cohort = self.cohort.of_drugs(list(compress(self.cohort.drugs, rows)))
        arrays = self.fold_of, self.predicted, self.sizes, self.training_mean, self.training_sd
        return HeldOut(cohort, self.scheme, self.tested, *(array[rows] for array in arrays))

    def among(self, members: BoolArray) -> "HeldOut":
        """For scoring some of the cohort's lines."""
        arrays = self.fold_of, self.predicted, self.sizes, self.training_mean, self.training_sd
        kept: list[Any] = [array[..., members[self.tested]] for array in arrays]
        return HeldOut(self.cohort, self.scheme, self.tested & members, *kept)

    def enter(self, part: Cohort, splits: Splits, repeats: Iterable[Repeat] = ()) -> None:
        """Fills in the folds of a part of the cohort, and the predictions of its `repeats`."""
        cells = self.enter_folds(part, splits)
        predicted = np.full((self.scheme.repeats, *part.responses.shape), np.nan)
        sizes = np.zeros(predicted.shape, np.int64)
        for number, values, size in repeats:
            predicted[number], sizes[number] = values, size
        fit, line = np.nonzero(splits.held_out)
        self.enter_predictions(part, cells, predicted[splits.repeat[fit], :, line].T)
        self.sizes[cells] = sizes[splits.repeat[fit], :, line].T

    def enter_folds(self, part: Cohort, splits: Splits) -> Cells:
        drugs, lines = self.cohort.positions_of(part)
        fit, line = np.nonzero(splits.held_out)
        cells = drugs[:, None], splits.repeat[fit], self._column_of[lines[line]]
        self.fold_of[cells] = np.where(part.measured[:, line], splits.number[fit], NO_FOLD)
        mean, sd = _moments(part, splits.inner != NO_FOLD)
        self.training_mean[cells], self.training_sd[cells] = mean[:, fit], sd[:, fit]
        return cells

    def enter_predictions(self, part: Cohort, cells: Cells, predicted: FloatArray) -> None:
        rounded = _rounded(predicted, part.responses)
        self.predicted[cells] = np.where(self.fold_of[cells] != NO_FOLD, rounded, np.nan)

    def for_another_model(self) -> "HeldOut":
        """With predictions of its own. Folds that are entered in either are in both."""
        return replace(self, predicted=self.predicted.copy(), sizes=self.sizes.copy())

    def columns(self, repeats: int | None = None) -> dict[str, Any]:
        """The rows of `predictions`, of the first `repeats` or all, in the user's own direction."""
        cells = drug, repeat, line = np.nonzero(self.fold_of[:, :repeats] != NO_FOLD)
        sign = self.cohort.panel.sign
        return {
            "drug": pd.Index(self.cohort.drugs).take(drug),
            "cell_line": self.cohort.line_names[self.tested].take(line),
            "repeat": 1 + repeat,
            "fold": self.scheme.numbers[self.fold_of[cells]],
            "observed": sign * self.observed[drug, line],
            "predicted": sign * self.predicted[cells],
            "size": self.sizes[cells],
            "training_mean": sign * self.training_mean[cells],
            "training_sd": self.training_sd[cells],
        }

    @cached_property
    def _column_of(self) -> IntArray:
        return np.cumsum(self.tested) - 1


def _moments(part: Cohort, training: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Drugs by fits: the mean and SD of the training lines. The SD is 0 if they do not vary."""
    level = np.nanmean(part.responses, axis=1, keepdims=True)
    centred = np.where(part.measured, part.responses - level, 0)
    count, total, squares = np.array([part.measured, centred, centred**2]) @ training.T
    mean = total / count.clip(1)
    spread = squares - total * mean
    varies = spread > 1e-12 * squares
    return level + mean, np.sqrt(varies * spread / (count - 1).clip(1))


def _rounded(predicted: FloatArray, responses: FloatArray) -> FloatArray:
    span = np.fmax.reduce(responses, axis=1) - np.fmin.reduce(responses, axis=1)
    scale = 10 ** (_DIGITS - np.ceil(np.log10(span)))[:, None]
    return np.asarray(np.rint(predicted * scale) / scale)
