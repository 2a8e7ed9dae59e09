"""Lines that lie far closer to each other than to any other line, as replicates and clones do."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, IntArray

# A line is judged against this neighbour, so up to as many copies of it are found.
_NEIGHBOUR = 12
# A copy's squared distance is under this share of that neighbour's.
_NEAR = 0.25
# With few independent features lines meet by chance, which may happen in this share of panels.
_CHANCE = 0.01
_ROUNDING = 1e-4
_FEWEST_LINES, _FEWEST_FEATURES = 9, 5
# Lines that share a few mutations, and lack all others, are no copies.
_TELLING_FEATURES = 12
_FARTHEST_Z = 4.0
_LINES_AT_ONCE = 500


def near_copies(values: FloatArray) -> list[tuple[int, int]]:
    """The pairs of rows that are near-copies, each once. `values` is lines by features."""
    scores = _z_scores(values)
    known = np.isfinite(scores)
    described = np.flatnonzero(2 * known.sum(axis=1) > known.shape[1])
    if described.size < _FEWEST_LINES or scores.shape[1] < _FEWEST_FEATURES:
        return []
    scores = scores[described]
    rank = min(_NEIGHBOUR, len(scores) // 3)
    nearest, distances = _neighbours(scores, 2 * rank)
    reference = distances[:, rank - 1]
    differing = (np.abs(scores - scores[nearest[:, rank - 1]]) > 0).sum(axis=1)
    is_telling = differing >= np.minimum(_TELLING_FEATURES, known[described].sum(axis=1))
    limit = np.where(is_telling, reference * (_nearness(distances, rank) - _ROUNDING), 0)
    lines, places = np.nonzero(distances < np.minimum(limit[:, None], limit[nearest]))
    pairs = np.sort(described[np.column_stack([lines, nearest[lines, places]])], axis=1)
    return [(int(one), int(other)) for one, other in np.unique(pairs, axis=0)]


def copies_between(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[tuple[str, str]]:
    """The lines of two tables that are near-copies, by the features that both name alike."""
    shared = ours.columns.intersection(theirs.columns).sort_values()
    shared = shared[:: 1 + len(shared) // features_to_compare(len(ours) + len(theirs))]
    tables = [table[shared] for table in (ours, theirs)]
    # One side may have been shifted or scaled.
    standardised = [(table - table.mean()) / table.std() for table in tables]
    pairs = {
        pair
        for both in (tables, standardised)
        for pair in near_copies(np.vstack([table.to_numpy(np.float64) for table in both]))
    }
    count = len(ours)
    return [(ours.index[a], theirs.index[b - count]) for a, b in sorted(pairs) if a < count <= b]


def features_to_compare(lines: int) -> int:
    """Comparing all pairs of lines grows with their square."""
    return int(np.clip(2e9 / max(lines, 1) ** 2, 100, 2000))


def _z_scores(values: FloatArray) -> FloatArray:
    """Of the features that vary. Zeros and ones stay, or one rare mutation would outweigh all."""
    table = pd.DataFrame(np.where(np.isfinite(values), values, np.nan))
    table = table.loc[:, table.max() > table.min()]
    if table.fillna(0).isin((0, 1)).to_numpy().all():
        return table.to_numpy(np.float64)
    scores = ((table - table.mean()) / table.std()).to_numpy(np.float64)
    return scores.clip(-_FARTHEST_Z, _FARTHEST_Z)


def _neighbours(scores: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
    """Each line's nearest other lines in order, and its squared distances to them."""
    nearest, distances = [], []
    for block in _distances(scores):
        some = np.argpartition(block, count - 1, axis=1)[:, :count]
        some = np.take_along_axis(some, np.take_along_axis(block, some, 1).argsort(axis=1), 1)
        nearest.append(some)
        distances.append(np.take_along_axis(block, some, 1))
    return np.concatenate(nearest), np.concatenate(distances)


def _distances(scores: FloatArray) -> Iterator[FloatArray]:
    """Some lines by all lines: the mean squared difference over the features that both have."""
    known = np.isfinite(scores).astype(np.float64)
    filled = np.nan_to_num(scores)
    squares = filled**2
    for start in range(0, len(scores), _LINES_AT_ONCE):
        some = slice(start, start + _LINES_AT_ONCE)
        if known.all():
            lengths = squares.sum(axis=1)
            sums, shared = lengths[some, None] + lengths, scores.shape[1]
        else:
            sums, shared = squares[some] @ known.T + known[some] @ squares.T, known[some] @ known.T
        block = (sums - 2 * filled[some] @ filled.T).clip(min=0) / shared
        np.fill_diagonal(block[:, start:], np.inf)
        yield block


def _nearness(distances: FloatArray, rank: int) -> float:
    """`_NEAR`, or less where chance would bring lines that near.

    In d dimensions, twice the neighbours lie within 2^(2/d) times the squared distance, and a line
    has a neighbour within a share t of the squared distance about t^(d/2) times as often.
    """
    reference, farther = distances[:, rank - 1], distances[:, -1]
    apart = reference > 0
    if not apart.any():
        return 0.0
    two_over_dimension = np.log2(np.median(farther[apart] / reference[apart]))
    return min(_NEAR, float((_CHANCE / (rank * len(distances))) ** two_over_dimension))
