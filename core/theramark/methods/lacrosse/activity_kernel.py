"""The compiled updates of each LC's markers, background and activity, given the loadings."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.compiling import fast_helper, fast_kernel
from theramark.methods.lacrosse.design import Blocks, Graph
from theramark.methods.lacrosse.prior import SCALE_SD

# Nothing here allocates, and counting references would cost more than many of these functions do.
_kernel, _helper = fast_kernel(_nrt=False), fast_helper(_nrt=False)
# The most additions that a scan of one layer proposes, on average.
_PROPOSALS = 100.0
_SWAPS_PER_MARKER = 3


class Regressions(NamedTuple):
    """A row for each LC. `counts` and `squares` of the weights, by block, are written here.

    `peers` joins rows that tend to have the same markers.
    """

    expected: FloatArray
    weights: FloatArray
    background: FloatArray
    log_scales: FloatArray
    slabs: FloatArray
    scores: SingleArray
    peers: Graph
    counts: FloatArray
    squares: FloatArray


class Work(NamedTuple):
    """Working space."""

    doubles: FloatArray
    singles: SingleArray
    reach: FloatArray
    markers: IntArray

    @classmethod
    def of(cls, features: int, lines: int) -> "Work":
        by_line = np.empty((5, lines)), np.empty((2, lines), np.float32)
        return cls(*by_line, np.zeros(features + 1), np.empty(features + 1, np.int64))


@_kernel
def update_activities(
    rng: np.random.Generator,
    blocks: Blocks,
    graph: Graph,
    observed: SingleArray,
    residual: SingleArray,
    noise_precision: FloatArray,
    loadings: FloatArray,
    activity: FloatArray,
    marker_chance: FloatArray,
    level: FloatArray,
    known: SingleArray,
    rows: Regressions,
    work: Work,
) -> None:
    """For each LC in turn: its regression with its activity summed out, and then its activity.

    `known` is LCs by lines: the precision with which a line's responses tell of an activity.
    """
    drugs, lines = residual.shape
    left, start, pull, change = work.doubles[0], work.doubles[1], work.singles[0], work.singles[1]
    for k in range(len(loadings)):
        most = 0.0
        for n in range(lines):
            most, pull[n] = max(most, known[k, n]), 0.0
        for d in range(drugs):
            if loadings[k, d] != 0:
                _add(pull, np.float32(loadings[k, d] * noise_precision[d]), residual[d])
        # Lines with missing responses are topped up with imagined ones, so that all weigh alike.
        for n in range(lines):
            gap = most - known[k, n]
            imagined = math.sqrt(gap) * rng.standard_normal() if gap > 0 else 0.0
            left[n] = start[n] = activity[k, n] - rows.expected[k, n] + (pull[n] + imagined) / most
        for v in range(level.size):
            prior = (1 + 1 / most, marker_chance[v], level[v])
            _update_block(rng, blocks, graph, rows, k, v, prior, left, work)
        for n in range(lines):
            rows.expected[k, n] += start[n] - left[n]
            spread = 1 / (1 + known[k, n])
            mean = spread * (rows.expected[k, n] - activity[k, n] + pull[n])
            change[n] = mean + math.sqrt(spread) * rng.standard_normal()
            activity[k, n] += change[n]
        for d in range(drugs):
            if loadings[k, d] != 0:
                _subtract_observed(residual[d], np.float32(loadings[k, d]), change, observed[d])


@_kernel
def update_markers(
    rng: np.random.Generator,
    blocks: Blocks,
    graph: Graph,
    rows: Regressions,
    chance: FloatArray,
    left: FloatArray,
    precision: FloatArray,
    work: Work,
) -> None:
    """Regressions of observed rows, with no background. `left` and `precision` are by lines."""
    for k in range(len(left)):
        for v in range(chance.size):
            _update_markers(rng, blocks, graph, rows, k, v, chance[v], left[k], precision[k], work)


@_helper
def _update_block(
    rng: np.random.Generator,
    blocks: Blocks,
    graph: Graph,
    rows: Regressions,
    k: int,
    v: int,
    prior: tuple[float, float, float],
    left: FloatArray,
    work: Work,
) -> None:
    """The block's scale and markers with its background summed out, and then its background.

    `left` is what the regression leaves of the LC's activity, as the responses tell it.
    """
    variance, chance, level = prior
    first = blocks.axis_starts[v]
    rank = blocks.axis_starts[v + 1] - first
    spectrum, background = blocks.spectrum[first:], rows.background[k, first:]
    before, inverse, single = work.doubles[2], work.doubles[3], work.singles[1]
    turned = work.doubles[4, :rank] if rank else left
    for n in range(left.size):
        single[n] = left[n]
    for i in range(rank):
        total = np.float32(0)
        for n in range(left.size):
            total += blocks.axes[first + i, n] * single[n]
        before[i], turned[i] = total, total + background[i]
    rows.log_scales[k, v] = _log_scale(
        rng, rows.log_scales[k, v], level, variance, spectrum[:rank], turned
    )
    scale = math.exp(rows.log_scales[k, v])
    for i in range(turned.size):
        inverse[i] = 1 / (variance + (scale * spectrum[i] if rank else 0.0))
    _update_markers(rng, blocks, graph, rows, k, v, chance, turned, inverse, work)
    for n in range(left.size):
        single[n] = 0.0
    # Backwards, since the last axes are still in the processor's cache.
    for i in range(rank - 1, -1, -1):
        share = scale * spectrum[i] * inverse[i]
        background[i] = share * turned[i] + math.sqrt(share * variance) * rng.standard_normal()
        _add(single, np.float32(turned[i] - background[i] - before[i]), blocks.axes[first + i])
    _add(left, 1.0, single)


@_helper
def _log_scale(
    rng: np.random.Generator,
    old: float,
    level: float,
    variance: float,
    spectrum: FloatArray,
    turned: FloatArray,
) -> float:
    new = old + SCALE_SD * rng.standard_normal()
    gain = ((old - level) ** 2 - (new - level) ** 2) / SCALE_SD**2
    old_scale, new_scale, determinant = math.exp(old), math.exp(new), 1.0
    for i in range(spectrum.size):
        was, now = variance + old_scale * spectrum[i], variance + new_scale * spectrum[i]
        gain += turned[i] * turned[i] * (now - was) / (was * now)
        determinant *= was / now
        if i % 16 == 15:
            gain, determinant = gain + math.log(determinant), 1.0
    return new if 2 * math.log(rng.random()) < gain + math.log(determinant) else old


@_helper
def _update_markers(
    rng: np.random.Generator,
    blocks: Blocks,
    graph: Graph,
    rows: Regressions,
    k: int,
    v: int,
    chance: float,
    left: FloatArray,
    inverse: FloatArray,
    work: Work,
) -> None:
    """A Metropolis-Hastings step for every feature of the block, and then swaps.

    A marker is always asked to leave. Another feature is asked to join when a Poisson process has
    an event in its stretch of `reach`, so that most features cost one comparison.
    """
    first, size = blocks.feature_starts[v], blocks.feature_starts[v + 1] - blocks.feature_starts[v]
    if size == 0:
        return
    features, weights, slab = blocks.features, rows.weights[k], rows.slabs[k, v]
    reach, markers = work.reach, work.markers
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
        odds += _pull(rows.peers, rows.weights, k, first + j)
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
        old, new = markers[slot], _find(reach, size, rng.random() * total)
        if own[new] != 0:
            continue
        _set_weight(own, old, 0.0, features[first + old], left)
        stay, mean, sd = _evidence(graph, features, weights, first + old, slab, left, inverse)
        other = _evidence(graph, features, weights, first + new, slab, left, inverse)
        favour = (reach[new + 1] - reach[new]) / (reach[old + 1] - reach[old])
        stay += _pull(rows.peers, rows.weights, k, first + old)
        move = other[0] + _pull(rows.peers, rows.weights, k, first + new)
        if math.log(rng.random() * favour) < move - stay:
            markers[slot], mean, sd = new, other[1], other[2]
        j = markers[slot]
        _set_weight(own, j, mean + sd * rng.standard_normal(), features[first + j], left)
    rows.counts[k, v] = count
    for slot in range(count):
        rows.squares[k, v] += own[markers[slot]] ** 2


@_helper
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


@_helper
def _find(reach: FloatArray, size: int, point: float) -> int:
    """The feature whose stretch holds `point`. np.searchsorted takes seconds to compile."""
    low, high = 0, size
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if reach[middle] <= point else (low, middle)
    return low


@_helper
def _evidence(
    graph: Graph,
    features: SingleArray,
    weights: FloatArray,
    p: int,
    slab: float,
    left: FloatArray,
    inverse: FloatArray,
) -> tuple[float, float, float]:
    """Feature `p`'s log Bayes factor plus its neighbours' pull; its weight's mean and SD."""
    squares, cross = 0.0, 0.0
    for i in range(left.size):
        weighted = features[p, i] * inverse[i]
        squares += weighted * features[p, i]
        cross += weighted * left[i]
    spread = 1 / (1 / slab + squares)
    mean = spread * (cross + weights[p] * squares)
    odds = 0.5 * (math.log(spread / slab) + mean * mean / spread)
    for edge in range(graph.starts[p], graph.starts[p + 1]):
        odds += graph.strengths[edge] * (weights[graph.neighbours[edge]] != 0)
    return odds, mean, math.sqrt(spread)


@_helper
def _pull(peers: Graph, weights: FloatArray, k: int, p: int) -> float:
    """The log odds that feature `p` gains in row `k` from the peers that have it."""
    total = 0.0
    for edge in range(peers.starts[k], peers.starts[k + 1]):
        total += peers.strengths[edge] * (weights[peers.neighbours[edge], p] != 0)
    return total


@_helper
def _set_weight(
    weights: FloatArray, j: int, weight: float, feature: SingleArray, left: FloatArray
) -> None:
    if weight != weights[j]:
        _add(left, weights[j] - weight, feature)
        weights[j] = weight


@_helper
def _add(total: NDArray[np.floating], factor: float, values: SingleArray) -> None:
    for i in range(total.size):
        total[i] += factor * values[i]


@_helper
def _subtract_observed(
    total: SingleArray, factor: float, values: SingleArray, observed: SingleArray
) -> None:
    for i in range(total.size):
        total[i] -= factor * values[i] * observed[i]
