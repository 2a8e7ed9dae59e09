"""A fold's features as the path solver reads them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import Shape
from theramark.methods.models.inputs import Inputs

# Lines are padded with empty ones to a multiple of this, which the kernels' loops take whole.
_LANES = 8
# A variance this far below the training lines' is rounding.
_CONSTANT = 1e-9


@dataclass(frozen=True, eq=False)
class Design:
    """`x` is features by training lines, and `held_out` features by the other lines.

    As in glmnet, each inner fold scales the features again. `precisions` is 1 / variance, or 0 for
    a constant, on the lines that each keeps, with a last row for all training lines.
    """

    bounds: IntArray
    kept: IntArray
    centre: FloatArray
    scale: FloatArray
    x: SingleArray
    held_out: FloatArray
    precisions: SingleArray

    @classmethod
    def of(cls, inputs: Inputs, fold: Fold) -> "Design":
        features, lines = inputs.standardised(fold), fold.training.size
        training = features.values[:, :lines]
        x = np.zeros((len(training), -(-lines // _LANES) * _LANES), np.float32)
        x[:, :lines] = training
        variances = [_variances(training, *ends) for ends in pairwise([*fold.bounds, lines])]
        varies = np.array(variances) > _CONSTANT
        precisions = (varies / np.where(varies, variances, 1)).astype(np.float32)
        held_out = features.values[:, lines:].copy()
        return cls(
            fold.bounds, features.kept, features.centre, features.scale, x, held_out, precisions
        )

    @property
    def lines(self) -> int:
        return int(self.bounds[-1])

    @property
    def nbytes(self) -> int:
        arrays = self.kept, self.centre, self.scale, self.x, self.held_out, self.precisions
        return sum(array.nbytes for array in arrays)


def design_bytes(shape: Shape) -> int:
    """At its peak, while the standardised features are put in order, with the layers."""
    return 36 * shape.lines * shape.features


def design_seconds(shape: Shape) -> float:
    return 1e-3 + 1.5e-8 * shape.lines * shape.features


def _variances(training: FloatArray, start: int, stop: int) -> FloatArray:
    """Without some of the lines, on all of which each feature has mean 0 and SD 1."""
    left_out, lines = training[:, start:stop], training.shape[1]
    kept = max(lines - (stop - start), 1)
    squares = lines - 1 - np.vecdot(left_out, left_out)
    return np.asarray(squares / kept - (left_out.sum(axis=1) / kept) ** 2)
