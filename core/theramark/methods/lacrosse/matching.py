"""LCs have no fixed order or sign, so each draw's are matched to those of all the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray, unit_rows

# Two LCs can be the same only if the cosine of their loadings reaches this.
_LEAST_COSINE = 0.6
_RAREST = 0.1


@dataclass(frozen=True, eq=False)
class Match:
    """The draw's LC `rows[i]`, times `signs[i]`, is the common LC `labels[i]`."""

    rows: IntArray
    labels: IntArray
    signs: FloatArray


def match_lcs(loadings: Sequence[FloatArray]) -> tuple[int, list[Match]]:
    """The number of common LCs, and each draw's match. An LC that few draws have is left out."""
    shapes = list(map(unit_rows, loadings))
    sums, counts = shapes[0][:0], np.zeros(0)
    for seen, shape in enumerate(shapes):
        match = _assign(shape, sums)
        sums[match.labels] += match.signs[:, None] * shape[match.rows]
        counts[match.labels] += 1
        new = np.delete(shape, match.rows, axis=0)
        sums, counts = np.concatenate([sums, new]), np.concatenate([counts, np.ones(len(new))])
        if seen % 25 == 24:
            sums, counts = sums[counts > 2], counts[counts > 2]
    # Twice more against settled shapes, which the first draws did not meet.
    for _ in range(2):
        settled = sums[counts >= min(_RAREST * len(shapes), counts.max(initial=0))]
        matches = [_assign(shape, settled) for shape in shapes]
        sums, counts = np.zeros_like(settled), np.zeros(len(settled))
        for shape, match in zip(shapes, matches, strict=True):
            sums[match.labels] += match.signs[:, None] * shape[match.rows]
            counts[match.labels] += 1
    return len(sums), matches


def _assign(shapes: FloatArray, common: FloatArray) -> Match:
    from scipy.optimize import linear_sum_assignment

    cosines = shapes @ unit_rows(common).T
    likeness = cosines**2 * (np.abs(cosines) >= _LEAST_COSINE)
    rows, labels = linear_sum_assignment(likeness, maximize=True)
    good = likeness[rows, labels] > 0
    return Match(rows[good], labels[good], np.sign(cosines[rows, labels])[good])
