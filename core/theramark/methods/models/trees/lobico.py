"""LOBICO (Knijnenburg et al. 2016): a small logic formula that marks the sensitive lines."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, Model, PlainLearner, Progress, Seconds, Shape
from theramark.methods.models.fitted import LEAF, Fitted, Trees
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import too_many_values
from theramark.methods.models.trees.candidates import MOST_VALUES, Candidates, read_candidates
from theramark.methods.models.trees.formulas import Formula, best_formulas, holds

# All lines together weigh this much, each a whole number.
_TOTAL_WEIGHT = 2**20


def line_weights(response: FloatArray) -> FloatArray:
    """Each line's distance from the threshold, positive if it is sensitive.

    The threshold is the mean, which gives both classes the same total, as the paper's weights do.
    A formula's weighted error is then least where the lines that it is true of weigh most.
    """
    distances = response - response.mean()
    return np.asarray(np.round(_TOTAL_WEIGHT * distances / (np.abs(distances).sum() or 1)))


@dataclass(frozen=True, eq=False)
class LobicoLearner(PlainLearner):
    """`flags` is the binary candidates by training lines."""

    candidates: Candidates
    flags: BoolArray

    @property
    def nbytes(self) -> int:
        return self.flags.nbytes + self.candidates.nbytes

    def fit(self, response: FloatArray) -> Fitted:
        trained = response[self.fold.training]
        formula = self.formula(trained)
        trees = _as_tree(formula, self.flags, self._side_means(formula, trained))
        return self.candidates.fitted(trained, trees, sum(map(len, formula)))

    def formula(self, trained: FloatArray) -> Formula:
        """Of the complexity with the least weighted error in the inner folds, the simpler first.

        It is empty if no formula parts the lines.
        """
        flags, weights = self.flags, line_weights(trained)
        if not (len(flags) and np.ptp(weights)):
            return ()
        formulas = best_formulas(flags, weights)
        covered = np.zeros(len(formulas))
        for start, stop in pairwise(self.fold.bounds if self.fold.bounds.size > 2 else []):
            out = slice(start, stop)
            inner = best_formulas(np.delete(flags, out, 1), line_weights(np.delete(trained, out)))
            covered += [holds(formula, flags[:, out]) @ weights[out] for formula in inner]
        best = formulas[covered.argmax()]
        return best if 0 < holds(best, flags).sum() < trained.size else ()

    def _side_means(self, formula: Formula, trained: FloatArray) -> FloatArray:
        """For each line, the mean of the lines on its side."""
        if not formula:
            return np.full(trained.size, trained.mean())
        true = holds(formula, self.flags)
        return np.asarray(np.where(true, trained[true].mean(), trained[~true].mean()))


def _as_tree(formula: Formula, flags: BoolArray, predicted: FloatArray) -> Trees:
    """Asks of one feature after another until the formula is settled.

    A node's value is the mean prediction of its training lines, and a leaf's that of its side.
    """
    nodes = [(formula, np.ones(predicted.size, bool))]
    feature, below, value = [], [], []
    for left, lines in nodes:
        settled = not left or () in left
        feature.append(LEAF if settled else left[0][0] // 2)
        below.append(LEAF if settled else len(nodes))
        if settled and formula:
            value.append(predicted[holds(formula, flags) == bool(left)][0])
        else:
            value.append(predicted[lines].mean() if lines.any() else predicted.mean())
        for answer in () if settled else (0, 1):
            true, false = 2 * feature[-1] + 1 - answer, 2 * feature[-1] + answer
            still = tuple(tuple(x for x in term if x != true) for term in left if false not in term)
            nodes.append((still, lines & (flags[feature[-1]] == answer)))
    splits = np.array(feature) != LEAF
    return Trees(
        roots=np.zeros(1, np.int64),
        feature=np.array(feature),
        threshold=np.where(splits, 0.5, 0.0),
        below=np.array(below),
        above=np.where(splits, np.array(below) + 1, LEAF),
        value=np.array(value),
        lines=np.array([lines.sum() for _, lines in nodes]),
    )


class Lobico(DrugModel):
    binary_only = made_of_trees = True

    def obstacle(self, shape: Shape) -> str | None:
        if not shape.binary:
            return (
                f"{self.title} needs features that are 0 or 1, such as mutations. "
                "Add such a layer, or choose another model."
            )
        return too_many_values(self, shape, MOST_VALUES)

    def prepare(self, inputs: Inputs, fold: Fold) -> LobicoLearner:
        candidates, flags, _ = read_candidates(inputs, fold)
        return LobicoLearner(inputs, fold, candidates, flags[:, : fold.training.size])

    def predict(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> FloatArray:
        """One drug at a time: a block would save nothing, and hold up reports of progress."""
        return Model.predict(self, inputs, fold, responses, progress)

    def seconds(self, shape: Shape) -> Seconds:
        fit = 0.25 + 4e-4 * shape.lines + 2e-8 * shape.lines * shape.binary
        return Seconds(3e-4 + 5e-9 * shape.lines * shape.features, fit, fit)


LOBICO = Lobico(
    "LOBICO",
    "a logic formula",
    'A rule such as "A or B mutated", from up to four mutations. Best with a short list of genes.',
    "features in the formula",
    full_name="a logic formula (LOBICO)",
)
