"""Whether some cell lines look picked by their values: by a cut, or by a shape drawn around them.

An effect shifts a group, and leaves it mixed with the other lines. Picking leaves an edge, with
hardly any other line inside it. Values are variables by lines, and NaN is missing.
"""

import numpy as np
from scipy import special

from theramark.arrays import BoolArray, FloatArray, IntArray

# Picked lines have fewer others among them than a share of their own number, or of the others'.
_SHARE_OF_OWN, _SHARE_OF_OTHERS = 0.2, 0.05
_SHAPES_TRIED, _SAMPLED_VALUES = 10, 50
# The most cuts, and shapes, that chance is expected to give among all those tried.
_BY_CHANCE, _SHAPES_BY_CHANCE = 0.1, 1.0


def beyond_the_cut(values: FloatArray, inside: BoolArray) -> FloatArray:
    """For each variable, the other lines that one cut at the group's edge would take too.

    It is infinite if a member has no value, or if chance could give so few for some variable.
    """
    own, others = values[:, inside], values[:, ~inside]
    above = (others >= own.min(axis=1, keepdims=True)).sum(axis=1)
    below = (others <= own.max(axis=1, keepdims=True)).sum(axis=1)
    mixed, size = np.minimum(above, below), own.shape[1]
    lines = size + np.count_nonzero(~np.isnan(others), axis=1)
    chance = 2 * len(values) * _all_within(size, mixed, lines)
    return np.where(~np.isnan(own).any(axis=1) & (chance < _BY_CHANCE), mixed, np.inf)


def in_the_band(values: FloatArray, inside: BoolArray) -> float:
    """The other lines in the group's range of one variable; infinite unless it looks picked."""
    own, others = (values[side & ~np.isnan(values)] for side in (inside, ~inside))
    if not own.size:
        return np.inf
    mixed = int(np.count_nonzero((others >= own.min()) & (others <= own.max())))
    chance = (others.size + 1) * _all_within(own.size, mixed, own.size + others.size)
    return mixed if few(mixed, own.size, others.size) and chance < _BY_CHANCE else np.inf


def few(mixed: float, members: int, others: int) -> bool:
    """Whether a hand that picked the members could have missed so many other lines among them."""
    return mixed <= max(_SHARE_OF_OWN * min(members, others), _SHARE_OF_OTHERS * others)


def top_of_each(values: FloatArray, inside: BoolArray, strata: IntArray) -> bool:
    """Whether in each stratum, such as a tissue, the members lie above all other lines."""
    seen, chance = ~np.isnan(values), 1.0
    for stratum in np.unique(strata[inside & seen]):
        own, others = (values[side & seen & (strata == stratum)] for side in (inside, ~inside))
        if (others >= own.min()).any():
            return False
        chance *= float(_all_within(own.size, 0, own.size + others.size))
    return chance < _BY_CHANCE


def encircled(up: FloatArray, across: FloatArray, inside: BoolArray) -> int | None:
    """The variable of `across` against which a convex shape holds the group and hardly any other.

    The shape has to keep out more than chance would of the lines in the group's range of `up`.
    """
    inside = inside & ~np.isnan(up)
    if inside.sum() < 3:
        return None
    level = ~inside & (up >= up[inside].min()) & (up <= up[inside].max())
    own, others = across[:, inside], across[:, level]
    low, high = own.min(axis=1, keepdims=True), own.max(axis=1, keepdims=True)
    seen = np.count_nonzero(~np.isnan(others), axis=1)
    boxed = (((others >= low) & (others <= high)).sum(axis=1) + 1) / (seen + 1)
    # A mutation's plot has two columns, and a lasso may take part of one.
    for row in _least(boxed, low[:, 0] == high[:, 0]):
        column = across[row] == low[row]
        if in_the_band(up[column], inside[column]) <= _SHARE_OF_OWN * inside.sum():
            return int(row)
    # A slanted shape fills its box badly, but lies to one side.
    aside = np.abs(np.nansum(np.sign(others - np.median(own, axis=1, keepdims=True)), axis=1))
    varies = low[:, 0] < high[:, 0]
    for row in np.union1d(_least(boxed, varies), _least(-aside / (seen + 1), varies)):
        if len(across) * _chance_of_so_empty(across[row], up, inside, level) < _SHAPES_BY_CHANCE:
            return int(row)
    return None


def _least(scores: FloatArray, among: BoolArray) -> IntArray:
    rows = np.flatnonzero(among)
    return rows[np.argsort(scores[rows], kind="stable")[:_SHAPES_TRIED]]


def _chance_of_so_empty(x: FloatArray, y: FloatArray, inside: BoolArray, level: BoolArray) -> float:
    """Of the group's hull, were x unrelated to y in the `level` lines; 1 if it is mixed."""
    from scipy.spatial import ConvexHull, QhullError

    level = level & ~np.isnan(x)
    x, y = x / np.ptp(x[inside]), y / (np.ptp(y[inside]) or 1)
    try:
        sides = ConvexHull(np.column_stack([x[inside], y[inside]])).equations
    except QhullError:
        return 1

    def held(across: FloatArray, up: FloatArray) -> BoolArray:
        beyond = across[..., None] * sides[:, 0] + up[..., None] * sides[:, 1] + sides[:, 2]
        return np.asarray((beyond <= 1e-9).all(axis=-1))

    mixed = held(x[level], y[level]).sum()
    if mixed > _SHARE_OF_OWN / 4 * inside.sum():
        return 1
    usual = np.quantile(x[inside | level], (np.arange(_SAMPLED_VALUES) + 0.5) / _SAMPLED_VALUES)
    return float(special.pdtr(mixed, held(usual[:, None], y[level]).mean(axis=0).sum()))


def _all_within(size: int, mixed: IntArray | int, lines: IntArray | int) -> FloatArray:
    """The chance that `size` of the `lines` all fall among `size + mixed` given ones."""
    some, every = (
        special.gammaln(n + 1) - special.gammaln(n - size + 1) for n in (size + mixed, lines)
    )
    chance: FloatArray = np.exp(some - every)
    return chance
