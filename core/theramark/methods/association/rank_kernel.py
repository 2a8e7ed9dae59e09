"""Ranks of a feature among the lines of many drugs at once.

Each drug has its own lines, so a feature has other ranks for each. One walk up the feature's sorted
order counts them for `LANES` drugs side by side in vector registers. numba has no such type, so the
first part of this file gives it one. Ranks are doubled and centred, which keeps ties whole.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from theramark.arrays import FloatArray, IntArray, Positions
from theramark.methods.compiling import njit

LANES = 32
_VECTOR = ir.VectorType(ir.IntType(32), LANES)


class _CountsType(types.Type):  # type: ignore[misc]
    """One 32-bit integer for each drug."""


_counts = _CountsType("Counts")
register_model(_CountsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of a row, given a C-ordered array with `LANES` columns and the row's number."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [values[1]])


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, signature, values), align=4)

    return _counts(array, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def _store(typing: Any, array: Any, row: Any, counts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row(context, builder, signature, values), align=4)

    return types.void(array, types.intp, counts), generate


@intrinsic  # type: ignore[untyped-decorator]
def _positive(typing: Any, counts: Any) -> Any:
    """-1, which has all bits set, where a count is positive, and 0 elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sext(builder.icmp_signed(">", values[0], _VECTOR(None)), _VECTOR)

    return _counts(counts), generate


def _define(function: Any, instruction: str) -> None:
    type_callable(function)(lambda typing: lambda a, b: _counts if a == b == _counts else None)
    lower_builtin(function, _counts, _counts)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


for _name in ("add", "sub", "mul", "and_"):
    _define(getattr(operator, _name), _name)


# It allocates nothing, and counting references to each row would cost more than the sums.
@njit(cache=True, nogil=True, _nrt=False)  # type: ignore[untyped-decorator]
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


@njit(inline="always")  # type: ignore[untyped-decorator]
def _add(totals: NDArray[np.int32], tissue: int, rank: Any) -> None:
    _store(totals, 2 * tissue, _load(totals, 2 * tissue) + rank)
    _store(totals, 2 * tissue + 1, _load(totals, 2 * tissue + 1) + rank * rank)
