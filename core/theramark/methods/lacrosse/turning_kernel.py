"""Rotating, shearing and stretching two LCs' activities, with all their loadings summed out.

A rotation changes no fitted response, only which drugs need which LC. Steps on single loadings
cannot follow it, since each loading is pinned by the others.
"""

import math

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.lacrosse.markers_kernel import field, helper, kernel
from theramark.methods.lacrosse.rows_kernel import Membership
from theramark.methods.lacrosse.slab_kernel import Quadratic, Two, draw_two, height, log_evidence

# A 2 x 2 matrix, row by row.
Turn = tuple[float, float, float, float]
_STEPS = 6


@kernel
def turn_lcs(
    rng: np.random.Generator,
    tries: int,
    axes: int,
    loadings: FloatArray,
    inverse: FloatArray,
    gram: FloatArray,
    cross: FloatArray,
    prior: Membership,
    work: FloatArray,
) -> None:
    """`loadings` and `inverse` (variances, by bands) are those of all rows.

    `gram` (LCs, LCs, bands) has the products of drawn activities with each other, and `cross`
    (LCs, rows, bands) with the rows' values. Both are kept up.
    """
    lcs = loadings.shape[1]
    drugs = len(loadings) - lcs
    for _ in range(tries):
        k = int(rng.random() * lcs)
        j = (k + 1 + int(rng.random() * (lcs - 1))) % lcs
        for u in range(drugs + 2):
            row = u if u < drugs else drugs + (k, j)[u - drugs]
            _write_fit(
                loadings[row], inverse[row], gram, cross[k, row], cross[j, row], k, j, work[u]
            )
        precision = prior.precision[k], prior.precision[j]
        odds = _odds(rng, prior.members[k], drugs), _odds(rng, prior.members[j], drugs)
        turn = 1.0, 0.0, 0.0, 1.0
        now = _log_density(work, drugs, axes, turn, precision, odds)
        for _ in range(_STEPS):
            new = _step(rng, turn, axes)
            then = _log_density(work, drugs, axes, new, precision, odds)
            if math.log(rng.random()) < then - now:
                turn, now = new, then
        for d in range(drugs):
            work[d, 5], work[d, 6] = draw_two(rng, _turned(work[d], turn), precision, odds)
        # The steps knew neither the field nor the least size of an LC.
        (first, gain), (second, more) = _tilt(prior, work[:drugs, 5]), _tilt(prior, work[:drugs, 6])
        gain += more - _tilt(prior, loadings[:drugs, k])[1] - _tilt(prior, loadings[:drugs, j])[1]
        if min(first, second) >= prior.fewest and math.log(rng.random()) < gain:
            prior.members[k], prior.members[j] = first, second
            for d in range(drugs):
                loadings[d, k], loadings[d, j] = work[d, 5], work[d, 6]
            _apply(turn, cross[k], cross[j])
            _apply(turn, gram[k], gram[j])
            for i in range(lcs):
                _apply(turn, gram[i, k : k + 1], gram[i, j : j + 1])


@helper
def _write_fit(
    loadings: FloatArray,
    inverse: FloatArray,
    gram: FloatArray,
    first: FloatArray,
    second: FloatArray,
    k: int,
    j: int,
    out: FloatArray,
) -> None:
    """A row's `Quadratic` in its loadings on LCs `k` and `j`."""
    a = shared = b = linear = other = 0.0
    for m in range(inverse.size):
        a += inverse[m] * gram[k, k, m]
        shared += inverse[m] * gram[k, j, m]
        b += inverse[m] * gram[j, j, m]
        linear += inverse[m] * first[m]
        other += inverse[m] * second[m]
    for i in range(loadings.size):
        if loadings[i] != 0 and i != k and i != j:
            for m in range(inverse.size):
                linear -= loadings[i] * inverse[m] * gram[k, i, m]
                other -= loadings[i] * inverse[m] * gram[j, i, m]
    out[0], out[1], out[2], out[3], out[4] = a, shared, b, linear, other


@helper
def _odds(rng: np.random.Generator, members: int, drugs: int) -> float:
    """Given a draw of an LC's popularity in the buffet, its drugs are independent."""
    return rng.standard_gamma(float(members)) / rng.standard_gamma(drugs - members + 1.0)


@helper
def _step(rng: np.random.Generator, turn: Turn, axes: int) -> Turn:
    """Each step is as likely as its inverse."""
    kind, small = rng.random(), rng.standard_normal() / math.sqrt(axes)
    if kind < 0.6:
        angle = math.copysign(math.pi / 2 * 0.01 ** (rng.random() ** 2), small)
        a, b, c, d = math.cos(angle), math.sin(angle), -math.sin(angle), math.cos(angle)
    elif kind < 0.8:
        a, b, c, d = (1.0, 2 * small, 0.0, 1.0) if kind < 0.7 else (1.0, 0.0, 2 * small, 1.0)
    else:
        a, b, c, d = math.exp(small), 0.0, 0.0, math.exp(rng.standard_normal() / math.sqrt(axes))
    w, x, y, z = turn
    return a * w + b * y, a * x + b * z, c * w + d * y, c * x + d * z


@helper
def _turned(fit: FloatArray, turn: Turn) -> Quadratic:
    w, x, y, z = turn
    a, shared, b, linear, other = fit[0], fit[1], fit[2], fit[3], fit[4]
    return (
        w * w * a + 2 * w * x * shared + x * x * b,
        w * y * a + (w * z + x * y) * shared + x * z * b,
        y * y * a + 2 * y * z * shared + z * z * b,
        w * linear + x * other,
        y * linear + z * other,
    )


@helper
def _log_density(
    fits: FloatArray, drugs: int, axes: int, turn: Turn, precision: Two, odds: Two
) -> float:
    """Of the turned activities, with the Jacobian. The LCs' own rows follow the drugs'."""
    total = axes * math.log(turn[0] * turn[3] - turn[1] * turn[2])
    total += height(_turned(fits[drugs], turn), -1.0, 0.0)
    total += height(_turned(fits[drugs + 1], turn), 0.0, -1.0)
    for d in range(drugs):
        total += log_evidence(_turned(fits[d], turn), precision, odds)
    return float(total)


@helper
def _tilt(prior: Membership, loadings: FloatArray) -> tuple[int, float]:
    """An LC's number of drugs, and its energy in the field."""
    members, energy = 0, 0.0
    for d in range(loadings.size):
        if loadings[d] != 0:
            members += 1
            energy += (field(prior.graph, loadings, d) - prior.graph.costs[d]) / 2
    return members, energy


@helper
def _apply(turn: Turn, first: FloatArray, second: FloatArray) -> None:
    for i in range(len(first)):
        for m in range(first.shape[1]):
            one, two = first[i, m], second[i, m]
            first[i, m], second[i, m] = turn[0] * one + turn[1] * two, turn[2] * one + turn[3] * two
