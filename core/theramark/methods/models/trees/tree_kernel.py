"""The compiled part of `tree`: growing, cross-validating and pruning by rpart's rules.

A line's weight is 1 plus its response, scaled and rounded so that every sum of weights is exact.
One number, a tally, then holds both how many lines a group has and their total. Tallies can be
subtracted without drift, and splits that part the same lines tie exactly, so the first one wins.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import njit
from theramark.methods.models.fitted import LEAF
from theramark.methods.models.trees.tree_layout import (
    LEAST_BUCKET,
    LEAST_COMPLEXITY,
    LEAST_SPLIT,
    MOST_DEPTH,
    Splitters,
    Workspace,
)

# A split's key is its gain with the feature in the lowest bits, so one maximum finds both.
_FEATURE_BITS = 2**22 - 1
# Cross-validated errors this close, as a share of the root's, are tied.
_TIED = 1e-10
_ONE = np.uint64(1)

# Nothing here allocates, and counting references would take longer than the work on a small node.
_helper = njit(nogil=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True)


@_helper
def _best_key(tallies: FloatArray, lines: float, total: float) -> int:
    best = 0
    for feature in range(tallies.size):
        count = np.rint(tallies[feature])
        excess = lines * (tallies[feature] - count) - count * total
        pairs = count * (lines - count)
        gain = excess * excess / pairs if pairs >= LEAST_BUCKET * (lines - LEAST_BUCKET) else 0.0
        key: Any = (np.float64(gain).view(np.int64) | _FEATURE_BITS) - feature
        best = key if key > best else best
    return best


@_helper
def _add_line(x: Splitters, line: int, weight: float, tallies: FloatArray) -> None:
    for entry in range(x.starts[line], x.starts[line + 1]):
        tallies[x.carried[entry]] += weight


@_helper
def _has(members: Any, line: int) -> bool:
    return (members[line >> 6] >> np.uint64(line & 63)) & _ONE == _ONE  # type: ignore[no-any-return]


@_helper
def _split_levels(x: Splitters, w: Workspace, node: Any, members: Any, rival: int) -> float:
    """Take the best continuous split if it beats `rival`, and return the lines above it, or 0."""
    lines, features = x.order.shape
    for line in range(lines):
        w.inside[line] = w.weights[line] if _has(members, line) else 0.0
    for feature in range(features):
        w.running[feature] = 0.0
    best, best_rank = rival | _FEATURE_BITS, np.int64(-1)
    for rank in range(lines - LEAST_BUCKET):
        for feature in range(features):
            w.running[feature] += w.inside[x.order[rank, feature]]
        for feature in range(features):
            w.offered[feature] = w.running[feature] if x.rises[rank, feature] else 0.0
        key = _best_key(w.offered, node.lines, node.tally - node.lines)
        if key > best:
            best, best_rank = key, np.int64(rank)
    if best_rank < 0:
        return 0.0
    return _cut(x, w, node, _FEATURE_BITS - (best & _FEATURE_BITS), best_rank)  # type: ignore[no-any-return]


@_helper
def _cut(x: Splitters, w: Workspace, node: Any, feature: int, rank: int) -> float:
    """Split midway between the node's lines up to `rank` and the rest. Mark and count the rest."""
    lines, levels = w.inside.size, x.levels[feature]
    cut, low, high, above = levels[x.order[rank, feature]], -math.inf, math.inf, 0.0
    for line in range(lines):
        if w.inside[line] and levels[line] > cut:
            high, above = levels[line] if levels[line] < high else high, above + 1
        elif w.inside[line] and levels[line] > low:
            low = levels[line]
    # rpart sends a value at the very middle up, and `Trees` sends one at the threshold down.
    middle = np.nextafter((low + high) / 2, -math.inf)
    node.feature, node.threshold = len(x.carriers) + feature, middle if middle > low else low
    for word in range(w.marked.size):
        w.marked[word] = 0
    for line in range(lines):
        w.marked[line >> 6] |= np.uint64(levels[line] > node.threshold) << np.uint64(line & 63)
    return above


@_helper
def _divide(x: Splitters, w: Workspace, nodes: Any, at: int, marked: Any, count: float) -> None:
    """Fill the node's children. Only the smaller is added up; the other is what remains."""
    node = nodes[at]
    side = 1 if 2 * count <= node.lines else 0
    few, many = node.child + side, node.child + 1 - side
    small, large = nodes[few], nodes[many]
    small.lines = count if side else node.lines - count
    small.row, large.row = node.depth + 1, node.row
    gains, loses = w.tallies[small.row], w.tallies[large.row]
    if small.lines >= LEAST_SPLIT:
        for feature in range(gains.size):
            gains[feature] = 0.0
    tally, total, squares, tested, tested_total = 0.0, 0.0, 0.0, 0.0, 0.0
    for word in range(marked.size):
        left = w.members[at, word] & (marked[word] if side else ~marked[word])
        w.members[few, word], w.members[many, word] = left, w.members[at, word] ^ left
        while left:
            line = 64 * word + np.int64(trailing_zeros(left))
            left &= left - _ONE
            weight, value = w.weights[line], w.centred[line]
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


@_helper
def _open(node: Any, parent: int, depth: int) -> None:
    node.parent, node.depth, node.feature, node.visits = parent, depth, LEAF, 0
    node.mean = node.total / node.lines
    node.risk = node.squares - node.total * node.mean
    node.kept_risk, node.splits = node.risk, 0
    # The tested lines' squared error, less their squares, which no split changes.
    node.error = node.mean * (node.tested * node.mean - 2 * node.tested_total)


@_helper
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


@_helper
def _split(x: Splitters, w: Workspace, nodes: Any, at: int, child: int) -> bool:
    node = nodes[at]
    node.child = child
    key = _best_key(w.tallies[node.row], node.lines, node.tally - node.lines)
    marked, count = w.marked, _split_levels(x, w, node, w.members[at], key) if len(x.levels) else 0
    if not count:
        if key <= _FEATURE_BITS:
            return False
        node.feature, node.threshold = _FEATURE_BITS - (key & _FEATURE_BITS), 0.5
        marked, count = x.carriers[node.feature], np.rint(w.tallies[node.row, node.feature])
    _divide(x, w, nodes, at, marked, count)
    return True


@_helper
def _grow(x: Splitters, w: Workspace, nodes: Any, start: int, stop: int, floor: float) -> int:
    """Grow a tree without the lines from `start` to `stop`, and return its number of nodes."""
    root, tallies = nodes[0], w.tallies[0]
    root.lines = root.tally = root.total = root.squares = root.tested_total = 0.0
    root.tested, root.row = 0.0, 0
    for feature in range(tallies.size):
        tallies[feature] = w.all_tallies[feature]
    for line in range(w.weights.size):
        value, weight = w.centred[line], w.all_weights[line]
        if not weight:
            w.weights[line] = 0.0
        elif start <= line < stop:
            _add_line(x, line, -weight, tallies)
            root.tested += 1
            root.tested_total, w.weights[line] = root.tested_total + value, 0.0
        else:
            root.lines, root.tally, w.weights[line] = root.lines + 1, root.tally + weight, weight
            root.total, root.squares = root.total + value, root.squares + value * value
    _open(root, np.int64(LEAF), np.int64(0))
    root.complexity = root.risk
    # Until a node is settled, its complexity is rpart's ceiling on it. The lower mean goes first.
    at, size = np.int64(0), np.int64(1)
    while at != LEAF:
        node = nodes[at]
        node.visits += 1
        ceiling = node.risk if node.risk < node.complexity else node.complexity
        if node.visits == 1:
            can_split = node.lines >= LEAST_SPLIT and node.depth < MOST_DEPTH and ceiling > floor
            if not (can_split and _split(x, w, nodes, at, size)):
                node.complexity, at = floor, node.parent
                continue
            size += 2
        lower = 1 if nodes[node.child + 1].mean < nodes[node.child].mean else 0
        first, second = nodes[node.child + lower], nodes[node.child + 1 - lower]
        if node.visits == 1:
            first.complexity, at = ceiling - floor, node.child + lower
        elif node.visits == 2:
            ceiling = max(
                (node.risk - first.kept_risk) / (first.splits + 1), node.risk - first.risk
            )
            second.complexity, at = min(ceiling, node.complexity) - floor, node.child + 1 - lower
        else:
            _settle(node, first, second, floor)
            at = node.parent
    for i in range(1, size):
        nodes[i].complexity = min(nodes[i].complexity, nodes[nodes[i].parent].complexity)
    return size  # type: ignore[return-value]


@_helper
def _weigh(x: Splitters, w: Workspace, response: FloatArray, training: IntArray) -> float:
    """Centre and weigh the training lines, and return their mean."""
    mean, spread = 0.0, 0.0
    for word in range(w.marked.size):
        w.members[0, word] = 0
    for line in range(training.size):
        mean += response[training[line]]
        w.members[0, line >> 6] |= _ONE << np.uint64(line & 63)
    mean /= training.size
    # Where folds share a workspace, it may have room for more lines.
    for line in range(w.centred.size):
        w.centred[line] = w.all_weights[line] = 0.0
    for line in range(training.size):
        w.centred[line] = response[training[line]] - mean
        spread += abs(w.centred[line])
    for feature in range(w.all_tallies.size):
        w.all_tallies[feature] = 0.0
    scale, coarse = 0.4 / spread if spread else 0.0, 4.0 * training.size
    for line in range(training.size):
        # Passing through a large number rounds to steps that any sum of weights can hold.
        w.all_weights[line] = (coarse + scale * w.centred[line]) - (coarse - 1)
        _add_line(x, line, w.all_weights[line], w.all_tallies)
    return mean


@_helper
def _share_outside(w: Workspace, start: int, stop: int) -> float:
    """The share of the whole tree's lines that lie outside `start` to `stop`."""
    inside = 0
    for line in range(start, stop):
        inside += w.all_weights[line] != 0
    return 1 - inside / w.tree[0].lines  # type: ignore[no-any-return]


@_helper
def _choose_complexity(x: Splitters, w: Workspace, bounds: IntArray) -> float:
    """Grow `w.tree`, fill its table, and return the largest complexity of least error."""
    lines, squares, steps, errors = w.centred.size, 0.0, w.complexities, w.errors
    for line in range(lines):
        squares += w.centred[line] * w.centred[line]
    floor, rows = LEAST_COMPLEXITY * squares, 0
    size = _grow(x, w, w.tree, bounds[0], bounds[0], floor)
    while rows == 0 or steps[rows - 1] > floor:
        steps[rows], errors[rows] = floor, squares
        for at in range(size):
            if steps[rows] < w.tree[at].complexity < (steps[rows - 1] if rows else math.inf):
                steps[rows] = w.tree[at].complexity
        w.probes[rows] = math.sqrt(steps[rows] * steps[rows - 1]) if rows else 10 * steps[0]
        rows += 1
    if rows == 1 or bounds.size < 3:
        return steps[0]  # type: ignore[no-any-return]
    for fold in range(bounds.size - 1):
        share, nodes = _share_outside(w, bounds[fold], bounds[fold + 1]), w.inner_tree
        for at in range(_grow(x, w, nodes, bounds[fold], bounds[fold + 1], floor * share)):
            node = nodes[at]
            if node.feature != LEAF:
                change = nodes[node.child].error + nodes[node.child + 1].error - node.error
                for row in range(rows):
                    errors[row] += change if w.probes[row] * share < node.complexity else 0.0
        for row in range(rows):
            errors[row] += nodes[0].error
    best = 0
    for row in range(rows):
        best = row if errors[row] < errors[best] - _TIED * squares else best
    return steps[best]  # type: ignore[no-any-return]


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def fit_and_predict(
    x: Splitters,
    w: Workspace,
    responses: FloatArray,
    training: IntArray,
    bounds: IntArray,
    predicted: FloatArray,
    leaves: IntArray,
) -> float:
    """Fill the last two. The last response's tree stays in `w`, and its pruning is returned."""
    complexity = 0.0
    for b in range(len(responses)):
        mean = _weigh(x, w, responses[b], training)
        complexity = _choose_complexity(x, w, bounds)
        at, size, leaves[b] = 0, 1, 1
        while at < size:
            if w.tree[at].feature != LEAF:
                size += 2
                leaves[b] += w.tree[at].complexity > complexity
            at += 1
        for i in range(predicted.shape[1]):
            node, line = w.tree[0], training.size + i
            while node.complexity > complexity:
                if node.feature < len(x.carriers):
                    marked = _has(x.carriers[node.feature], line)
                else:
                    marked = x.levels[node.feature - len(x.carriers), line] > node.threshold
                node = w.tree[node.child + marked]
            predicted[b, i] = mean + node.mean
    return complexity


@njit(cache=True, nogil=True, _nrt=False)
def select_lines(whole: Splitters, lines: IntArray, part: Splitters) -> None:
    """Lay out the binary features of some of `whole`'s lines in `part`, which has room for them."""
    for feature in range(len(part.carriers)):
        for word in range(part.carriers.shape[1]):
            part.carriers[feature, word] = 0
    end = np.uint64(0)
    for position, line in enumerate(lines):
        word, bit = position >> 6, _ONE << np.uint64(position & 63)
        for entry in range(whole.starts[line], whole.starts[line + 1]):
            part.carried[end] = feature = whole.carried[entry]
            part.carriers[feature, word] |= bit
            end += _ONE
        part.starts[position + 1] = end
