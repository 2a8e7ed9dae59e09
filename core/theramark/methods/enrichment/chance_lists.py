"""The lists of markers that a layer gives for responses of pure noise.

Genes that vary together enter such a list together, as they do a real one.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.arrays import IntArray, SingleArray

# The cell lines are mixed into this many, which keeps correlations to within about 0.06.
_MIXTURES = 256
_FEWEST_LISTS, _MOST_LISTS = 1000, 4000
# Between those, as many lists as keep features times lists, and length times lists, within these.
_MOST_SCORES, _MOST_LISTED = 30_000_000, 2_000_000
_FEATURES_AT_ONCE, _SCORES_AT_ONCE = 2048, 4_000_000


@dataclass(frozen=True, eq=False)
class ChanceLists:
    """Each of `lists` is one way of choosing markers: lists by their positions in `units`."""

    units: "pd.Index[str]"
    lists: list[IntArray]


def chance_lists(
    values: pd.DataFrame, tissues: "pd.Series[str]", unit_of: Mapping[str, str], length: int
) -> ChanceLists:
    """Lists of the `length` units whose features follow a random response most closely.

    `tissues` names the lines to use, and `unit_of` the features. A pasted list does not say how it
    was chosen, so there are four ways: in one direction or in both, and beyond tissue or not.
    """
    rng = np.random.default_rng(0)
    by_unit = pd.Series(unit_of).sort_index().sort_values(kind="stable")
    codes, units = pd.factorize(by_unit)
    first = np.flatnonzero(np.diff(codes, prepend=-1))
    affordable = min(_MOST_SCORES // len(by_unit), _MOST_LISTED // length)
    count = int(np.clip(affordable, _FEWEST_LISTS, _MOST_LISTS))
    responses = rng.standard_normal((count, _MIXTURES), np.float32)
    batches = np.array_split(responses, 1 + count * len(by_unit) // _SCORES_AT_ONCE)
    groupings = [pd.Series("", tissues.index), *([tissues] if tissues.nunique() > 1 else [])]
    lists = []
    for groups in groupings:
        features = _mixed(values, by_unit.index, groups, rng)
        tops = [
            [_top(scores, first, length), _top(np.abs(scores), first, length)]
            for scores in (batch @ features.T for batch in batches)
        ]
        lists += [np.vstack(way) for way in zip(*tops, strict=True)]
    return ChanceLists(units, lists)


def _mixed(
    values: pd.DataFrame, names: "pd.Index[str]", groups: "pd.Series[str]", rng: np.random.Generator
) -> SingleArray:
    """Features by mixtures of lines, centred within `groups`. Each row has length 1."""
    matrix, lines = values.to_numpy(np.float64).T, values.index.get_indexer(groups.index)
    member = pd.get_dummies(groups).to_numpy(np.float32)
    mixing = rng.standard_normal((len(lines), _MIXTURES), np.float32)
    at = values.columns.get_indexer(names)
    mixed = np.empty((len(at), _MIXTURES), np.float32)
    # In blocks, so that a mapped layer is never copied whole.
    for start in range(0, len(at), _FEATURES_AT_ONCE):
        rows = slice(start, start + _FEATURES_AT_ONCE)
        block = matrix[at[rows]].take(lines, axis=1).astype(np.float32)
        known = np.isfinite(block)
        block[~known] = 0
        size = np.abs(block).max(axis=1, keepdims=True)
        block /= np.where(size > 0, size, 1)
        means = (block @ member) / np.maximum(known.astype(np.float32) @ member, 1)
        mixed[rows] = ((block - means @ member.T) * known) @ mixing
    # A feature that does not vary goes with no other.
    flat = np.abs(mixed).max(axis=1) < 1e-4
    mixed[flat] = rng.standard_normal((flat.sum(), _MIXTURES), np.float32)
    mixed /= np.linalg.norm(mixed, axis=1, keepdims=True)
    return mixed


def _top(scores: SingleArray, first: IntArray, length: int) -> IntArray:
    """Each row's best units. A unit's features lie side by side, beginning at its `first`."""
    if first.size < scores.shape[1]:
        scores = np.maximum.reduceat(scores, first, axis=1)
    best = np.argpartition(scores, -length, axis=1)[:, -length:]
    return best.astype(np.min_scalar_type(first.size))
