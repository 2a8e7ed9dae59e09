"""The mean of a line's tissue: the score that any layer has to beat."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs


@dataclass(frozen=True, eq=False)
class _TissueLearner:
    """`shares` is training lines by tissues. A tissue that has none weighs all lines alike."""

    fold: Fold
    shares: FloatArray
    held_out: IntArray
    known: int

    @property
    def nbytes(self) -> int:
        return self.shares.nbytes

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        means = responses[:, self.fold.training] @ self.shares
        return means[:, self.held_out], np.full(len(responses), self.known)

    def fit(self, response: FloatArray) -> Fitted:
        trained = response[self.fold.training]
        mean, sd = trained.mean(), trained.std(ddof=1)
        return Fitted(mean, sd, self.known, tissue_effects=(trained - mean) @ self.shares / sd)


class TissueMeans(DrugModel):
    reads_features = False

    def prepare(self, inputs: Inputs, fold: Fold) -> _TissueLearner:
        tissues = inputs.tissues[fold.training]
        counts = np.bincount(tissues, minlength=len(inputs.tissue_names))
        by_tissue = np.where(counts > 0, np.diag(1 / np.maximum(counts, 1)), 1 / tissues.size)
        shares, known = by_tissue.take(tissues, axis=0), int(np.count_nonzero(counts))
        return _TissueLearner(fold, shares, inputs.tissues[fold.held_out], known)

    def once_seconds(self, shape: Shape) -> float:
        return 3e-5 + shape.drugs * self.seconds(shape).shuffle

    def seconds(self, shape: Shape) -> Seconds:
        return Seconds(1e-4, 1e-4, 2e-7 + 5e-9 * shape.lines)


TISSUE = TissueMeans(
    "Tissue alone",
    "tissue alone",
    "Predicts the mean of a line's tissue. It is the score to beat.",
    "tissues",
    full_name="the mean response of each tissue",
)
