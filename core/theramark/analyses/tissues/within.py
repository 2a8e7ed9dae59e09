"""Cross-validation within a tissue, scored so that it can stand beside a transfer."""

from collections.abc import Callable
from functools import partial

import numpy as np

from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.arrays import FloatArray, IntArray
from theramark.methods.cross_validation import CrossValidation
from theramark.methods.folds import nested_folds
from theramark.methods.models.base import DrugModel
from theramark.methods.models.inputs import Inputs
from theramark.methods.scores import spearman
from theramark.runs.analysis import seeded_rng


class WithinTissue:
    """Holding out sensitive lines lowers the training mean, and with it their own predictions.

    That biases a score of pooled folds down. A transfer has one mean for all lines and no such
    bias, so here each prediction is scored as its departure from its fold's training mean.
    """

    def __init__(
        self,
        model: DrugModel,
        inputs: Inputs,
        parameters: TissuesParameters,
        pulse: Callable[[], None],
    ) -> None:
        rng = partial(seeded_rng, parameters.seed, "folds")
        # Numbered by first appearance, so that the folds are those of `predict`.
        _, firsts, patients = np.unique(inputs.patients, return_index=True, return_inverse=True)
        repeats = [
            nested_folds(firsts[patients], parameters.folds, rng(str(repeat)))
            for repeat in range(parameters.repeats)
        ]
        self._validation = CrossValidation(repeats, partial(model.prepare, inputs), pulse)

    def predict(self, response: FloatArray) -> FloatArray:
        """Repeats by lines."""
        return np.concatenate([values for values, _ in self._validation.predict(response[None])])

    def score(self, response: FloatArray, orders: IntArray) -> FloatArray:
        """The mean Spearman over repeats, with `response` reordered by each row of `orders`."""
        responses = response[orders]
        repeats = zip(self._validation.repeats, self._validation.predict(responses), strict=True)
        scores = []
        for folds, (predicted, _) in repeats:
            shares = np.zeros((response.size, len(folds)))
            fold_of_line = np.empty(response.size, np.int64)
            for number, fold in enumerate(folds):
                shares[fold.training, number] = 1 / fold.training.size
                fold_of_line[fold.held_out] = number
            predicted -= (responses @ shares)[:, fold_of_line]
            scores.append(spearman(predicted, response, orders))
        return np.asarray(np.mean(scores, axis=0))
