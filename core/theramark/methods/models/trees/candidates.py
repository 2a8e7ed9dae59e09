"""What the models made of trees share: the features to split on, and the `Fitted` of the nodes."""

from dataclasses import dataclass, replace

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, Shape
from theramark.methods.models.fitted import LEAF, Fitted, Trees
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import too_many_values

# Lines times features. Setting up a fold holds about five copies of them.
_MOST_VALUES = 20_000_000


class TreeModel(DrugModel):
    made_of_trees = True

    def obstacle(self, shape: Shape) -> str | None:
        return super().obstacle(shape) or too_many_values(self, shape, _MOST_VALUES)


@dataclass(frozen=True, eq=False)
class Candidates:
    """The features that pass on a fold's training lines: the binary first, each kind by name."""

    kept: IntArray
    centre: FloatArray
    scale: FloatArray

    @property
    def nbytes(self) -> int:
        return self.kept.nbytes + self.centre.nbytes + self.scale.nbytes

    def fitted(self, trained: FloatArray, trees: Trees, size: int) -> Fitted:
        """`trees` split on positions in `kept`, and predict `trained` in its own units."""
        mean, sd = trained.mean(), trained.std(ddof=1)
        splits = np.flatnonzero(trees.feature != LEAF)
        used, position = np.unique(trees.feature[splits], return_inverse=True)
        feature = trees.feature.copy()
        feature[splits] = position
        trees = replace(trees, feature=feature, value=(trees.value - mean) / (sd or 1))
        below, above = trees.below[splits], trees.above[splits]
        step = trees.value[above] - trees.value[below]
        pairs = trees.lines[below] * trees.lines[above] / np.maximum(trees.lines[splits], 1)
        removed = pairs * step**2 / ((trained.size - 1) * trees.roots.size)
        shares = np.bincount(position, removed)
        weights = np.copysign(shares, np.bincount(position, removed * np.sign(step)))
        scaling = self.centre[used], self.scale[used]
        return Fitted(mean, sd, size, self.kept[used], *scaling, weights, trees=trees)


def read_candidates(inputs: Inputs, fold: Fold) -> tuple[Candidates, BoolArray, FloatArray]:
    """With the binary and the other features by lines, training lines first, in their own units.

    A gap is the training mean, which for a binary feature counts as its commoner value.
    """
    passed = inputs.standardised(fold)
    binary = inputs.binary[passed.kept]
    middle = (0.5 - passed.centre[binary]) / passed.scale[binary]
    flags = passed.values[binary] > middle[:, None]
    levels = inputs.values(passed.kept[~binary], np.concatenate([fold.training, fold.held_out])).T
    np.copyto(levels, passed.centre[~binary, None], where=~np.isfinite(levels))
    order = np.argsort(~binary, kind="stable")
    return Candidates(passed.kept[order], passed.centre[order], passed.scale[order]), flags, levels
