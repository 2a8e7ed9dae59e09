"""Ranks whose product is Spearman's correlation."""

import numpy as np

from theramark.arrays import FloatArray

# Values closer than this share of their size differ only by rounding, which must not rank them.
_TIED = 1e-12


def unit_ranks(values: FloatArray) -> FloatArray:
    """Mid-ranks along the last axis, centred and of norm 1. Gaps and constant values get zeros."""
    order, size = np.argsort(values), values.shape[-1]
    ascending = np.take_along_axis(values, order, -1)
    rises = ~(np.diff(ascending) <= _TIED * np.abs(ascending[..., 1:]))
    first, last = np.zeros(values.shape), np.full(values.shape, size - 1.0)
    first[..., 1:] = np.maximum.accumulate(rises * np.arange(1, size), -1)
    ends = np.where(rises, np.arange(size - 1), size - 1)
    last[..., :-1] = np.minimum.accumulate(ends[..., ::-1], -1)[..., ::-1]
    gaps, ranks = np.isnan(values), np.empty(values.shape)
    highest = size - 1 - gaps.sum(axis=-1, keepdims=True)
    np.put_along_axis(ranks, order, first + last - highest, -1)
    ranks[gaps] = 0
    return np.asarray(ranks / np.maximum(np.linalg.norm(ranks, axis=-1, keepdims=True), 1))


def spearman(one: FloatArray, other: FloatArray) -> FloatArray:
    """Along the last axis. Both have the same gaps, and constant values give 0."""
    return np.asarray(np.vecdot(unit_ranks(one), unit_ranks(other)))
