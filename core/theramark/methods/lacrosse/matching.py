"""LCs have no fixed order or sign, so each draw's are matched to those of all the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray, unit_rows
from theramark.methods.lacrosse.state import State

# Two LCs can be the same only if the cosine of their loadings reaches this.
_LEAST_COSINE = 0.6
_RAREST = 0.1


@dataclass(frozen=True, eq=False)
class Match:
    """The draw's LC `rows[i]`, times `signs[i]`, is the common LC `labels[i]`."""

    rows: IntArray
    labels: IntArray
    signs: FloatArray


def match_lcs(draws: Sequence[State]) -> tuple[int, list[Match]]:
    """The number of common LCs, and each draw's match. An LC that few draws have is left out."""
    shapes = [
        np.hstack([unit_rows(draw.lcs.loadings), unit_rows(draw.lcs.activity)]) for draw in draws
    ]
    drugs = draws[0].lcs.loadings.shape[1]
    sums, counts = shapes[0][:0].astype(float), np.zeros(0)
    for seen, shape in enumerate(shapes):
        match = _assign(shape, sums, drugs)
        sums[match.labels] += match.signs[:, None] * shape[match.rows]
        counts[match.labels] += 1
        new = np.delete(shape, match.rows, axis=0)
        sums, counts = np.concatenate([sums, new]), np.concatenate([counts, np.ones(len(new))])
        if seen % 25 == 24:
            sums, counts = sums[counts > 2], counts[counts > 2]
    # Twice more against settled shapes, which the first draws did not meet.
    for _ in range(2):
        settled = sums[counts >= min(_RAREST * len(draws), counts.max(initial=0))]
        matches = [_assign(shape, settled, drugs) for shape in shapes]
        sums, counts = np.zeros_like(settled), np.zeros(len(settled))
        for shape, match in zip(shapes, matches, strict=True):
            sums[match.labels] += match.signs[:, None] * shape[match.rows]
            counts[match.labels] += 1
    return len(sums), matches


def _assign(shapes: FloatArray, common: FloatArray, drugs: int) -> Match:
    from scipy.optimize import linear_sum_assignment

    loadings = shapes[:, :drugs] @ unit_rows(common[:, :drugs]).T
    activity = shapes[:, drugs:] @ unit_rows(common[:, drugs:]).T
    likeness = np.abs(loadings + activity) ** 2 * (np.abs(loadings) >= _LEAST_COSINE)
    rows, labels = linear_sum_assignment(likeness, maximize=True)
    good = likeness[rows, labels] > 0
    return Match(rows[good], labels[good], np.sign(loadings[rows, labels])[good])
