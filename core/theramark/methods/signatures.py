"""Linear models of a few markers, chosen by forward selection with a ridge penalty."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.models.fitted import Fitted
from theramark.methods.preprocessing import Standardised

# Gains this close to the largest are tied, and the first feature wins.
_TIED = 1e-9

# Ridge penalties per training line. The largest halves the weight of a lone marker.
PENALTIES = np.array([1.0, 0.2, 0.03])
INNER_FOLDS = 5
_SIZES = (1, 2, 3, 5, 8, 13, 20, 30, 50)
LEAST_CORRELATION, _MOST_STAND_INS = 0.7, 5


def sizes_up_to(most: int) -> list[int]:
    return [*(size for size in _SIZES if size < most), most]


@dataclass(frozen=True, eq=False)
class Signatures:
    """A model for each size, with its markers in the order of selection, and its inner-CV R²."""

    models: list[Fitted]
    inner_r2: FloatArray


def fit_signatures(
    features: Standardised,
    binary: BoolArray,
    fold: Fold,
    response: FloatArray,
    sizes: Sequence[int],
    pulse: Callable[[], None] = lambda: None,
) -> Signatures:
    """Each size gets the penalty with the least inner error. `binary` marks the layer's features.

    Inner folds select their own markers. They are centred anew, and keep the outer scaling.
    """
    trained = response[fold.training]
    mean, sd = trained.mean(), trained.std(ddof=1)
    if not features.kept.size or not np.ptp(trained):
        return Signatures([Fitted(mean, 1.0)] * len(sizes), np.zeros(len(sizes)))
    target = (trained - mean) / sd
    values = np.ascontiguousarray(features.values[:, : trained.size])
    inner = np.repeat(np.arange(fold.bounds.size - 1) % INNER_FOLDS, np.diff(fold.bounds))
    # The last subset leaves nothing out.
    subsets = inner != np.arange(INNER_FOLDS + 1)[:, None]
    tiled = np.tile(subsets, (PENALTIES.size, 1))
    # A mutation is penalised as if half of the lines had it, so that a rare one needs more proof.
    rarity = np.where(binary[features.kept], 0.25 / features.scale**2, 1)
    penalties = np.outer(np.outer(PENALTIES, subsets.sum(axis=1)), rarity)
    paths = select_forward(values, target, tiled, penalties, max(sizes), pulse)
    models, inner_r2 = [], []
    for size in sizes:
        squares = (paths.predict(values, size) - target) ** 2 * ~tiled
        errors = squares.reshape(PENALTIES.size, -1).sum(axis=1) / (target @ target)
        row = len(subsets) * (errors.round(12).argmin() + 1) - 1
        at = paths.order[row, :size]
        markers = features.kept[at], features.centre[at], features.scale[at]
        models.append(Fitted(mean, sd, at.size, *markers, paths.weights(size)[row]))
        inner_r2.append(1 - errors.min())
    return Signatures(models, np.array(inner_r2))


@dataclass(frozen=True, eq=False)
class Paths:
    """For each subset, the features in the `order` of their selection, and all that fits them.

    `factor` is the upper Cholesky factor of their penalised cross-products, and `rotated` their
    products with the response, solved against it. `centres` and `means` are the subset's own.
    """

    order: IntArray
    factor: FloatArray
    rotated: FloatArray
    centres: FloatArray
    means: FloatArray

    def weights(self, size: int) -> FloatArray:
        """Subsets by the first `size` features."""
        solved = np.linalg.solve(self.factor[:, :size, :size], self.rotated[:, :size, None])
        return np.asarray(solved[..., 0], np.float64)

    def predict(self, values: FloatArray, size: int) -> FloatArray:
        """Subsets by lines, from features by lines."""
        centred = values[self.order[:, :size]] - self.centres[:, :size, None]
        return np.asarray(self.means[:, None] + (self.weights(size)[:, None] @ centred)[:, 0])


def select_forward(
    values: FloatArray,
    response: FloatArray,
    subsets: BoolArray,
    penalties: FloatArray,
    most: int,
    pulse: Callable[[], None] = lambda: None,
) -> Paths:
    """Each step adds the feature that most lowers SSE + Σ penalty × weight², all weights refitted.

    `values` is features by lines, `subsets` is subsets by lines and `penalties` is subsets by
    features. A step is one column of a Cholesky factorisation, and reads `values` once for all.
    """
    steps, each = min(most, len(values)), np.arange(len(subsets))
    inside, counts = subsets.astype(np.float64), subsets.sum(axis=1)
    centres, means = inside @ values.T / counts[:, None], inside @ response / counts
    products = (inside * (response - means[:, None])) @ values.T
    squares = inside @ (values**2).T - counts[:, None] * centres**2 + penalties
    columns = np.zeros((each.size, steps, len(values)))
    order, rotated = np.empty((each.size, steps), np.int64), np.empty((each.size, steps))
    for step in range(steps):
        pulse()
        gains = products**2 / squares
        gains[each[:, None], order[:, :step]] = -1
        order[:, step] = best = (gains >= (1 - _TIED) * gains.max(axis=1)[:, None]).argmax(axis=1)
        column = (inside * (values[best] - centres[each, best, None])) @ values.T
        column[each, best] += penalties[each, best]
        column -= (columns[each, None, :step, best] @ columns[:, :step])[:, 0]
        root = np.sqrt(squares[each, best])
        columns[:, step] = column = column / root[:, None]
        rotated[:, step] = products[each, best] / root
        products -= column * rotated[:, step, None]
        squares -= column**2
        squares[each, best] = np.inf
    factor = np.triu(np.take_along_axis(columns, order[:, None], axis=2))
    return Paths(order, factor, rotated, np.take_along_axis(centres, order, axis=1), means)


def smallest_near_best(r2: FloatArray, share: float) -> int:
    """The first position that reaches `share` of the best R², or 0 if none is positive."""
    return int((r2 >= share * r2.max() - 1e-12).argmax()) if r2.max() > 0 else 0


def stand_ins(values: FloatArray, markers: IntArray) -> Iterator[tuple[int, IntArray, FloatArray]]:
    """Each marker, the rows of `values` that follow it most closely, and their correlations."""
    features = within_groups(values, np.zeros(values.shape[1], np.int64))
    for marker, row in zip(markers, (features[markers] @ features.T).round(12), strict=True):
        row[marker] = 0
        close = np.flatnonzero(np.abs(row) >= LEAST_CORRELATION)
        close = close[np.argsort(-np.abs(row[close]), kind="stable")[:_MOST_STAND_INS]]
        yield marker, close, row[close]


def within_groups(values: FloatArray, groups: IntArray) -> FloatArray:
    """Rows centred within each group of lines, and scaled to length 1 unless nothing is left."""
    left = np.array(values, order="C")
    for group in np.unique(groups):
        left[:, groups == group] -= left[:, groups == group].mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.vecdot(left, left))
    left /= np.where(lengths > 1e-12 * np.sqrt(np.vecdot(values, values)), lengths, np.inf)[:, None]
    return left


def strongest_correlations(features: FloatArray, responses: FloatArray) -> FloatArray:
    """For each response, the largest |r| with any feature. Both come from `within_groups`."""
    blocks = np.array_split(features, -(-len(features) // 4096))
    return np.asarray(np.max([np.abs(block @ responses.T).max(axis=0) for block in blocks], axis=0))
