"""Ranks of a feature among the lines of many drugs at once.

Each drug has its own lines, so a feature has other ranks for each. One walk up the feature's sorted
order counts them for `LANES` drugs side by side in vector registers. Ranks are doubled and centred,
which keeps ties whole.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numpy.typing import NDArray

from theramark.arrays import FloatArray, IntArray, Positions
from theramark.methods.compiling import njit
from theramark.methods.lanes import Lanes

LANES = 32
_VECTOR = ir.VectorType(ir.IntType(32), LANES)
_DRUGS = Lanes(_VECTOR, 1)
_DRUGS.define_operators(
    {operator.add: "add", operator.sub: "sub", operator.mul: "mul", operator.and_: "and_"}
)
_load, _store = _DRUGS.load, _DRUGS.store


@_DRUGS.instruction
def _positive(builder: Any, number: int, counts: Any) -> Any:
    """-1, which has all bits set, where a count is positive, and 0 elsewhere."""
    return builder.sext(builder.icmp_signed(">", counts, _VECTOR(None)), _VECTOR)


# It allocates nothing, and counting references to each row would cost more than the sums.
@njit(cache=True, nogil=True, _nrt=False)
def rank_sums(
    values: FloatArray,
    orders: Positions,
    ranks: NDArray[np.int32],
    tissues: IntArray,
    weights: FloatArray,
    totals: NDArray[np.int32],
    out: FloatArray,
) -> None:
    """Fill `out` (features, 6, drugs), which starts at zero, with sums of each feature's ranks.

    They are the products with the drug's `ranks` and their part between tissues, the squares and
    their part within tissues, and the variance of the products raw and within tissues. `ranks` is
    lines by drugs, and 0 for a line with no response. `weights` is tissues by the five rows that
    `table` gives by drugs. `totals` is working space: two rows per tissue, and one more.
    """
    lines, count = len(ranks), len(weights)
    zero = lowest = _load(ranks, 0) - _load(ranks, 0)
    for line in range(lines):
        lowest = lowest + _positive(_load(ranks, line))
    for feature in range(len(values)):
        row, order = values[feature], orders[feature]
        for tissue in range(2 * count + 1):
            _store(totals, tissue, zero)
        below, products, start = lowest, zero, 0
        while start < lines:
            # Values that tie with none have a loop of their own, small enough for the registers.
            line = order[start]
            for following in order[start + 1 :]:
                if row[following] == row[line]:
                    break
                other, tissue = _load(ranks, line), tissues[line]
                seen = _positive(other)
                rank = below - seen
                below, products = rank - seen, products + rank * other
                _add(totals, tissue, rank & seen)
                line, start = following, start + 1
            stop, size = start, zero
            while stop < lines and (stop == start or row[order[stop]] == row[line]):
                size, stop = size - _positive(_load(ranks, order[stop])), stop + 1
            rank = below + size
            for line in order[start:stop]:
                other = _load(ranks, line)
                products = products + rank * other
                _add(totals, tissues[line], rank & _positive(other))
            below, start = rank + size, stop
        _store(totals, 2 * count, products)
        sums = out[feature]
        for drug in range(LANES):
            sums[0, drug] = totals[2 * count, drug]
        for tissue in range(count):
            weight = weights[tissue]
            plain, squared = totals[2 * tissue], totals[2 * tissue + 1]
            # A loop of fixed length would be unrolled and not vectorised.
            for drug in range(len(plain)):
                total, squares = float(plain[drug]), float(squared[drug])
                within = squares - total * total * weight[1, drug]
                sums[1, drug] += total * weight[0, drug]
                sums[2, drug] += squares
                sums[3, drug] += within
                sums[4, drug] += within * weight[2, drug] + total * total * weight[3, drug]
                sums[5, drug] += within * weight[4, drug]


@njit(inline="always")
def _add(totals: NDArray[np.int32], tissue: int, rank: Any) -> None:
    _store(totals, 2 * tissue, _load(totals, 2 * tissue) + rank)
    _store(totals, 2 * tissue + 1, _load(totals, 2 * tissue + 1) + rank * rank)
