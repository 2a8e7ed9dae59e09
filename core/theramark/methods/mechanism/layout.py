"""Places for a few hundred profiles on a map, by exact t-SNE (van der Maaten and Hinton 2008).

scikit-learn's takes longer than all the rest of a drug's analysis.
"""

import numpy as np

from theramark.arrays import FloatArray, unit_rows
from theramark.methods.components import principal_components

_PERPLEXITY = 10
_HALVINGS = 16
_STEPS, _EARLY_STEPS, _EXAGGERATION = 200, 50, 4
_MOMENTUM = 0.8


def map_places(profiles: FloatArray) -> FloatArray:
    """Rows by x and y. Rows that correlate lie close together. It draws no random numbers."""
    rows = unit_rows(profiles)
    affinity = _affinities(1 - rows @ rows.T).astype(np.float32)
    scores = principal_components(rows, 2).scores
    places, speed = np.zeros((2, len(rows), 2), np.float32)
    places[:, : scores.shape[1]] = scores
    for step in range(_STEPS):
        squares = np.vecdot(places, places)
        near = 1 / ((1 + squares)[:, None] + squares - 2 * places @ places.T.copy())
        np.fill_diagonal(near, 0)
        pull = affinity * _EXAGGERATION if step < _EARLY_STEPS else affinity
        forces = (pull - near / near.sum()) * near
        gradient = forces.sum(axis=1)[:, None] * places - forces @ places
        speed = _MOMENTUM * speed - len(rows) / 2 * gradient
        places += speed
    return places.astype(np.float64)


def _affinities(distances: FloatArray) -> FloatArray:
    """Symmetric, with a sum of 1. Each row's width is found by halving."""
    count = len(distances)
    others = ~np.eye(count, dtype=bool)
    beyond = (distances - distances.min(axis=1, where=others, initial=2)[:, None]).clip(0)
    entropy = np.log(np.clip((count - 1) / 3, 1, _PERPLEXITY))
    low, high = np.full((count, 1), -2.0), np.full((count, 1), 6.0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        costs = beyond * np.exp(middle)
        weights = np.exp(-costs.clip(max=50)) * others
        totals = weights.sum(axis=1, keepdims=True)
        is_wide = np.log(totals) + np.vecdot(weights, costs)[:, None] / totals > entropy
        low, high = np.where(is_wide, middle, low), np.where(is_wide, high, middle)
    shares = weights / totals
    return np.asarray((shares + shares.T) / (2 * count))
