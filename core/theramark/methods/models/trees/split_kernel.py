"""The best split of a tree's node, compiled.

A line's weight is 1 plus its response, scaled and rounded so that every sum of weights is exact.
One number, a tally, then holds both how many lines a group has and their total. Tallies can be
subtracted without drift, and splits that part the same lines tie exactly, so the first one wins.

Continuous features are screened first. All trees of a fold read a feature in the same order, so one
walk along it serves a node of each of `LANES` trees, side by side in vector registers. That is in
single precision, and any feature that might be the best is then tallied exactly.
"""

import math
import operator
from typing import Any

import numba  # noqa: F401  # Two threads that start on different parts of it can deadlock.
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.cpython.unsafe.numbers import trailing_zeros

from theramark.arrays import FloatArray, Positions
from theramark.methods.compiling import njit
from theramark.methods.lanes import Lanes
from theramark.methods.models.trees.tree_layout import LANES, LEAST_BUCKET, Screen, Splitters

# A split's key is its gain with its place in the lowest bits, so one maximum finds both.
_PLACE_BITS = 2**22 - 1
NO_SPLIT = _PLACE_BITS
ONE = np.uint64(1)
_SINGLE_STEP = float(np.finfo(np.float32).eps)
# The rows of `Screen.nodes`.
_LINES, _FEWEST_PAIRS, _BEST = range(3)

# Nothing here allocates, and counting references would take longer than the work on a small node.
# Sums keep their order, which the exact tallies need.
helper = njit(nogil=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True)

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_NODES = Lanes(_VECTOR, 1)
_NODES.define_operators(
    {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}
)
_load, _store, _larger = _NODES.load, _NODES.store, _NODES.larger


@_NODES.instruction
def _if_at_least(builder: Any, number: int, left: Any, right: Any, value: Any) -> Any:
    """`value` in the lanes where `left` reaches `right`, and zero in the others."""
    return builder.select(builder.fcmp_ordered(">=", left, right), value, _VECTOR(None))


@helper
def best_key(tallies: FloatArray, lines: float, total: float) -> int:
    """Of the splits that part a group with one of `tallies` from the rest of a node."""
    best = 0
    for place in range(tallies.size):
        count = np.rint(tallies[place])
        excess = lines * (tallies[place] - count) - count * total
        pairs = count * (lines - count)
        gain = excess * excess / pairs if pairs >= LEAST_BUCKET * (lines - LEAST_BUCKET) else 0.0
        key: Any = (np.float64(gain).view(np.int64) | _PLACE_BITS) - place
        best = key if key > best else best
    return best


@helper
def place_of(key: int) -> int:
    return _PLACE_BITS - (key & _PLACE_BITS)


@helper
def has(members: Any, line: int) -> bool:
    return (members[line >> 6] >> np.uint64(line & 63)) & ONE == ONE  # type: ignore[no-any-return]


@helper
def enter(s: Screen, lane: int, node: Any, members: Any, weights: FloatArray) -> None:
    """Put a node in a lane, for the next `screen_levels`."""
    lines, total, spread = node.lines, node.tally - node.lines, 0.0
    for line in range(weights.size):
        weight = s.weights[lane, line] = weights[line] * has(members, line)
        count = np.rint(weight)
        excess = lines * (weight - count) - count * total
        s.counts[line, lane], s.excesses[line, lane] = count, excess
        spread += abs(excess)
    fewest_pairs = LEAST_BUCKET * (lines - LEAST_BUCKET)
    s.nodes[_LINES, lane], s.nodes[_FEWEST_PAIRS, lane] = lines, fewest_pairs
    # Each line rounds a running sum of at most half the spread, by half a step. A quarter of the
    # lines would cover that, and a third also covers the gain's own rounding.
    s.slack[lane] = _SINGLE_STEP * (lines / 3) * spread / math.sqrt(fewest_pairs)


@helper
def screen_levels(x: Splitters, s: Screen) -> None:
    """Fill in each continuous feature's rough gain, and the best of them, for every lane."""
    features, ranks = x.order.shape
    lines, fewest_pairs = _load(s.nodes, _LINES), _load(s.nodes, _FEWEST_PAIRS)
    zero = best_of_all = lines - lines
    for feature in range(features):
        count = excess = best = zero
        for rank in range(ranks - LEAST_BUCKET):
            line = x.order[feature, rank]
            count, excess = count + _load(s.counts, line), excess + _load(s.excesses, line)
            if x.rises[feature, rank]:
                pairs = count * (lines - count)
                best = _larger(best, _if_at_least(pairs, fewest_pairs, excess * excess / pairs))
        best_of_all = _larger(best_of_all, _store(s.gains, feature, best))
    _store(s.nodes, _BEST, best_of_all)


@helper
def split_levels(
    x: Splitters, s: Screen, lane: int, node: Any, members: Any, rival: int, marked: Any
) -> float:
    """Take the best continuous split if it beats `rival`, and return the lines above it, or 0."""
    # The best rough gain may be too high by the slack, and the true best's too low.
    least_root = math.sqrt(s.nodes[_BEST, lane]) - 2 * s.slack[lane]
    least = least_root * least_root if least_root > 0 else 0.0
    best, best_feature, best_rank = rival | _PLACE_BITS, -1, -1
    for feature in range(len(x.order)):
        if s.gains[feature, lane] >= least:
            running = 0.0
            for rank in range(s.tallies.size):
                running += s.weights[lane, x.order[feature, rank]]
                s.tallies[rank] = running if x.rises[feature, rank] else 0.0
            key = best_key(s.tallies, node.lines, node.tally - node.lines)
            if key > best:
                best, best_feature, best_rank = key | _PLACE_BITS, feature, place_of(key)
    if best_feature < 0:
        return 0.0
    levels, weights = x.levels[best_feature], s.weights[lane]
    node.feature = len(x.carriers) + best_feature
    node.threshold = _threshold(levels, x.order[best_feature], best_rank, weights)
    return _mark_above(levels, node.threshold, members, weights, marked)  # type: ignore[no-any-return]


@helper
def _threshold(levels: FloatArray, order: Positions, rank: int, weights: FloatArray) -> float:
    """Midway between the node's lines up to `rank` and the rest."""
    last, first = rank, rank + 1
    while not weights[order[last]]:
        last -= 1
    while not weights[order[first]]:
        first += 1
    low, high = levels[order[last]], levels[order[first]]
    # rpart sends a value at the very middle up, and `Trees` sends one at the threshold down.
    middle = np.nextafter((low + high) / 2, -math.inf)
    return middle if middle > low else low  # type: ignore[no-any-return]


@helper
def _mark_above(
    levels: FloatArray, threshold: float, members: Any, weights: FloatArray, marked: Any
) -> float:
    """Mark the members above the threshold, and count those that have a weight."""
    count = 0
    for word in range(members.size):
        left, above = members[word], np.uint64(0)
        while left:
            bit = trailing_zeros(left)
            line, left = 64 * word + np.int64(bit), left & (left - ONE)
            above |= np.uint64(levels[line] > threshold) << bit
            count += (levels[line] > threshold) & (weights[line] != 0)
        marked[word] = above
    return float(count)
