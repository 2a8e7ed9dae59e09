"""Which lines are held out, and which train the model. A patient's lines stay together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.evaluation.cohort import FEWEST_PATIENTS, Cohort, count_patients
from theramark.methods.folds import INNER_FOLDS, Fold
from theramark.panel import Panel
from theramark.runs.analysis import seeded_rng
from theramark.wording import counted, listed, quoted

USUAL_FOLDS, MOST_FOLDS = 10, 50
NO_FOLD = -1
# Late integration weighs its models by a cross-validation of the training lines.
WEIGHING_FOLDS = 3
# Scores within folds compare pairs of lines.
_FEWEST_IN_A_FOLD = 2
# Splits of up to so many fits times lines are kept, as drawing them can take longer than fitting.
_MOST_CELLS_KEPT = 5000
_FEWEST_IN_TRAINING = FEWEST_PATIENTS // 2


@dataclass(frozen=True, eq=False)
class Splits:
    """The fits of a cohort: each has a `repeat`, and a `number` within that, both from 0.

    `inner` is fits by lines: each training line's inner fold, and else `NO_FOLD`.
    """

    repeat: IntArray
    number: IntArray
    held_out: BoolArray
    inner: IntArray

    @cached_property
    def folds(self) -> list[Fold]:
        """The fits, as models take them."""
        ordered = np.argsort(self.inner.astype(np.int8), kind="stable")
        counts = (self.inner[:, None] < np.arange(INNER_FOLDS + 1)[:, None]).sum(axis=2)
        bounds, used = counts - counts[:, :1], self.inner.max(axis=1) + 2
        return [
            Fold(ordered[fit, counts[fit, 0] :], bounds[fit, : used[fit]], held_out.nonzero()[0])
            for fit, held_out in enumerate(self.held_out)
        ]

    @cached_property
    def weighing_folds(self) -> list[Fold]:
        """Of each fit in turn: a run of its inner folds is held out, and the rest tune."""
        weighing = []
        for fold in self.folds:
            training, bounds = fold.training, fold.bounds
            edges = [(bounds.size - 1) * i // WEIGHING_FOLDS for i in range(WEIGHING_FOLDS + 1)]
            for first, last in pairwise(edges):
                start, stop = bounds[first], bounds[last]
                rest = np.concatenate([training[:start], training[stop:]])
                own_bounds = np.concatenate([bounds[:first], bounds[last:] - (stop - start)])
                weighing.append(Fold(rest, own_bounds, training[start:stop]))
        return weighing

    def only(self, repeats: Sequence[int], numbers: Sequence[int]) -> "Splits":
        kept = np.isin(self.repeat, repeats) & np.isin(self.number, numbers)
        return Splits(self.repeat[kept], self.number[kept], self.held_out[kept], self.inner[kept])


@dataclass(frozen=True, eq=False)
class FoldScheme(ABC):
    """A way to split any cohort of a panel, into at most `folds` folds in each repeat."""

    folds: int
    repeats: int
    seed: int

    @abstractmethod
    def of(self, cohort: Cohort) -> Splits: ...

    def admit(self, cohort: Cohort) -> Cohort:
        """The lines and drugs of the cohort that can be split in this way."""
        return cohort

    def shared_by(self, cohort: Cohort) -> "FoldScheme":
        """The folds of the whole cohort, which each drug keeps whatever lines it lacks."""
        return self

    def tested(self, cohort: Cohort) -> BoolArray:
        """The lines that are ever held out."""
        return np.ones(cohort.lines.size, bool)

    def groups(self, cohort: Cohort) -> IntArray:
        """Each line's group, of which an interval leaves out one at a time."""
        return cohort.panel_patients

    def folds_for(self, patients: int) -> int:
        return self.folds

    def training_lines(self, lines: int) -> int:
        """In a typical fit, for a drug with so many lines."""
        return round(lines * (1 - 1 / self.folds_for(lines)))

    def count_training(self, cohort: Cohort) -> IntArray:
        """The lines of each drug's typical fit."""
        return np.array([self.training_lines(lines) for lines in cohort.measured.sum(axis=1)])

    @property
    def names(self) -> list[str]:
        """Of each fold."""
        return [str(number + 1) for number in range(self.folds)]

    @property
    def numbers(self) -> IntArray:
        """Of each fold, in tables: its name if that is a whole number, or else its place."""
        if all(name.isdecimal() and len(name) < 10 for name in self.names):
            return np.array(list(map(int, self.names)))
        return 1 + np.arange(self.folds)


class PatientFolds(FoldScheme):
    """Folds drawn at random. They depend only on the seed and on the cohort's own lines."""

    def folds_for(self, patients: int) -> int:
        return min(self.folds, patients // _FEWEST_IN_A_FOLD)

    def of(self, cohort: Cohort) -> Splits:
        pattern = cohort.patients.tobytes()
        if splits := self._kept.get(pattern):
            return splits
        streams = _streams(self)
        splits = _nested(cohort.patients, self._drawn(cohort.patients, streams), streams)
        if splits.inner.size <= _MOST_CELLS_KEPT:
            self._kept[pattern] = splits
        return splits

    @cached_property
    def _kept(self) -> dict[bytes, Splits]:
        """Drugs with as many lines often have the same pattern of patients, and so of folds."""
        return {}

    def shared_by(self, cohort: Cohort) -> FoldScheme:
        if not cohort.drugs:
            return self
        fold_of = np.full((self.repeats, len(cohort.panel.response)), NO_FOLD)
        fold_of[:, cohort.lines] = self._drawn(cohort.patients, _streams(self))
        count = int(fold_of.max()) + 1
        return GivenFolds(count, self.repeats, self.seed, fold_of, self.names[:count])

    def _drawn(self, patients: IntArray, streams: Sequence[np.random.Generator]) -> IntArray:
        count = int(patients.max()) + 1
        keys = np.concatenate([stream.random(count) for stream in streams])
        every_line = np.ones((self.repeats, patients.size), bool)
        return deal(patients, every_line, self.folds_for(count), keys)


@dataclass(frozen=True, eq=False)
class GivenFolds(FoldScheme):
    """`fold_of` is repeats by the panel's lines. `column` is set if the user gave the folds."""

    fold_of: IntArray
    given_names: list[str]
    column: str | None = None

    @classmethod
    def by_column(cls, panel: Panel, column: str, repeats: int, seed: int) -> "GivenFolds":
        """Repeats keep these folds, and draw only the inner ones anew."""
        folds = _read_folds(panel, column).reindex(panel.response.index)
        names = list(folds.cat.categories)
        if not 2 <= len(names) <= MOST_FOLDS:
            raise InputError(
                f"The column {quoted(column)} has {counted(len(names), 'distinct value')} among "
                f"these cell lines, and folds need 2 to {MOST_FOLDS}. Choose another column, or "
                "none to have folds drawn."
            )
        fold_of = np.tile(np.asarray(folds.cat.codes, np.int64), (repeats, 1))
        return cls(len(names), repeats, seed, fold_of, names, column)

    @property
    def names(self) -> list[str]:
        return self.given_names

    def of(self, cohort: Cohort) -> Splits:
        streams = _streams(self)
        # As if the folds had been drawn, so that the same folds always get the same inner ones.
        for stream in streams:
            stream.random(cohort.patients.max() + 1)
        return _nested(cohort.patients, self.fold_of[:, cohort.lines], streams)

    def admit(self, cohort: Cohort) -> Cohort:
        cohort = cohort.among(self.fold_of[0] != NO_FOLD)
        trained = [
            count_patients(cohort.measured & (fold_of != fold), cohort.patients)
            for fold_of in np.unique(self.fold_of[:, cohort.lines], axis=0)
            for fold in range(self.folds)
        ]
        scarce = compress(cohort.drugs, np.min(trained, axis=0) < _FEWEST_IN_TRAINING)
        reason = f"Too few lines: one fold leaves under {_FEWEST_IN_TRAINING} patients to train on"
        return cohort.without(dict.fromkeys(scarce, reason))

    def groups(self, cohort: Cohort) -> IntArray:
        """A user's folds may be tissues or batches, whose lines are not independent."""
        return self.fold_of[0, cohort.lines] if self.column else cohort.panel_patients


def deal(patients: IntArray, members: BoolArray, folds: int, keys: FloatArray) -> IntArray:
    """Deals the patients (from 0) of each row of `members` into folds. Others get `NO_FOLD`.

    `keys` has a random number for each patient of each row in turn.
    """
    rows, count = len(members), int(patients.max()) + 1
    cells = np.arange(rows)[:, None] * count + patients
    sizes = np.bincount(cells[members], minlength=rows * count).reshape(rows, count)
    # Dealing the patients with most lines first keeps the folds even.
    turn = -sizes.astype(np.float64)
    turn[sizes > 0] += keys[: np.count_nonzero(sizes)]
    fold_of_patient = np.empty(sizes.shape, np.int64)
    np.put_along_axis(fold_of_patient, np.argsort(turn), np.arange(count) % folds, axis=1)
    return np.where(members, fold_of_patient[:, patients], NO_FOLD)


def hold_out(
    patients: IntArray,
    held_out: IntArray,
    rng: np.random.Generator,
    training: IntArray | None = None,
) -> Fold:
    """One fold that trains on `training`, or on all other lines, with its inner folds drawn."""
    lines = np.arange(patients.size)[None]
    tested = np.isin(lines, held_out)
    trained = ~tested if training is None else np.isin(lines, training)
    numbered = np.unique(patients, return_inverse=True)[1]
    inner = deal(numbered, trained, INNER_FOLDS, rng.random(patients.size))
    return Splits(np.zeros(1, np.int64), np.zeros(1, np.int64), tested, inner).folds[0]


def final_fold(cohort: Cohort, seed: int) -> Fold:
    """Trains on every line."""
    return hold_out(cohort.patients, np.empty(0, np.int64), seeded_rng(seed, "final"))


def _streams(scheme: FoldScheme) -> list[np.random.Generator]:
    return [seeded_rng(scheme.seed, "folds", str(repeat)) for repeat in range(scheme.repeats)]


def _nested(
    patients: IntArray, fold_of: IntArray, streams: Sequence[np.random.Generator]
) -> Splits:
    """From repeats by lines: a fit for each fold that has a line, with its inner folds drawn."""
    members = fold_of[:, None] == np.arange(fold_of.max() + 1)[:, None]
    repeat, number = np.nonzero(members.any(axis=2))
    held_out = members[repeat, number]
    trained = np.bincount(repeat, count_patients(~held_out, patients)).astype(np.int64)
    keys = np.concatenate([stream.random(n) for stream, n in zip(streams, trained, strict=True)])
    return Splits(repeat, number, held_out, deal(patients, ~held_out, INNER_FOLDS, keys))


def _read_folds(panel: Panel, column: str) -> pd.Series:
    """The lines that have a fold, with its name. Numbers sort as numbers, and 1.0 is the fold 1."""
    columns = [str(name) for name in panel.samples.columns]
    if column not in columns:
        near = get_close_matches(column.casefold(), columns)
        offer = f"Use one of {listed(near or columns)}" if columns else "Add a table that has it"
        raise InputError(
            f"The cell-line table has no column {quoted(column)}. {offer}, or leave the fold "
            "column empty to have folds drawn."
        )
    values = panel.samples[column].astype("str").str.strip()
    values = values[values.notna() & (values != "")]
    if column == "patient":
        # Fold names go out with the result, and patient ids must not.
        values = (1 + panel.patients[values.index]).astype("str")
    numbers = pd.to_numeric(values, errors="coerce")
    if numbers.isna().any():
        return values.astype("category")
    return numbers.astype("category").cat.rename_categories(lambda number: f"{number:.15g}")
