"""The regression tree's limits, and the arrays that its kernel works on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theramark.arrays import BoolArray, FloatArray, Positions

# What rpart makes of a minimum bucket of 5, with its other settings left alone.
LEAST_BUCKET, LEAST_SPLIT, LEAST_COMPLEXITY, MOST_DEPTH = 5, 15, 0.01, 30

# `child` has the lines that the split leaves unmarked, and the next node the marked. `row` is where
# the node's tallies are. Risks are sums of squares, and `kept_risk` is that of the leaves under its
# `splits`. The tested lines are those that an inner fold holds out.
_NODE = np.dtype(
    [
        (name, np.int64)
        for name in ("parent", "child", "depth", "row", "visits", "feature", "splits")
    ]
    + [(name, np.float64) for name in ("threshold", "lines", "tally", "total", "squares", "mean")]
    + [(name, np.float64) for name in ("risk", "kept_risk", "complexity")]
    + [(name, np.float64) for name in ("tested", "tested_total", "error")]
)


class Splitters(NamedTuple):
    """Features laid out for splitting. Lines are the training lines, then the held-out.

    `carriers` has a set of lines, as bits, for each binary feature, and a training line carries the
    features `carried[starts[line]:starts[line + 1]]`. `levels` is the other features by lines.
    `order` is ranks by those features: the training line there, and `rises` if the next is higher.
    """

    carriers: NDArray[np.uint64]
    starts: NDArray[np.uint64]
    carried: Positions
    levels: FloatArray
    order: Positions
    rises: BoolArray

    @classmethod
    def of(cls, flags: BoolArray, levels: FloatArray, training: int) -> "Splitters":
        lines, carried = np.divmod(np.flatnonzero(flags[:, :training].T), len(flags))
        starts = np.searchsorted(lines, np.arange(training + 1))
        order = np.argsort(levels[:, :training])
        ascending = np.take_along_axis(levels, order, axis=1)
        return cls(
            _as_bits(flags),
            starts.astype(np.uint64),
            carried.astype(np.uint32),
            np.ascontiguousarray(levels),
            np.ascontiguousarray(order.T, np.uint32),
            np.ascontiguousarray((ascending[:, 1:] > ascending[:, :-1]).T),
        )

    def room_for(self, training: int, held_out: int) -> "Splitters":
        """An empty layout of these binary features, for folds of up to so many lines."""
        lines = training + held_out
        empty = Splitters.of(
            np.zeros((len(self.carriers), lines), bool), np.empty((0, lines)), training
        )
        most_carried = int(np.diff(self.starts).max())
        carried = np.empty(lines * most_carried, np.uint32)
        return empty._replace(starts=np.zeros(lines + 1, np.uint64), carried=carried)


class Workspace(NamedTuple):
    """Room for one response. `complexities` and `errors` are rpart's table, before scaling."""

    tree: NDArray[np.void]
    inner_tree: NDArray[np.void]
    members: NDArray[np.uint64]
    marked: NDArray[np.uint64]
    tallies: FloatArray
    all_tallies: FloatArray
    centred: FloatArray
    all_weights: FloatArray
    weights: FloatArray
    inside: FloatArray
    running: FloatArray
    offered: FloatArray
    complexities: FloatArray
    probes: FloatArray
    errors: FloatArray

    @classmethod
    def of(cls, splitters: Splitters) -> "Workspace":
        (lines, continuous), (binary, words) = splitters.order.shape, splitters.carriers.shape
        nodes = 2 * (lines // LEAST_BUCKET) + 1
        return cls(
            np.zeros(nodes, _NODE),
            np.zeros(nodes, _NODE),
            np.zeros((nodes, words), np.uint64),
            np.zeros(words, np.uint64),
            np.empty((MOST_DEPTH + 1, binary)),
            np.empty(binary),
            *np.empty((4, lines)),
            *np.empty((2, continuous)),
            *np.zeros((3, nodes)),
        )


def _as_bits(flags: BoolArray) -> NDArray[np.uint64]:
    padded = np.zeros((len(flags), 64 * -(-flags.shape[1] // 64)), bool)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)
