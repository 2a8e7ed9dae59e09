"""Whose marker a feature is: an LC's, that of LCs that overlap with it, or some of its drugs' own.

These explain much the same, and a step on one weight cannot cross between them. So for an LC and a
few such rows, every way to share the feature is weighed at once, with its weights summed out.
"""

import math
from typing import Any

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.lacrosse.belief import Belief, Rows
from theramark.methods.lacrosse.belief_kernel import (
    Work,
    band,
    dot,
    variance,
    write_pull,
    write_residual,
)
from theramark.methods.lacrosse.design import Layers
from theramark.methods.lacrosse.markers_kernel import Regressions, add, field, helper, kernel

GROUP = 5


@kernel
def share_markers(
    rng: np.random.Generator,
    groups: IntArray,
    belief: Belief,
    rows: Rows,
    layers: Layers,
    regressions: Regressions,
    work: Work,
) -> None:
    """Each of `groups` has up to GROUP rows, and then -1. It must not depend on the weights."""
    for whole in groups:
        size = 0
        while size < whole.size and whole[size] >= 0:
            size += 1
        group, is_ready = whole[:size], False
        for v in range(layers.starts.size - 1):
            for p in range(layers.starts[v], layers.starts[v + 1]):
                is_used = False
                for u in group:
                    is_used |= regressions.weights[u, p] != 0
                if is_used:
                    if not is_ready:
                        is_ready = _write_precisions(group, belief, rows, work)
                    _share(rng, group, p, v, belief, rows, layers, regressions, work)


@helper
def _write_precisions(group: IntArray, belief: Belief, rows: Rows, work: Work) -> bool:
    """Of the group's values with the activities summed out: a matrix for each band, in `small`."""
    for a in range(group.size):
        write_pull(belief, rows.loadings[group[a]], work.pull)
        for m in range(len(work.pull)):
            own = variance(belief, rows, group[a], m)
            for b in range(group.size):
                shared = dot(rows.loadings[group[b]], work.pull[m])
                work.small[m, a, b] = (
                    (a == b) - shared / variance(belief, rows, group[b], m)
                ) / own
    return True


@helper
def _share(
    rng: np.random.Generator,
    group: IntArray,
    p: int,
    v: int,
    belief: Belief,
    rows: Rows,
    layers: Layers,
    regressions: Regressions,
    work: Work,
) -> None:
    feature, weights, bands = layers.features[p], regressions.weights, len(belief.spreads)
    precision, factor, vectors = work.small[bands], work.small[bands + 1], work.small[bands + 2]
    linear, odds, solved, new = vectors[0], vectors[1], vectors[2], vectors[3]
    squares, left = work.by_band[0], work.by_axis[1]
    for m in range(bands):
        squares[m] = dot(feature[band(belief, m)], feature[band(belief, m)])
    for a, u in enumerate(group):
        write_residual(belief, rows, u, left)
        linear[a], new[a] = 0.0, 0.0
        for m in range(bands):
            linear[a] += dot(feature[band(belief, m)], left[band(belief, m)]) / variance(
                belief, rows, u, m
            )
        for b in range(group.size):
            precision[a, b] = 0.0
            for m in range(bands):
                precision[a, b] += squares[m] * work.small[m, a, b]
            linear[a] += precision[a, b] * weights[group[b], p]
        chance, slab = regressions.chances[u, v], regressions.slabs[u, v]
        precision[a, a] += 1 / slab
        odds[a] = math.log(chance / (1 - chance) / math.sqrt(slab)) + field(
            layers.graph, weights[u], p
        )
    # Never to none of them, since only features that one of them has are visited.
    best: Any = np.int64(0)  # For a plain 0, `_evidence` would be compiled again.
    highest = -math.inf
    for pattern in range(1, 1 << group.size):
        score = _evidence(pattern, precision, linear, odds, factor, solved, work.chosen)
        score -= math.log(-math.log(rng.random()))
        if score > highest:
            best, highest = pattern, score
    _evidence(best, precision, linear, odds, factor, solved, work.chosen)
    count = work.chosen[-1]
    for a in range(count - 1, -1, -1):
        total = solved[a] + rng.standard_normal()
        for b in range(a + 1, count):
            total -= factor[b, a] * new[work.chosen[b]]
        new[work.chosen[a]] = total / factor[a, a]
    for a, u in enumerate(group):
        if new[a] != weights[u, p]:
            _move(belief, rows, u, weights[u, p] - new[a], feature, work.pull)
            weights[u, p] = new[a]


@helper
def _evidence(
    pattern: int,
    precision: FloatArray,
    linear: FloatArray,
    odds: FloatArray,
    factor: FloatArray,
    solved: FloatArray,
    chosen: IntArray,
) -> float:
    """Writes the Cholesky `factor` of the `chosen` rows of `pattern`. The last counts them."""
    count, total, determinant = 0, 0.0, 1.0
    for row in range(GROUP):
        if pattern >> row & 1:
            chosen[count], rest = row, linear[row]
            for b in range(count + 1):
                entry = precision[row, chosen[b]]
                for c in range(b):
                    entry -= factor[count, c] * factor[b, c]
                if b < count:
                    factor[count, b] = entry / factor[b, b]
                    rest -= factor[count, b] * solved[b]
                else:
                    factor[b, b] = math.sqrt(entry)
            solved[count] = rest / factor[count, count]
            total += odds[row] + solved[count] ** 2 / 2
            determinant *= factor[count, count]
            count += 1
    chosen[-1] = count
    return total - math.log(determinant)


@helper
def _move(
    belief: Belief, rows: Rows, u: int, amount: float, feature: SingleArray, pull: FloatArray
) -> None:
    """Add some of a feature to a row's values, and let the belief follow."""
    add(rows.values[u], amount, feature)
    write_pull(belief, rows.loadings[u], pull)
    for m in range(len(pull)):
        share = amount / variance(belief, rows, u, m)
        for k in range(len(belief.means)):
            add(belief.means[k][band(belief, m)], share * pull[m, k], feature[band(belief, m)])
