"""Scores over the doses that a pair's cell lines share.

Synergy differs across a matrix, so a line that was tested over other doses would differ for that
reason alone, and any feature of its batch would look like a marker.
"""

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, IntArray
from theramark.methods.synergy.blocks import BLOCK, DOSES, PAIR, dose_levels

# In log10: a dose so near to a line's own counts as tested in it.
_NEAR = 0.05
# So many lines, or one, may lack a pair of doses without its being dropped for the others.
_ODD_SHARE = 0.1
# Batches that share less than this of the usual matrix cannot be compared.
_LEAST_OVERLAP = 0.2
# A line that lacks more than this share of the doses compared has no score over them.
_MOST_LACKING = 0.25


def over_shared_doses(surfaces: pd.DataFrame, model: str) -> "pd.Series[float]":
    """Each block's mean excess over its pair's shared doses, indexed by `BLOCK`.

    `surfaces` is that of `score_blocks`. Where all lines have the same doses, this is their score.
    """
    scored = surfaces.loc[surfaces[model].notna(), [*BLOCK, *DOSES, model]]
    by_block = scored.groupby(BLOCK)
    means, block = by_block[model].mean(), by_block.ngroup().to_numpy()
    pair: IntArray = np.asarray(scored.groupby(PAIR).ngroup(), np.int64)
    doses, excess = scored[DOSES].to_numpy(float), scored[model].to_numpy(float)
    first, second = (dose_levels(pair, each)[0] for each in doses.T)
    place = np.unique(first * len(scored) + second, return_inverse=True)[1]
    lines_with = np.bincount(place)[place]
    lines = pd.Series(block).groupby(pair).transform("nunique").to_numpy()
    compared, rows_of = means.to_numpy(copy=True), pd.Series(pair).groupby(pair).indices
    for uneven in np.unique(pair[lines_with != lines]):
        rows = rows_of[uneven]
        own, line = np.unique(block[rows], return_inverse=True)
        compared[own] = _compare(line, np.log10(doses[rows]), excess[rows], lines_with[rows])
    return pd.Series(compared, means.index)


def _compare(
    line: IntArray, points: FloatArray, excess: FloatArray, lines_with: IntArray
) -> FloatArray:
    """One pair's lines, each read at the doses of the most typical one."""
    typical = line == np.bincount(line, lines_with).argmax()
    targets = points[typical & (2 * lines_with > lines_with[typical].max())]
    designs: dict[bytes, tuple[FloatArray, FloatArray]] = {}
    values, lacks = np.zeros((2, line.max() + 1, len(targets)))
    for number, rows in pd.Series(line).groupby(line).indices.items():
        if (design := points[rows].tobytes()) not in designs:
            designs[design] = _reading(points[rows], targets)
        weights, lacks[number] = designs[design]
        values[number] = weights @ excess[rows]
    odd = max(1, int(_ODD_SHARE * len(values))) if len(values) > 2 else 0
    shared = lacks.sum(axis=0) <= odd
    if shared.mean() < _LEAST_OVERLAP:
        shared[:] = True
    has_enough = lacks[:, shared].mean(axis=1) <= _MOST_LACKING
    return np.where(has_enough, values[:, shared].mean(axis=1), np.nan)


def _reading(points: FloatArray, targets: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Weights, targets by points, that read a surface at the targets; and which lie outside it.

    Between its points a surface is linear in log dose, and beyond them it is level.
    """
    distance = np.abs(targets[:, None] - points).max(axis=2)
    weights = np.zeros(distance.shape)
    nearest = np.linalg.norm(targets[:, None] - points, axis=2).argmin(axis=1)
    weights[np.arange(len(targets)), nearest] = 1
    lacks = distance.min(axis=1) > _NEAR
    if len(points) > 1 and (wanted := np.flatnonzero(distance.min(axis=1) > 1e-9)).size:
        boxed = targets[wanted].clip(points.min(axis=0), points.max(axis=0))
        between = _between(points, boxed)
        inside = ~np.isnan(between).any(axis=1)
        weights[wanted[inside]] = between[inside]
        lacks[wanted] &= ~inside | (np.abs(boxed - targets[wanted]).max(axis=1) > _NEAR)
    return weights, lacks.astype(float)


def _between(points: FloatArray, targets: FloatArray) -> FloatArray:
    """The weights of linear interpolation, or NaN."""
    from scipy.interpolate import LinearNDInterpolator  # Slow to load, and seldom needed.

    centre, each = points.mean(axis=0), np.eye(len(points))
    along, across = np.linalg.svd(points - centre, full_matrices=False)[2]
    if np.abs((points - centre) @ across).max() > _NEAR:
        return np.asarray(LinearNDInterpolator(points, each)(targets))
    # An anchor design or a diagonal: the points lie on one line.
    order = np.argsort(points @ along)
    weights = np.array(
        [np.interp(targets @ along, (points @ along)[order], w[order]) for w in each]
    )
    return np.where(np.abs((targets - centre) @ across) <= _NEAR, weights, np.nan).T
