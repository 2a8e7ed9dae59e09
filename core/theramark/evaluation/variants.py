"""Several models of one cohort on the same folds, and their late integration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray
from theramark.evaluation.cohort import Cohort
from theramark.evaluation.costs import fit_seconds
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.prediction import parts_of
from theramark.evaluation.rows import Rows
from theramark.evaluation.splits import WEIGHING_FOLDS, GivenFolds, Splits
from theramark.evaluation.tasks import Meter, Task
from theramark.methods.models.base import DrugModel, Seconds, Shape
from theramark.wording import quoted

LATE = "late integration"
NO_PAIRS = "No fold of the fold column has two lines whose responses differ, so none can be ranked"


class Variant(NamedTuple):
    """A model, and the layers that it reads. If `averaged`, it is part of the late integration."""

    model: DrugModel
    layers: Sequence[str]
    averaged: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Variants(Evaluation):
    """A task fits every variant, so a drug has the scores of all or of none.

    The `layer` of a prediction is its variant's name. If some variants are averaged, `LATE` is
    their mean, weighted by the inverse of their RMS errors within the training lines. If `model`
    takes gaps, so must every variant's.
    """

    variants: Mapping[str, Variant]

    @property
    def averaged(self) -> list[str]:
        return [name for name, variant in self.variants.items() if variant.averaged]

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        return {name: self.cohort.reading(v.layers).shape() for name, v in self.variants.items()}

    def admitted(self) -> Evaluation:
        """Variants are compared by pairs of lines in one fold, which given folds may lack."""
        admitted = super().admitted()
        if not isinstance(self.scheme, GivenFolds):
            return admitted
        cohort = admitted.cohort
        has_pairs = np.zeros(len(cohort.drugs), bool)
        fold_of = self.scheme.fold_of[0, cohort.lines]
        for fold in np.unique(fold_of):
            responses = cohort.responses[:, fold_of == fold]
            has_pairs |= np.fmax.reduce(responses, axis=1) > np.fmin.reduce(responses, axis=1)
        reasons = dict.fromkeys(compress(cohort.drugs, ~has_pairs), NO_PAIRS)
        return replace(admitted, cohort=cohort.without(reasons))

    def obstacle(self) -> str | None:
        for name, variant in self.variants.items() if self.cohort.drugs else ():
            if variant.layers and (obstacle := variant.model.obstacle(self.shapes[name])):
                return f"With {quoted(name)}, {obstacle}"
        return None

    def seconds(self, lines: int, drugs: int, *, reused: bool) -> Seconds:
        trained, fits = self.scheme.training_lines(lines), []
        for name, variant in self.variants.items():
            shape = replace(self.shapes[name], lines=trained, drugs=drugs)
            fits.append(fit_seconds(variant.model, shape, reused=reused))
            if variant.averaged:
                smaller = replace(shape, lines=trained - trained // WEIGHING_FOLDS)
                fits += WEIGHING_FOLDS * [fit_seconds(variant.model, smaller, reused=reused)]
        return Seconds(*np.sum([(f.set_up, f.fit, f.shuffle) for f in fits], axis=0).tolist())

    def predict(self, cohort: Cohort, task: Task, meter: Meter) -> Iterator[Rows]:
        folds_only = HeldOut.blank(cohort, self.scheme)
        names = [*self.variants, LATE] if self.averaged else list(self.variants)
        held = {name: folds_only.for_another_model() for name in names}
        for part in parts_of(self.model, cohort):
            splits = self.splits(part, task)
            cells = folds_only.enter_folds(part, splits)
            for name, predicted in self._predict_part(part, splits, meter).items():
                held[name].enter_predictions(part, cells, predicted)
            meter.advance(len(part.drugs))
        for name, own in held.items():
            yield "predictions", {**self.key, "layer": name, **own.columns()}
            yield self.score_rows(own, task, name)

    def _predict_part(self, part: Cohort, splits: Splits, meter: Meter) -> dict[str, FloatArray]:
        """Each variant's predictions: drugs by the held-out lines of each fold in turn."""
        predicted, errors, count = {}, [], len(splits.folds)
        for name, (model, layers, averaged) in self.variants.items():
            folds = splits.folds + splits.weighing_folds if averaged else splits.folds
            by_fold = model.predict_once(part.inputs_of(layers), folds, part.responses, meter)
            values = [values for values, _ in by_fold]
            predicted[name] = np.hstack(values[:count])
            if averaged:
                errors.append(_training_errors(part, splits, np.hstack(values[count:])))
        if self.averaged:
            by_line = np.repeat(errors, splits.held_out.sum(axis=1), axis=2)
            predicted[LATE] = weighted_by_error([predicted[n] for n in self.averaged], by_line)
        return predicted


def weighted_by_error(predictions: Sequence[FloatArray], errors: FloatArray) -> FloatArray:
    """The mean of several models' predictions, each weighted by the inverse of its error."""
    return np.asarray(np.average(predictions, axis=0, weights=1 / errors.clip(1e-100)))


def _training_errors(part: Cohort, splits: Splits, predicted: FloatArray) -> FloatArray:
    """Drugs by folds: the RMS error. `predicted` has each fold's training lines in turn."""
    training = [fold.training for fold in splits.folds]
    lines, sizes = np.concatenate(training), np.array([own.size for own in training])
    measured = part.measured[:, lines]
    squares = np.where(measured, predicted - part.responses[:, lines], 0) ** 2
    total, count = np.add.reduceat([squares, measured], sizes.cumsum() - sizes, axis=2)
    return np.asarray(np.sqrt(total / count.clip(1)))
