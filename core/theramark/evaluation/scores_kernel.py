"""The compiled parts of `scores` and `shuffles`."""

import math

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import njit


@njit(cache=True, nogil=True, _nrt=False)
def add_pairs(
    ranks: FloatArray,
    predicted: FloatArray,
    fold_of: IntArray,
    by_fold: IntArray,
    group_of: IntArray,
    by_gap: bool,
    gains: FloatArray,
    totals: FloatArray,
) -> None:
    """Fill the sums of `pair_sums`. `by_fold` sorts each drug's and repeat's lines by fold."""
    drugs, repeats, lines = predicted.shape
    for drug in range(drugs):
        for repeat in range(repeats):
            order, fold = by_fold[drug, repeat], fold_of[drug, repeat]
            guess, group = predicted[drug, repeat], group_of[drug, repeat]
            for place in range(lines):
                one, own_gain, own_total = order[place], 0.0, 0.0
                for other in order[place + 1 :]:
                    if fold[one] < 0 or fold[other] != fold[one]:
                        break
                    gap = ranks[drug, one] - ranks[drug, other]
                    if not by_gap:
                        gap = float(int(gap > 0) - int(gap < 0))
                    gain = gap * (int(guess[one] > guess[other]) - int(guess[one] < guess[other]))
                    own_gain, own_total = own_gain + gain, own_total + abs(gap)
                    if group[other] != group[one]:
                        gains[drug, group[other]] += gain
                        totals[drug, group[other]] += abs(gap)
                for column in (group[one], -1):
                    gains[drug, column] += own_gain
                    totals[drug, column] += own_total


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
