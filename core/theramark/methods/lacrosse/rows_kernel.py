"""The compiled updates of one row at a time, with all activities and backgrounds summed out."""

import math
from typing import NamedTuple

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray, SingleArray
from theramark.methods.lacrosse.belief import Belief, Rows
from theramark.methods.lacrosse.belief_kernel import (
    IN,
    OUT,
    Work,
    band,
    dot,
    hear,
    noise_prior,
    variance,
    write_pull,
    write_residual,
)
from theramark.methods.lacrosse.design import Graph, Layers
from theramark.methods.lacrosse.markers_kernel import (
    Regressions,
    Scan,
    add,
    field,
    helper,
    kernel,
    update_markers,
    weighted_products,
)
from theramark.methods.lacrosse.prior import SCALE_SD
from theramark.methods.lacrosse.slab_kernel import Quadratic, draw_two, height

# An LC's partner in a step is the one of so many that is hardest to tell from it.
_CANDIDATES = 3
_VARIANCE_STEPS = 3
# Log odds that leave no choice, and do not overflow.
_CERTAIN = 300.0


class Membership(NamedTuple):
    """The prior of the loadings. `members` counts each LC's drugs, and is kept up."""

    graph: Graph
    precision: FloatArray
    members: IntArray
    fewest: int
    noise_rate: float


class Gaps(NamedTuple):
    """Drug `d` lacks the `patients` from `starts[d]`. `axes` has each patient's place."""

    starts: IntArray
    patients: IntArray
    imputed: FloatArray
    axes: SingleArray


@kernel
def update_rows(
    rng: np.random.Generator,
    order: IntArray,
    scanned: BoolArray,
    belief: Belief,
    rows: Rows,
    prior: Membership,
    level: FloatArray,
    gaps: Gaps,
    layers: Layers,
    regressions: Regressions,
    work: Work,
    scan: Scan,
) -> None:
    """A drug's loadings, noise and gaps; any row's background, and its markers if `scanned`."""
    left, before, precision = work.by_axis[1], work.by_axis[2], work.by_axis[3]
    shared, squares = work.by_band[0], work.by_band[1]
    drugs = len(rows.values) - len(belief.means)
    for u in order:
        # Without its own row, an LC with next to no loadings would have no bounds.
        if (
            u >= drugs
            and variance(belief, rows, u, 0) - belief.spreads[0, u - drugs, u - drugs] < 1e-7
        ):
            continue
        hear(belief, rows, u, OUT, work)
        write_residual(belief, rows, u, left)
        write_pull(belief, rows.loadings[u], work.pull)
        for m in range(shared.size):
            own = left[band(belief, m)]
            shared[m], squares[m] = dot(rows.loadings[u], work.pull[m]), dot(own, own)
        if u < drugs:
            _update_loadings(rng, belief, rows, u, prior, work)
        _update_variances(
            rng, belief, rows, u, u < drugs, prior.noise_rate, level[int(u >= drugs)], work
        )
        for m in range(shared.size):
            _fill(precision[band(belief, m)], 1 / (shared[m] + variance(belief, rows, u, m)))
        for i in range(left.size):
            before[i] = left[i]
        if u < drugs:
            _impute(rng, gaps, u, left, precision)
        if scanned[u]:
            update_markers(rng, layers, regressions, u, left, precision, scan)
        for i in range(left.size):
            rows.values[u, i] += left[i] - before[i]
        hear(belief, rows, u, IN, work)


@helper
def _fill(values: SingleArray, value: float) -> None:
    for i in range(values.size):
        values[i] = value


@helper
def _likelihood(
    belief: Belief, shared: FloatArray, squares: FloatArray, noise: float, scale: float
) -> float:
    """Of a row given the others. `shared` is the variance that its LCs leave open, by bands."""
    total, (starts, spectrum) = 0.0, belief.bands
    for m in range(shared.size):
        spread = shared[m] + noise * (1 + scale * spectrum[m])
        total -= (starts[m + 1] - starts[m]) * math.log(spread) + squares[m] / spread
    return total / 2


@helper
def _update_loadings(
    rng: np.random.Generator, belief: Belief, rows: Rows, d: int, prior: Membership, work: Work
) -> None:
    """Two loadings at a time, drawn as if the drug's variance given the others were fixed.

    The drug's noise gives way so that it nearly is, and a Metropolis-Hastings step mends the rest.
    """
    left, weights, new_left = work.by_axis[1], work.by_axis[2], work.by_axis[3]
    shared, squares, new_shared = work.by_band[0], work.by_band[1], work.by_band[2]
    new_squares, shares = work.by_band[3], work.by_band[4]
    loadings, pull, scale = rows.loadings[d], work.pull, math.exp(rows.log_scales[d])
    for m in range(shares.size):
        shares[m] = left[band(belief, m)].size / left.size / (1 + scale * belief.bands.spectrum[m])
    total = rows.noise[d] + dot(shares, shared)
    for m in range(shares.size):
        _fill(weights[band(belief, m)], 1 / (total * (1 + scale * belief.bands.spectrum[m])))
    now = _likelihood(belief, shared, squares, rows.noise[d], scale)
    now += noise_prior(rows.noise[d], prior.noise_rate)
    # At random, since a scan in order of age would not leave the posterior unchanged.
    for _ in range(loadings.size):
        k = int(rng.random() * loadings.size)
        j = _partner(rng, belief.spreads[0], k)
        old = loadings[k], loadings[j] if j != k else 0.0
        fit = _quadratic(belief.means[k], belief.means[j], left, weights, old, j != k)
        odds = _odds(prior, rows, d, k), _odds(prior, rows, d, j) if j != k else 0.0
        new = draw_two(rng, fit, (prior.precision[k], prior.precision[j]), odds)
        if new == old:
            continue
        a, b = new[0] - old[0], new[1] - old[1]
        for i in range(left.size):
            new_left[i] = (
                left[i] - np.float32(a) * belief.means[k, i] - np.float32(b) * belief.means[j, i]
            )
        for m in range(shares.size):
            spread, own = belief.spreads[m], new_left[band(belief, m)]
            new_shared[m] = shared[m] + 2 * (a * pull[m, k] + b * pull[m, j] + a * b * spread[k, j])
            new_shared[m] += a * a * spread[k, k] + b * b * spread[j, j]
            new_squares[m] = dot(own, own)
        noise = total - dot(shares, new_shared)
        if noise <= 0:
            continue
        then = _likelihood(belief, new_shared, new_squares, noise, scale)
        then += noise_prior(noise, prior.noise_rate)
        foreseen = height(fit, new[0], new[1]) - height(fit, old[0], old[1])
        if math.log(rng.random()) < then - now - foreseen:
            now, rows.noise[d] = then, noise
            _set_loading(belief, loadings, j, new[1] if j != k else old[0], prior, pull)
            _set_loading(belief, loadings, k, new[0], prior, pull)
            for i in range(left.size):
                left[i] = new_left[i]
            for m in range(shares.size):
                shared[m], squares[m] = new_shared[m], new_squares[m]


@helper
def _set_loading(
    belief: Belief, loadings: FloatArray, k: int, new: float, prior: Membership, pull: FloatArray
) -> None:
    if new != loadings[k]:
        for m in range(len(pull)):
            add(pull[m], new - loadings[k], belief.spreads[m, k])
        prior.members[k] += int(new != 0) - int(loadings[k] != 0)
        loadings[k] = new


@helper
def _partner(rng: np.random.Generator, spread: FloatArray, k: int) -> int:
    """`k` itself stands for none."""
    best, most = k, -1.0
    for _ in range(_CANDIDATES):
        j = int(rng.random() * len(spread))
        likeness = spread[k, j] * spread[k, j] / spread[j, j]
        if j != k and likeness > most:
            best, most = j, likeness
    return best


@helper
def _odds(prior: Membership, rows: Rows, d: int, k: int) -> float:
    """That drug `d` is in LC `k`, by the buffet and the field. Only a death takes the last."""
    drugs, others = (
        len(rows.loadings) - len(prior.members),
        prior.members[k] - (rows.loadings[d, k] != 0),
    )
    if others < prior.fewest:
        return math.exp(_CERTAIN)
    pull = field(prior.graph, rows.loadings[:, k], d)
    return float(others / (drugs - others) * (math.exp(min(pull, _CERTAIN)) if pull else 1.0))


@helper
def _quadratic(
    first: SingleArray,
    second: SingleArray,
    left: SingleArray,
    weights: SingleArray,
    old: tuple[float, float],
    has_second: bool,
) -> Quadratic:
    """Weighted least squares for two loadings, whose `old` values `left` is less of."""
    a = shared = b = linear = other = np.float32(0)
    for i in range(left.size):
        one, two = first[i] * weights[i], second[i] * weights[i]
        a += one * first[i]
        shared += one * second[i]
        b += two * second[i]
        linear += one * left[i]
        other += two * left[i]
    of_first, of_second = float(linear + a * old[0]), float(other + b * old[1])
    if not has_second:
        return float(a), 0.0, 0.0, of_first, 0.0
    both = float(shared)
    # Rounding must not make two activities more than collinear.
    return (
        float(a),
        both * (1 - 1e-5),
        float(b),
        of_first + both * old[1],
        of_second + both * old[0],
    )


@helper
def _update_variances(
    rng: np.random.Generator,
    belief: Belief,
    rows: Rows,
    u: int,
    is_drug: bool,
    noise_rate: float,
    level: float,
    work: Work,
) -> None:
    """Random-walk steps on the logs of the background's scale and of a drug's noise."""
    shared, squares, now = work.by_band[0], work.by_band[1], -math.inf
    noise, log_scale = rows.noise[u], rows.log_scales[u]
    for step in range(_VARIANCE_STEPS + 1):
        then = _likelihood(belief, shared, squares, noise, math.exp(log_scale))
        then += noise_prior(noise, noise_rate) + math.log(noise)
        then -= ((log_scale - level) / SCALE_SD) ** 2 / 2
        if step == 0 or math.log(rng.random()) < then - now:
            now, rows.noise[u], rows.log_scales[u] = then, noise, log_scale
        reach = 2.5 * is_drug / math.sqrt(rows.values.shape[1])
        noise = rows.noise[u] * math.exp(reach * rng.standard_normal())
        log_scale = rows.log_scales[u] + SCALE_SD * rng.random() * rng.standard_normal()


@helper
def _impute(
    rng: np.random.Generator, gaps: Gaps, d: int, left: SingleArray, precision: SingleArray
) -> None:
    for gap in range(gaps.starts[d], gaps.starts[d + 1]):
        place = gaps.axes[gaps.patients[gap]]
        squares, cross = weighted_products(place, left, precision)
        change = rng.standard_normal() / math.sqrt(squares) - cross / squares
        gaps.imputed[gap] += change
        add(left, change, place)
