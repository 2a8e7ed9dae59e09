"""The regression tree's limits, and the arrays that its kernel works on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theramark.arrays import BoolArray, FloatArray, IntArray, Positions, SingleArray, aligned

# What rpart makes of a minimum bucket of 5, with its other settings left alone.
LEAST_BUCKET, LEAST_SPLIT, LEAST_COMPLEXITY, MOST_DEPTH = 5, 15, 0.01, 30
# Trees that grow side by side, where there are continuous features to screen.
LANES = 16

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
# Where a lane's tree has got to. Tree 0 is the response's own, and the others its inner folds'. A
# split must remove more risk than the `floor`.
_GROWTH = np.dtype(
    [(name, np.int64) for name in ("response", "tree", "at", "size", "awaits_screen")]
    + [("floor", np.float64)]
)


class Splitters(NamedTuple):
    """Features laid out for splitting. Lines are the training lines, then the held-out.

    `carriers` has a set of lines, as bits, for each binary feature, and a training line carries the
    features `carried[starts[line]:starts[line + 1]]`. `levels` is the other features by lines.
    `order` is those features by ranks: the training line there, and `rises` if the next is higher.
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
            np.ascontiguousarray(order, np.uint32),
            np.ascontiguousarray(ascending[:, 1:] > ascending[:, :-1]),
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


class Block(NamedTuple):
    """Room for some responses, and for the `trees` of each, which have `sizes` nodes once grown."""

    means: FloatArray
    squares: FloatArray
    centred: FloatArray
    weights: FloatArray
    tallies: FloatArray
    trees: NDArray[np.void]
    sizes: IntArray


class Nursery(NamedTuple):
    """Room for a tree in each lane: its lines' weights, and its nodes' lines and tallies."""

    growths: NDArray[np.void]
    weights: FloatArray
    members: NDArray[np.uint64]
    tallies: FloatArray
    marked: NDArray[np.uint64]


class Screen(NamedTuple):
    """A node in each lane, to be split on a continuous feature.

    `counts` is 1 for the node's lines, and `excesses` their distances from its mean, scaled. These
    and the rough `gains` have a column for each lane. A gain's root is within `slack` of the truth.
    `weights` and `tallies` serve the exact check.
    """

    nodes: SingleArray
    counts: SingleArray
    excesses: SingleArray
    gains: SingleArray
    slack: FloatArray
    weights: FloatArray
    tallies: FloatArray


class Table(NamedTuple):
    """rpart's table of complexities and their cross-validated errors, before scaling."""

    complexities: FloatArray
    probes: FloatArray
    errors: FloatArray


class Workspace(NamedTuple):
    block: Block
    nursery: Nursery
    screen: Screen
    table: Table

    @classmethod
    def of(cls, splitters: Splitters, responses: int, inner_folds: int) -> "Workspace":
        (continuous, lines), (binary, words) = splitters.order.shape, splitters.carriers.shape
        nodes, lanes = 2 * (lines // LEAST_BUCKET) + 1, LANES if continuous else 1
        responses, trees = max(min(responses, lanes), 1), 1 + inner_folds

        def in_lanes(rows: int) -> SingleArray:
            return aligned(np.zeros((rows, LANES), np.float32))

        return cls(
            Block(
                means=np.empty(responses),
                squares=np.empty(responses),
                centred=np.empty((responses, lines)),
                weights=np.empty((responses, lines)),
                tallies=np.empty((responses, binary)),
                trees=np.zeros((responses, trees, nodes), _NODE),
                sizes=np.empty((responses, trees), np.int64),
            ),
            Nursery(
                growths=np.zeros(lanes, _GROWTH),
                weights=np.empty((lanes, lines)),
                members=np.zeros((lanes, nodes, words), np.uint64),
                tallies=np.empty((lanes, MOST_DEPTH + 1, binary)),
                marked=np.zeros(words, np.uint64),
            ),
            Screen(
                nodes=in_lanes(3),
                counts=in_lanes(lines),
                excesses=in_lanes(lines),
                gains=in_lanes(continuous),
                slack=np.empty(lanes),
                weights=np.empty((lanes, lines)),
                tallies=np.empty(max(lines - LEAST_BUCKET, 0)),
            ),
            Table(*np.zeros((3, nodes))),
        )


def _as_bits(flags: BoolArray) -> NDArray[np.uint64]:
    padded = np.zeros((len(flags), 64 * -(-flags.shape[1] // 64)), bool)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)
