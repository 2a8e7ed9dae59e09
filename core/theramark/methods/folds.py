"""A fold as a model gets it. `evaluation.splits` draws them."""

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
