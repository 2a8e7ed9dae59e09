"""The compiled part of `scores`."""

import math

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import njit


@njit(cache=True, nogil=True, error_model="numpy")
def rank_correlations(
    predicted: FloatArray,
    ascending: IntArray,
    ranks: FloatArray,
    orders: IntArray,
    tolerance: float,
    scores: FloatArray,
) -> None:
    """Fill `scores`. `ascending` sorts each row; `ranks` are the response's, centred, of norm 1."""
    lines = ranks.size
    for b in range(predicted.shape[0]):
        product, squares, tied_total, start = 0.0, 0.0, 0.0, 0
        for i in range(lines):
            line = ascending[b, i]
            tied_total += ranks[orders[b, line]]
            if i + 1 == lines or predicted[b, ascending[b, i + 1]] - predicted[b, line] > tolerance:
                rank = (start + i + 1 - lines) / 2
                product += rank * tied_total
                squares += rank * rank * (i + 1 - start)
                tied_total, start = 0.0, i + 1
        scores[b] = product / math.sqrt(squares) if squares > 0 else 0.0


@njit(cache=True, nogil=True)
def join_steps(
    predicted: FloatArray, ascending: IntArray, fold_of: IntArray, same: float, near: float
) -> None:
    """Level each step of each row, in place. Sets of folds are bits, so there are at most 63."""
    lines = fold_of.size
    for b in range(predicted.shape[0]):
        row, order = predicted[b], ascending[b]
        # The distinct values: where each starts in `order`, and the folds that predict it.
        starts, folds, count, stepped = order.copy(), order.copy(), 0, False
        for i in range(lines):
            if i == 0 or row[order[i]] - row[order[i - 1]] > same:
                starts[count], folds[count] = i, 0
                count += 1
            bit = 1 << fold_of[order[i]]
            stepped = stepped or (folds[count - 1] & bit) != 0
            folds[count - 1] |= bit
        if not stepped:
            continue
        level, last, seen = 0.0, -math.inf, 0
        for k in range(count):
            value = row[order[starts[k]]]
            if value - last > near or seen & folds[k]:
                level, seen = value, 0
            last, seen = value, seen | folds[k]
            for i in range(starts[k], starts[k + 1] if k + 1 < count else lines):
                row[order[i]] = level
