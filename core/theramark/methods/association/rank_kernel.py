"""Ranks of a feature among the lines of many drugs at once.

Each drug has its own lines, so a feature has other ranks for each. One walk up the feature's sorted
order counts them for all drugs side by side. Ranks are 1, 3, 5, ..., which keeps ties whole.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from theramark.arrays import FloatArray, IntArray
from theramark.methods.association.design import Positions

Whole = NDArray[np.signedinteger[Any]]


# It allocates nothing, and counting references to each row would cost more than the sums.
@njit(cache=True, nogil=True, _nrt=False)  # type: ignore[untyped-decorator]
def rank_sums(
    values: FloatArray,
    orders: Positions,
    seen: Whole,
    ranks: Whole,
    tissues: IntArray,
    below: Whole,
    runs: Positions,
    products: Whole,
    totals: Whole,
    ties: FloatArray,
) -> None:
    """Add up each feature's ranks: times the drug's `ranks` in `products`, by tissue in `totals`.

    `seen` (0 or 1) and `ranks` are lines by drugs; `below` and `runs` are working space. The sums,
    features first, start at zero. `ties` gets t³ - t for each run of t equal values.
    """
    lines, drugs = seen.shape
    narrow = products.dtype.type  # Numba would widen each step to 64 bits.
    for feature in range(len(values)):
        row, order, product = values[feature], orders[feature], products[feature]
        start = 0
        for last in range(lines):
            counted, before, after = seen[order[last]], below[last], below[last + 1]
            for drug in range(drugs):
                after[drug] = before[drug] + counted[drug]
            if last + 1 < lines and row[order[last + 1]] == row[order[last]]:
                continue
            for tied in range(start, last + 1):
                runs[order[tied], 0], runs[order[tied], 1] = start, last + 1
            for drug in range(drugs if last > start else 0):
                size = float(after[drug] - below[start, drug])
                ties[feature, drug] += size * size * size - size
            start = last + 1
        for line in range(lines):
            before, after = below[runs[line, 0]], below[runs[line, 1]]
            counted, other, total = seen[line], ranks[line], totals[feature, tissues[line]]
            for drug in range(drugs):
                rank = narrow(before[drug] + after[drug])
                product[drug] += narrow(rank * other[drug])
                total[drug] += narrow(rank * counted[drug])
