"""The compiled updates of a regression's markers. Each row of `Regressions` is a regression."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.compiling import fast_helper, fast_kernel
from theramark.methods.lacrosse.design import Graph, Layers

# Nothing here allocates, and counting references would cost more than many of these functions do.
kernel, helper = fast_kernel(_nrt=False), fast_helper(_nrt=False)
Vector = NDArray[np.floating]
# The most additions that a scan of one layer proposes, on average.
_PROPOSALS = 100.0
_SWAPS_PER_MARKER = 3


class Regressions(NamedTuple):
    """`weights` and `scores` are by features; the priors `chances` and `slabs` are by layers.

    `scores` steer the proposals. `peers` joins rows that tend to have the same markers.
    """

    weights: FloatArray
    chances: FloatArray
    slabs: FloatArray
    scores: SingleArray
    peers: Graph


class Scan(NamedTuple):
    """Working space."""

    reach: FloatArray
    markers: IntArray

    @classmethod
    def of(cls, features: int) -> "Scan":
        return cls(np.zeros(features + 1), np.empty(features + 1, np.int64))


@kernel
def tally(weights: FloatArray, starts: IntArray, counts: FloatArray, squares: FloatArray) -> None:
    """Writes the number and the sum of squares of each row's weights, by layers."""
    for k in range(len(weights)):
        for v in range(starts.size - 1):
            own, count, total = weights[k, starts[v] : starts[v + 1]], 0.0, 0.0
            for j in range(own.size):
                count += own[j] != 0
                total += own[j] * own[j]
            counts[k, v], squares[k, v] = count, total


@kernel
def update_all_markers(
    rng: np.random.Generator,
    layers: Layers,
    rows: Regressions,
    left: Vector,
    precision: Vector,
    work: Scan,
) -> None:
    """For regressions that are independent. `left` and `precision` have a row for each."""
    for k in range(len(left)):
        update_markers(rng, layers, rows, k, left[k], precision[k], work)


@helper
def update_markers(
    rng: np.random.Generator,
    layers: Layers,
    rows: Regressions,
    k: int,
    left: Vector,
    precision: Vector,
    work: Scan,
) -> None:
    """`left` is what regression `k` leaves unexplained, and is kept up."""
    for v in range(layers.starts.size - 1):
        _update_layer(rng, layers, rows, k, v, left, precision, work)


@helper
def _update_layer(
    rng: np.random.Generator,
    layers: Layers,
    rows: Regressions,
    k: int,
    v: int,
    left: Vector,
    inverse: Vector,
    work: Scan,
) -> None:
    """A Metropolis-Hastings step for every feature of the layer, and then swaps.

    A marker is always asked to leave. Another feature is asked to join when a Poisson process has
    an event in its stretch of `reach`, so that most features cost one comparison.
    """
    first, size = layers.starts[v], layers.starts[v + 1] - layers.starts[v]
    if size == 0:
        return
    features, weights, slab = layers.features, rows.weights[k], rows.slabs[k, v]
    graph, chance, reach, markers = layers.graph, rows.chances[k, v], work.reach, work.markers
    own, prior_odds = weights[first : first + size], math.log(chance / (1 - chance))
    total = _fill_reach(rows.scores[k, first : first + size], 4 * chance + 5 / size, reach)
    rate = min(1.0, _PROPOSALS / total)
    count = 0
    event = -math.log(rng.random()) / rate
    for j in range(size):
        if reach[j + 1] < event and own[j] == 0:
            continue
        if reach[j + 1] >= event:
            event = reach[j + 1] - math.log(rng.random()) / rate
        odds, mean, sd = _evidence(graph, features, weights, first + j, slab, left, inverse)
        odds += field(rows.peers, rows.weights[:, first + j], k)
        odds += prior_odds - math.log(-math.expm1(-rate * (reach[j + 1] - reach[j])))
        luck = math.log(rng.random())
        on = luck < odds if own[j] == 0 else luck >= -odds
        _set_weight(
            own, j, mean + sd * rng.standard_normal() if on else 0.0, features[first + j], left
        )
        markers[count] = j
        count += on
    for _ in range(_SWAPS_PER_MARKER * count):
        slot = int(rng.random() * count)
        old, new = markers[slot], find(reach, size, rng.random() * total)
        if own[new] != 0:
            continue
        _set_weight(own, old, 0.0, features[first + old], left)
        stay, mean, sd = _evidence(graph, features, weights, first + old, slab, left, inverse)
        other = _evidence(graph, features, weights, first + new, slab, left, inverse)
        favour = (reach[new + 1] - reach[new]) / (reach[old + 1] - reach[old])
        stay += field(rows.peers, rows.weights[:, first + old], k)
        move = other[0] + field(rows.peers, rows.weights[:, first + new], k)
        if math.log(rng.random() * favour) < move - stay:
            markers[slot], mean, sd = new, other[1], other[2]
        j = markers[slot]
        _set_weight(own, j, mean + sd * rng.standard_normal(), features[first + j], left)


@helper
def _fill_reach(scores: SingleArray, least: float, reach: FloatArray) -> float:
    """The running sum, from 0, of a cheap likeness of each feature's odds, capped at 2."""
    for j in range(scores.size):
        power = 1 + 0.0375 * scores[j] * scores[j]
        power *= power
        power *= power
        power *= power
        reach[j + 1] = min(2.0, least * power * power)
    total = 0.0
    for j in range(scores.size):
        total += reach[j + 1]
        reach[j + 1] = total
    return total


@helper
def find(reach: FloatArray, size: int, point: float) -> int:
    """The feature whose stretch holds `point`. np.searchsorted takes seconds to compile."""
    low, high = 0, size
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if reach[middle] <= point else (low, middle)
    return low


@helper
def _evidence(
    graph: Graph,
    features: SingleArray,
    weights: FloatArray,
    p: int,
    slab: float,
    left: Vector,
    inverse: Vector,
) -> tuple[float, float, float]:
    """Feature `p`'s log Bayes factor plus its neighbours' pull; its weight's mean and SD."""
    squares, cross = weighted_products(features[p], left, inverse)
    spread = 1 / (1 / slab + squares)
    mean = spread * (cross + weights[p] * squares)
    odds = 0.5 * (math.log(spread / slab) + mean * mean / spread)
    return odds + field(graph, weights, p), mean, math.sqrt(spread)


@helper
def weighted_products(values: SingleArray, other: Vector, weights: Vector) -> tuple[float, float]:
    """Of `values` with themselves, and with `other`."""
    squares = cross = other.dtype.type(0)
    for i in range(values.size):
        weighted = values[i] * weights[i]
        squares += weighted * values[i]
        cross += weighted * other[i]
    return float(squares), float(cross)


@helper
def field(graph: Graph, values: FloatArray, node: int) -> float:
    """The log odds that a node gains from its neighbours whose value is not zero."""
    total = -float(graph.costs[node])
    for edge in range(graph.starts[node], graph.starts[node + 1]):
        total += graph.strengths[edge] * (values[graph.neighbours[edge]] != 0)
    return total


@helper
def _set_weight(
    weights: FloatArray, j: int, weight: float, feature: SingleArray, left: Vector
) -> None:
    if weight != weights[j]:
        add(left, weights[j] - weight, feature)
        weights[j] = weight


@helper
def add(total: Vector, factor: float, values: Vector) -> None:
    narrow = total.dtype.type(factor)
    for i in range(total.size):
        total[i] += narrow * values[i]
