"""Moves of an LC of two drugs: its birth, its death, and a shift of weight between the two.

Its own noise is taken from theirs, so that only the two drugs' covariance changes. Larger LCs grow
from these, and shrink to them, one drug at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray, IntArray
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
from theramark.methods.lacrosse.design import Graph
from theramark.methods.lacrosse.markers_kernel import find, helper, kernel
from theramark.methods.lacrosse.prior import SCALE_SD
from theramark.methods.lacrosse.rows_kernel import Membership
from theramark.methods.lacrosse.slab_kernel import Two

NOTHING, BIRTH = -2, -1
_SHIFTS = 4


class Nursery(NamedTuple):
    """`reach` is the running sum, from 0, of each ordered pair of drugs' chance to be proposed.

    `log_rate` is that of an LC without markers on one pair. `bare` says which LCs have no marker.
    """

    reach: FloatArray
    log_rate: float
    precision_rate: float
    level: float
    bare: IntArray
    has_room: bool


class Change(NamedTuple):
    """`lc` is the one that died, or BIRTH, or NOTHING. The drugs' noise has been set."""

    tries_left: int
    lc: int
    drugs: tuple[int, int]
    loadings: Two
    precision: float
    log_scale: float


@kernel
def birth_or_death(
    rng: np.random.Generator,
    tries: int,
    belief: Belief,
    rows: Rows,
    prior: Membership,
    nursery: Nursery,
    work: Work,
) -> Change:
    """Tries until one is accepted. The belief is then out of date."""
    drugs, mortal = len(rows.values) - len(belief.means), nursery.bare.size
    for tries_left in range(tries - 1, -1, -1):
        is_birth = rng.random() < 0.5
        if is_birth and nursery.has_room:
            lc, pair = BIRTH, divmod(find(nursery.reach, drugs * drugs, rng.random()), drugs)
            precision = -math.log(rng.random()) / nursery.precision_rate
            log_scale, new = nursery.level + SCALE_SD * rng.standard_normal(), (0.0, 0.0)
        elif not is_birth and mortal:
            lc = nursery.bare[int(rng.random() * mortal)]
            pair, precision = _drugs_of(rng, rows, lc), prior.precision[lc]
            log_scale, new = (
                rows.log_scales[drugs + lc],
                (rows.loadings[pair[0], lc], rows.loadings[pair[1], lc]),
            )
        else:
            continue
        whole = _take_out(belief, rows, pair, lc, work)
        scale = math.exp(log_scale)
        mean, sd = _covariance(belief, rows, pair, whole, scale, work.by_band)
        if is_birth:
            first = (2 * rng.random() - 1) * math.sqrt(whole[0])
            new = first, (mean + sd * rng.standard_normal()) / first
        gain = _log_density(belief, rows, pair, whole, new, scale, precision, prior, work.by_band)
        gain -= _log_density(
            belief, rows, pair, whole, (0.0, 0.0), scale, precision, prior, work.by_band
        )
        at = pair[0] * drugs + pair[1]
        proposal = (
            (nursery.reach[at + 1] - nursery.reach[at]) * abs(new[0]) / math.sqrt(whole[0]) / sd
        )
        proposal *= (mortal + is_birth) * math.sqrt(2 * math.pi) / precision
        gain += ((new[0] * new[1] - mean) / sd) ** 2 / 2 - math.log(proposal)
        gain += nursery.log_rate + _energy(prior.graph, pair)
        if math.log(rng.random()) < (gain if is_birth else -gain):
            for side in range(2):
                rows.noise[pair[side]] = whole[side] - is_birth * new[side] ** 2
            return Change(tries_left, lc, pair, new, precision, log_scale)
        _put_back(belief, rows, pair, work)
    return Change(0, NOTHING, (0, 0), (0.0, 0.0), 0.0, 0.0)


@kernel
def shift_pairs(
    rng: np.random.Generator,
    lcs: IntArray,
    belief: Belief,
    rows: Rows,
    prior: Membership,
    work: Work,
) -> None:
    """For LCs of two drugs, whose data tell little more than the product of the two loadings."""
    drugs = len(rows.values) - len(belief.means)
    for lc in lcs:
        pair = _drugs_of(rng, rows, lc)
        whole = _take_out(belief, rows, pair, lc, work)
        scale, precision = math.exp(rows.log_scales[drugs + lc]), prior.precision[lc]
        old = rows.loadings[pair[0], lc], rows.loadings[pair[1], lc]
        new, now = old, -math.inf
        for step in range(_SHIFTS + 1):
            then = _log_density(
                belief, rows, pair, whole, new, scale, precision, prior, work.by_band
            )
            if step == 0 or math.log(rng.random()) < then - now:
                old, now = new, then
            factor = math.exp(rng.random() * rng.standard_normal())
            new = old[0] * factor, old[1] / factor
        for side in range(2):
            rows.loadings[pair[side], lc] = old[side]
            rows.noise[pair[side]] = whole[side] - old[side] ** 2
        _put_back(belief, rows, pair, work)


@helper
def _drugs_of(rng: np.random.Generator, rows: Rows, lc: int) -> tuple[int, int]:
    first = second = 0
    for d in range(len(rows.loadings) - rows.loadings.shape[1]):
        if rows.loadings[d, lc] != 0:
            first, second = second, d
    return (first, second) if rng.random() < 0.5 else (second, first)


@helper
def _energy(graph: Graph, pair: tuple[int, int]) -> float:
    total = -graph.costs[pair[0]] - graph.costs[pair[1]]
    for edge in range(graph.starts[pair[0]], graph.starts[pair[0] + 1]):
        total += graph.strengths[edge] * (graph.neighbours[edge] == pair[1])
    return float(total)


@helper
def _take_out(belief: Belief, rows: Rows, pair: tuple[int, int], lc: int, work: Work) -> Two:
    """Returns the drugs' noise without the LC, and writes what the others say of them, by band.

    Rows 0 to 8 of `by_band` are the products of the two residuals and the LC's markers, and rows 9
    to 12 the covariance that the other LCs leave open.
    """
    hear(belief, rows, pair[0], OUT, work)
    hear(belief, rows, pair[1], OUT, work)
    held = (rows.loadings[pair[0], lc], rows.loadings[pair[1], lc]) if lc >= 0 else (0.0, 0.0)
    for i in range(work.by_axis.shape[1]):
        work.by_axis[3, i] = belief.means[lc, i] if lc >= 0 else 0.0
    if lc >= 0:
        rows.loadings[pair[0], lc] = rows.loadings[pair[1], lc] = 0.0
    for side in range(2):
        write_residual(belief, rows, pair[side], work.by_axis[1 + side])
        write_pull(belief, rows.loadings[pair[side]], work.pull)
        for m in range(len(work.pull)):
            for other in range(2):
                work.by_band[9 + 2 * side + other, m] = dot(
                    rows.loadings[pair[other]], work.pull[m]
                )
    for m in range(len(work.pull)):
        for a in range(3):
            for b in range(a, 3):
                one, other_one = (
                    work.by_axis[1 + a][band(belief, m)],
                    work.by_axis[1 + b][band(belief, m)],
                )
                work.by_band[3 * a + b, m] = dot(one, other_one)
    if lc >= 0:
        rows.loadings[pair[0], lc], rows.loadings[pair[1], lc] = held
    return rows.noise[pair[0]] + held[0] ** 2, rows.noise[pair[1]] + held[1] ** 2


@helper
def _put_back(belief: Belief, rows: Rows, pair: tuple[int, int], work: Work) -> None:
    hear(belief, rows, pair[0], IN, work)
    hear(belief, rows, pair[1], IN, work)


@helper
def _own(belief: Belief, rows: Rows, d: int, noise: float, m: int) -> float:
    return float(noise * variance(belief, rows, d, m) / rows.noise[d])


@helper
def _covariance(
    belief: Belief, rows: Rows, pair: tuple[int, int], whole: Two, scale: float, sums: FloatArray
) -> Two:
    """An estimate of the product of the two loadings, and its standard error."""
    total = information = 0.0
    starts, spectrum = belief.bands
    for m in range(spectrum.size):
        size, activity = starts[m + 1] - starts[m], 1 + scale * spectrum[m]
        spread = sums[9, m] + _own(belief, rows, pair[0], whole[0], m)
        spread *= sums[12, m] + _own(belief, rows, pair[1], whole[1], m)
        total += activity * (sums[1, m] - size * sums[10, m]) / spread
        information += size * activity * activity / spread
    return total / information, 1 / math.sqrt(information)


@helper
def _log_density(
    belief: Belief,
    rows: Rows,
    pair: tuple[int, int],
    whole: Two,
    loadings: Two,
    scale: float,
    precision: float,
    prior: Membership,
    sums: FloatArray,
) -> float:
    """Of the two drugs given the others, with the priors of their noise and of the loadings."""
    (g, h), (starts, spectrum) = loadings, belief.bands
    noise = whole[0] - g * g, whole[1] - h * h
    if min(noise) <= 0:
        return -math.inf
    total = precision * (g * g + h * h)
    for m in range(spectrum.size):
        activity = 1 + scale * spectrum[m]
        a = sums[9, m] + g * g * activity + _own(belief, rows, pair[0], noise[0], m)
        b = sums[12, m] + h * h * activity + _own(belief, rows, pair[1], noise[1], m)
        shared = sums[10, m] + g * h * activity
        first = sums[0, m] - 2 * g * sums[2, m] + g * g * sums[8, m]
        second = sums[4, m] - 2 * h * sums[5, m] + h * h * sums[8, m]
        both = sums[1, m] - h * sums[2, m] - g * sums[5, m] + g * h * sums[8, m]
        determinant = a * b - shared * shared
        total += (starts[m + 1] - starts[m]) * math.log(determinant)
        total += (b * first + a * second - 2 * shared * both) / determinant
    priors = noise_prior(noise[0], prior.noise_rate) + noise_prior(noise[1], prior.noise_rate)
    return float(priors - total / 2)
