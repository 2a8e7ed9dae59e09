"""The compiled part of `tree`: growing, cross-validating and pruning by rpart's rules.

A tree grows until one of its nodes needs the continuous features screened, and waits there while
the trees of the other lanes do likewise. `split_kernel` has the screen, and explains tallies.
"""

import math
from typing import Any, NamedTuple

import numba  # noqa: F401  # Two threads that start on different parts of it can deadlock.
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import njit
from theramark.methods.models.fitted import LEAF
from theramark.methods.models.trees.split_kernel import (
    NO_SPLIT,
    ONE,
    best_key,
    enter,
    has,
    helper,
    place_of,
    screen_levels,
    split_levels,
)
from theramark.methods.models.trees.tree_layout import (
    LEAST_COMPLEXITY,
    LEAST_SPLIT,
    MOST_DEPTH,
    Block,
    Nursery,
    Screen,
    Splitters,
    Table,
)

# Cross-validated errors this close, as a share of the root's, are tied.
_TIED = 1e-10


class _Sapling(NamedTuple):
    """The tree in one lane: its share of the `Block` and of the `Nursery`."""

    nodes: Any
    centred: FloatArray
    weights: FloatArray
    members: NDArray[np.uint64]
    tallies: FloatArray


@helper
def _add_line(x: Splitters, line: int, weight: float, tallies: FloatArray) -> None:
    for entry in range(x.starts[line], x.starts[line + 1]):
        tallies[x.carried[entry]] += weight


@helper
def _divide(x: Splitters, t: _Sapling, at: int, marked: Any, count: float) -> None:
    """Fill the node's children. Only the smaller is added up; the other is what remains."""
    node = t.nodes[at]
    side = 1 if 2 * count <= node.lines else 0
    few, many = node.child + side, node.child + 1 - side
    small, large = t.nodes[few], t.nodes[many]
    small.lines = count if side else node.lines - count
    small.row, large.row = node.depth + 1, node.row
    gains, loses = t.tallies[small.row], t.tallies[large.row]
    if small.lines >= LEAST_SPLIT:
        for feature in range(gains.size):
            gains[feature] = 0.0
    tally, total, squares, tested, tested_total = 0.0, 0.0, 0.0, 0.0, 0.0
    for word in range(marked.size):
        left = t.members[at, word] & (marked[word] if side else ~marked[word])
        t.members[few, word], t.members[many, word] = left, t.members[at, word] ^ left
        while left:
            line = 64 * word + np.int64(trailing_zeros(left))
            left &= left - ONE
            weight, value = t.weights[line], t.centred[line]
            if not weight:
                tested, tested_total = tested + 1, tested_total + value
                continue
            tally, total, squares = tally + weight, total + value, squares + value * value
            if small.lines >= LEAST_SPLIT:
                _add_line(x, line, weight, gains)
            elif node.lines - small.lines >= LEAST_SPLIT:
                _add_line(x, line, -weight, loses)
    if small.lines >= LEAST_SPLIT:
        for feature in range(gains.size):
            loses[feature] -= gains[feature]
    large.lines = node.lines - small.lines
    small.tally, large.tally = tally, node.tally - tally
    small.total, large.total = total, node.total - total
    small.squares, large.squares = squares, node.squares - squares
    small.tested, large.tested = tested, node.tested - tested
    small.tested_total, large.tested_total = tested_total, node.tested_total - tested_total
    _open(small, at, node.depth + 1)
    _open(large, at, node.depth + 1)


@helper
def _open(node: Any, parent: int, depth: int) -> None:
    node.parent, node.depth, node.feature, node.visits = parent, depth, LEAF, 0
    node.mean = node.total / node.lines
    node.risk = node.squares - node.total * node.mean
    node.kept_risk, node.splits = node.risk, 0
    # The tested lines' squared error, less their squares, which no split changes.
    node.error = node.mean * (node.tested * node.mean - 2 * node.tested_total)


@helper
def _settle(node: Any, first: Any, second: Any, floor: float) -> None:
    """A node's complexity is the risk removed per split, without the children that go before it."""
    if second.complexity <= first.complexity:
        first, second = second, first
    risk, splits = first.kept_risk + second.kept_risk, first.splits + second.splits + 1
    if (node.risk - risk) / splits > first.complexity:
        risk, splits = first.risk + second.kept_risk, second.splits + 1
        if (node.risk - risk) / splits > second.complexity:
            risk, splits = first.risk + second.risk, 1
    node.complexity = (node.risk - risk) / splits
    if node.complexity > floor:
        node.kept_risk, node.splits = risk, splits


@helper
def _split(x: Splitters, t: _Sapling, s: Screen, lane: int, growth: Any, marked: Any) -> bool:
    node, members = t.nodes[growth.at], t.members[growth.at]
    node.child = growth.size
    key = best_key(t.tallies[node.row], node.lines, node.tally - node.lines)
    count = split_levels(x, s, lane, node, members, key, marked) if len(x.levels) else 0.0
    if not count:
        if key <= NO_SPLIT:
            return False
        node.feature, node.threshold = place_of(key), 0.5
        marked, count = x.carriers[node.feature], np.rint(t.tallies[node.row, node.feature])
    _divide(x, t, growth.at, marked, count)
    growth.size += 2
    return True


@helper
def _plant(
    x: Splitters, t: _Sapling, weights: FloatArray, tallies: FloatArray, start: int, stop: int
) -> None:
    """Make a root from a response's `weights` and `tallies`, less the lines `start` to `stop`."""
    root, own_tallies = t.nodes[0], t.tallies[0]
    lines = tally = total = squares = tested = tested_total = 0.0
    for feature in range(tallies.size):
        own_tallies[feature] = tallies[feature]
    for word in range(t.members.shape[1]):
        t.members[0, word] = 0
    for line in range(weights.size):
        value, weight, t.weights[line] = t.centred[line], weights[line], 0.0
        if not weight:
            continue
        t.members[0, line >> 6] |= ONE << np.uint64(line & 63)
        if start <= line < stop:
            _add_line(x, line, -weight, own_tallies)
            tested, tested_total = tested + 1, tested_total + value
        else:
            lines, tally, t.weights[line] = lines + 1, tally + weight, weight
            total, squares = total + value, squares + value * value
    root.lines, root.tally, root.total, root.squares = lines, tally, total, squares
    root.tested, root.tested_total, root.row = tested, tested_total, 0
    _open(root, np.int64(LEAF), np.int64(0))
    root.complexity = root.risk


@helper
def _share_trained(root: Any) -> float:
    return 1 - root.tested / (root.lines + root.tested)  # type: ignore[no-any-return]


@helper
def _grow(x: Splitters, t: _Sapling, s: Screen, lane: int, growth: Any, marked: Any) -> None:
    """Go on until the tree is whole, or a node awaits the screen."""
    nodes, floor = t.nodes, growth.floor
    # Until a node is settled, its complexity is rpart's ceiling on it. The lower mean goes first.
    while growth.at != LEAF:
        node = nodes[growth.at]
        ceiling = node.risk if node.risk < node.complexity else node.complexity
        if not node.visits:
            can_split = node.lines >= LEAST_SPLIT and node.depth < MOST_DEPTH and ceiling > floor
            growth.awaits_screen = can_split and len(x.levels) > 0 and not growth.awaits_screen
            if growth.awaits_screen:
                enter(s, lane, node, t.members[growth.at], t.weights)
                return
            if not (can_split and _split(x, t, s, lane, growth, marked)):
                node.complexity, growth.at = floor, node.parent
                continue
        node.visits += 1
        lower = 1 if nodes[node.child + 1].mean < nodes[node.child].mean else 0
        first, second = nodes[node.child + lower], nodes[node.child + 1 - lower]
        if node.visits == 1:
            first.complexity, growth.at = ceiling - floor, node.child + lower
        elif node.visits == 2:
            ceiling = max(
                (node.risk - first.kept_risk) / (first.splits + 1), node.risk - first.risk
            )
            second.complexity = min(ceiling, node.complexity) - floor
            growth.at = node.child + 1 - lower
        else:
            _settle(node, first, second, floor)
            growth.at = node.parent
    for i in range(1, growth.size):
        nodes[i].complexity = min(nodes[i].complexity, nodes[nodes[i].parent].complexity)


@helper
def _grow_all(
    x: Splitters, b: Block, n: Nursery, s: Screen, responses: int, bounds: IntArray
) -> None:
    """Grow the trees of so many responses. A lane whose tree is whole takes the next."""
    taken, trees = 0, responses * (bounds.size if bounds.size > 2 else 1)
    while True:
        waiting = 0
        for lane in range(n.growths.size):
            growth = n.growths[lane]
            while growth.awaits_screen or taken < trees:
                is_new = not growth.awaits_screen
                if is_new:
                    growth.tree, growth.response = taken // responses, taken % responses
                    taken += 1
                response, tree = growth.response, growth.tree
                floor = LEAST_COMPLEXITY * b.squares[response]
                # A tree with no split leaves its inner folds nothing to choose.
                if is_new and b.sizes[response, 0] and b.trees[response, 0, 0].complexity <= floor:
                    continue
                nodes, centred = b.trees[response, tree], b.centred[response]
                t = _Sapling(nodes, centred, n.weights[lane], n.members[lane], n.tallies[lane])
                if is_new:
                    start, stop = bounds[tree - 1 if tree else 0], bounds[tree]
                    _plant(x, t, b.weights[response], b.tallies[response], start, stop)
                    growth.at, growth.size, growth.floor = 0, 1, floor * _share_trained(nodes[0])
                _grow(x, t, s, lane, growth, n.marked)
                if growth.awaits_screen:
                    waiting += 1
                    break
                b.sizes[response, tree] = growth.size
        if not waiting:
            return
        screen_levels(x, s)


@helper
def _weigh(x: Splitters, b: Block, row: int, response: FloatArray, training: IntArray) -> None:
    """Centre and weigh the training lines, in a row of the block."""
    centred, weights, tallies = b.centred[row], b.weights[row], b.tallies[row]
    mean, spread, squares = 0.0, 0.0, 0.0
    for line in range(training.size):
        mean += response[training[line]]
    mean /= training.size
    # Where folds share a workspace, it may have room for more lines.
    for line in range(centred.size):
        centred[line] = weights[line] = 0.0
    for line in range(training.size):
        value = centred[line] = response[training[line]] - mean
        spread, squares = spread + abs(value), squares + value * value
    for feature in range(tallies.size):
        tallies[feature] = 0.0
    scale, coarse = 0.4 / spread if spread else 0.0, 4.0 * training.size
    for line in range(training.size):
        # Passing through a large number rounds to steps that any sum of weights can hold.
        weights[line] = (coarse + scale * centred[line]) - (coarse - 1)
        _add_line(x, line, weights[line], tallies)
    b.means[row], b.squares[row], b.sizes[row, 0] = mean, squares, 0


@helper
def _choose_complexity(
    trees: Any, sizes: IntArray, folds: int, squares: float, table: Table
) -> float:
    """Fill the table of a response's trees, and return the largest complexity of least error."""
    steps, probes, errors = table
    floor, rows = LEAST_COMPLEXITY * squares, 0
    while rows == 0 or steps[rows - 1] > floor:
        steps[rows], errors[rows] = floor, squares
        for at in range(sizes[0]):
            if steps[rows] < trees[0, at].complexity < (steps[rows - 1] if rows else math.inf):
                steps[rows] = trees[0, at].complexity
        probes[rows] = math.sqrt(steps[rows] * steps[rows - 1]) if rows else 10 * steps[0]
        rows += 1
    if rows == 1 or folds < 2:
        return steps[0]  # type: ignore[no-any-return]
    for tree in range(1, 1 + folds):
        nodes = trees[tree]
        share = _share_trained(nodes[0])
        for at in range(sizes[tree]):
            node = nodes[at]
            if node.feature != LEAF:
                change = nodes[node.child].error + nodes[node.child + 1].error - node.error
                for row in range(rows):
                    errors[row] += change if probes[row] * share < node.complexity else 0.0
        for row in range(rows):
            errors[row] += nodes[0].error
    best = 0
    for row in range(rows):
        best = row if errors[row] < errors[best] - _TIED * squares else best
    return steps[best]  # type: ignore[no-any-return]


@helper
def _leaf_of(x: Splitters, nodes: Any, complexity: float, line: int) -> Any:
    node = nodes[0]
    while node.complexity > complexity:
        if node.feature < len(x.carriers):
            marked = has(x.carriers[node.feature], line)
        else:
            marked = x.levels[node.feature - len(x.carriers), line] > node.threshold
        node = nodes[node.child + marked]
    return node


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def fit_and_predict(
    x: Splitters,
    b: Block,
    n: Nursery,
    s: Screen,
    table: Table,
    responses: FloatArray,
    training: IntArray,
    bounds: IntArray,
    predicted: FloatArray,
    leaves: IntArray,
) -> float:
    """Fill the last two. The last response's `table` stays, and its pruning is returned."""
    complexity, room = 0.0, len(b.trees)
    for first in range(0, len(responses), room):
        count = min(room, len(responses) - first)
        for row in range(count):
            _weigh(x, b, row, responses[first + row], training)
        _grow_all(x, b, n, s, count, bounds)
        for row in range(count):
            trees, sizes, own = b.trees[row], b.sizes[row], first + row
            complexity = _choose_complexity(trees, sizes, bounds.size - 1, b.squares[row], table)
            nodes, leaves[own] = trees[0], 1
            for at in range(sizes[0]):
                leaves[own] += (nodes[at].feature != LEAF) & (nodes[at].complexity > complexity)
            for i in range(predicted.shape[1]):
                leaf = _leaf_of(x, nodes, complexity, training.size + i)
                predicted[own, i] = b.means[row] + leaf.mean
    return complexity


@njit(cache=True, nogil=True, _nrt=False)
def select_lines(whole: Splitters, lines: IntArray, part: Splitters) -> None:
    """Lay out the binary features of some of `whole`'s lines in `part`, which has room for them."""
    for feature in range(len(part.carriers)):
        for word in range(part.carriers.shape[1]):
            part.carriers[feature, word] = 0
    end = np.uint64(0)
    for position, line in enumerate(lines):
        word, bit = position >> 6, ONE << np.uint64(position & 63)
        for entry in range(whole.starts[line], whole.starts[line + 1]):
            part.carried[end] = feature = whole.carried[entry]
            part.carriers[feature, word] |= bit
            end += ONE
        part.starts[position + 1] = end
