"""Cross-validation folds that keep the lines of one patient together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import IntArray

INNER_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions of lines. Inner fold `i` holds out `training[bounds[i]:bounds[i + 1]]`."""

    training: IntArray
    bounds: IntArray
    held_out: IntArray

    def rng(self) -> np.random.Generator:
        """A stream for a model's own draws. The order of the training lines came from the seed."""
        return np.random.default_rng(self.training)


def lines_of(folds: Sequence[Fold]) -> IntArray:
    """The lines that any of the folds trains on or holds out, in order."""
    lines = np.concatenate([part for fold in folds for part in (fold.training, fold.held_out)])
    return np.flatnonzero(np.bincount(lines))


def assign_folds(patients: IntArray, folds: int, rng: np.random.Generator) -> IntArray:
    """Each line's fold, from 0. With fewer patients than folds, each patient is a fold."""
    _, patient_of_line, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    # Dealing the patients with most lines first keeps the folds even.
    dealt = np.lexsort((rng.random(sizes.size), -sizes))
    fold_of_patient = np.empty(sizes.size, np.int64)
    fold_of_patient[dealt] = np.arange(sizes.size) % folds
    return fold_of_patient[patient_of_line]


def hold_out(
    patients: IntArray,
    held_out: IntArray,
    rng: np.random.Generator,
    training: IntArray | None = None,
) -> Fold:
    """The fold that trains on `training`, or on all other lines, with its inner folds drawn."""
    if training is None:
        training = np.delete(np.arange(patients.size), held_out)
    inner = assign_folds(patients[training], INNER_FOLDS, rng)
    bounds = np.concatenate([[0], np.cumsum(np.bincount(inner))])
    return Fold(training[np.argsort(inner, kind="stable")], bounds, held_out)


def nested_folds(patients: IntArray, folds: int, rng: np.random.Generator) -> list[Fold]:
    """One repeat: every line is held out once."""
    outer = assign_folds(patients, folds, rng)
    return [hold_out(patients, np.flatnonzero(outer == i), rng) for i in range(outer.max() + 1)]
