"""Fits models to training lines and predicts the held-out ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.evaluation.cohort import Cohort
from theramark.evaluation.held_out import HeldOut, Repeat
from theramark.evaluation.splits import FoldScheme, Splits, final_fold
from theramark.methods.folds import Fold
from theramark.methods.models.base import (
    DrugModel,
    JointModel,
    Learner,
    Model,
    PreparedRepeat,
    SharesWork,
    predict_lines,
)
from theramark.methods.models.fitted import Fitted
from theramark.methods.progress import Progress, ignore_progress

# Prepared folds are kept up to this size. The rest are prepared again for each block of shuffles.
KEPT_BYTES = 400 * 2**20
# Predictions, and the sizes of the models that made them.
_Predicted = tuple[FloatArray, IntArray]


def is_joint(model: Model) -> bool:
    return isinstance(model, JointModel)


def parts_of(model: Model, cohort: Cohort) -> list[Cohort]:
    """What is fitted together. Unless the model takes gaps, a drug gets only its own lines."""
    if is_joint(model):
        return [cohort]
    return cohort.by_features() if model.takes_gaps else cohort.without_gaps()


def cross_predict(
    model: Model, cohort: Cohort, scheme: FoldScheme, progress: Progress = ignore_progress
) -> HeldOut:
    """Each line's prediction by a model that never saw it, in each repeat."""
    held = HeldOut.blank(cohort, scheme)
    for part in parts_of(model, cohort):
        CrossValidation(model, part, scheme.of(part), progress).fill(held)
    return held


def fit_final(
    model: Model, part: Cohort, seed: int, progress: Progress = ignore_progress
) -> Iterator[Fitted]:
    """The model of each drug on all lines of one of `parts_of`, in the user's own direction."""
    fold = final_fold(part, seed)
    if isinstance(model, DrugModel):
        models = model.fit_each(part.inputs, fold, part.responses, progress)
    else:
        assert isinstance(model, JointModel)
        models = model.fit(part.joint_inputs, fold, part.responses, progress)
    return (fitted.times(part.panel.sign) for fitted in models)


class CrossValidation:
    """A model on the folds of one of `parts_of`. Real and shuffled responses take the same steps.

    If it is `reused`, all that needs no response is prepared once and kept.
    """

    def __init__(
        self,
        model: Model,
        part: Cohort,
        splits: Splits,
        progress: Progress = ignore_progress,
        *,
        reused: bool = False,
    ) -> None:
        self.model, self.part, self.splits = model, part, splits
        self._progress, self._reused = progress, reused
        self._prepared: dict[Fold, Learner | PreparedRepeat] = {}
        self._room = KEPT_BYTES

    def fill(self, held: HeldOut) -> None:
        held.enter(self.part, self.splits, self.predict(self.part.responses))

    def predict(self, responses: FloatArray) -> Iterator[Repeat]:
        """`responses` is rows by the part's lines. Lines that no fold holds out get NaN."""
        model, responses = self.model, np.require(responses, np.float64, ["C", "W"])
        if isinstance(model, DrugModel) and self._reused:
            for repeat, folds in self._repeats.items():
                yield repeat, *self._predict_prepared(model, folds, responses)
            return
        every_fold = self.splits.folds
        if isinstance(model, DrugModel):
            by_fold = model.predict_once(self.part.inputs, every_fold, responses, self._progress)
        else:
            by_fold = (self._predict_jointly(fold, responses) for fold in every_fold)
        for repeat, folds in self._repeats.items():
            yield repeat, *_by_line(folds, islice(by_fold, len(folds)), responses.shape)

    @cached_property
    def _repeats(self) -> dict[int, list[Fold]]:
        repeats = defaultdict(list)
        for repeat, fold in zip(self.splits.repeat.tolist(), self.splits.folds, strict=True):
            repeats[repeat].append(fold)
        return repeats

    def _predict_prepared(
        self, model: DrugModel, folds: Sequence[Fold], responses: FloatArray
    ) -> _Predicted:
        by_fold: list[_Predicted] = []
        for fold in folds:
            self._progress(len(by_fold) / len(folds))
            prepared = self._prepared.get(fold) or self._prepare(model, fold, folds)
            if isinstance(prepared, PreparedRepeat):
                return prepared.predict(responses)
            by_fold.append(prepared.predict(responses))
        return _by_line(folds, by_fold, responses.shape)

    def _prepare(
        self, model: DrugModel, fold: Fold, repeat: Sequence[Fold]
    ) -> Learner | PreparedRepeat:
        prepared: Learner | PreparedRepeat = model.prepare(self.part.inputs, fold)
        is_whole_repeat = sum(each.held_out.size for each in repeat) == self.part.lines.size
        if isinstance(prepared, SharesWork) and is_whole_repeat:
            prepared = prepared.across(repeat)
        if prepared.nbytes <= self._room:
            self._room -= prepared.nbytes
            self._prepared[fold] = prepared
        return prepared

    def _predict_jointly(self, fold: Fold, responses: FloatArray) -> _Predicted:
        """A drug that is constant among the training lines is predicted to stay so."""
        trained, inputs = responses[:, fold.training], self.part.joint_inputs
        highest = np.fmax.reduce(trained, axis=1)
        varied = np.flatnonzero(highest > np.fmin.reduce(trained, axis=1)).tolist()
        models = [Fitted(level, 1.0) for level in np.nan_to_num(highest)]
        if varied:
            assert isinstance(self.model, JointModel)
            of_varied = replace(inputs, targets=[inputs.targets[row] for row in varied])
            fitted = self.model.fit(of_varied, fold, responses[varied], self._progress)
            for row, model in zip(varied, fitted, strict=True):
                models[row] = model
        predicted = [predict_lines(model, inputs, fold.held_out) for model in models]
        return np.array(predicted), np.array([model.size for model in models])


def _by_line(
    folds: Sequence[Fold], by_fold: Iterable[_Predicted], shape: tuple[int, ...]
) -> _Predicted:
    predicted, sizes = np.full(shape, np.nan), np.zeros(shape, np.int64)
    for fold, (values, size) in zip(folds, by_fold, strict=True):
        predicted[:, fold.held_out], sizes[:, fold.held_out] = values, size[:, None]
    return predicted, sizes
