"""The compiled part of `scores`."""

import math

from numba import njit

from theramark.arrays import FloatArray, IntArray


@njit(cache=True, nogil=True, error_model="numpy")  # type: ignore[untyped-decorator]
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
