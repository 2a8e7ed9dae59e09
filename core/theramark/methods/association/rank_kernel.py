"""Sums of a feature's ranks and values among the lines of many drugs at once.

Each drug has its own lines, so a feature has other ranks for each. One walk up the feature's sorted
order counts them for `LANES` drugs side by side in vector registers. Ranks are doubled and centred,
which keeps ties whole.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numpy.typing import NDArray

from theramark.arrays import BoolArray, FloatArray, Positions
from theramark.methods.compiling import fast_helper, fast_kernel
from theramark.methods.lanes import Lanes

Ranks = NDArray[np.int16]

LANES = 32
_RANKS, _SUMS, _REALS = (
    Lanes(ir.VectorType(element, LANES), 1)
    for element in (ir.IntType(16), ir.IntType(32), ir.DoubleType())
)
_RANKS.define_operators({operator.add: "add", operator.sub: "sub", operator.and_: "and_"})
_SUMS.define_operators({operator.add: "add", operator.mul: "mul"})
_REALS.define_operators({operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"})
_load, _store, _load_reals, _store_reals = _RANKS.load, _RANKS.store, _REALS.load, _REALS.store
_no_ranks, _no_sums, _no_reals = _RANKS.zero, _SUMS.zero, _REALS.zero


@_RANKS.instruction
def _positive(builder: Any, number: int, ranks: Any) -> Any:
    """-1, which has all bits set, where a rank is positive, and 0 elsewhere."""
    return builder.sext(builder.icmp_signed(">", ranks, ranks.type(None)), ranks.type)


@_SUMS.instruction
def _widened(builder: Any, number: int, ranks: Any) -> Any:
    return builder.sext(builder.extract_value(ranks, number), _SUMS.register)


@_REALS.instruction
def _real(builder: Any, number: int, sums: Any) -> Any:
    return builder.sitofp(builder.extract_value(sums, number), _REALS.register)


@_REALS.instruction
def _add_where_positive(builder: Any, number: int, totals: Any, value: Any, ranks: Any) -> Any:
    ranks = builder.extract_value(ranks, number)
    chosen = builder.icmp_signed(">", ranks, ranks.type(None))
    return builder.select(chosen, builder.fadd(totals, _REALS.repeated(builder, value)), totals)


# These allocate nothing, and counting references to each row would cost more than the sums.
@fast_kernel(_nrt=False)
def rank_sums(
    orders: Positions,
    rises: BoolArray,
    ranks: Ranks,
    by_tissue: Positions,
    starts: Positions,
    weights: FloatArray,
    own_ranks: Ranks,
    out: FloatArray,
) -> None:
    """Fill `out` (features, 6, drugs) with sums of each feature's ranks.

    They are the products with the drug's `ranks` and their part between tissues, the squares and
    their part within tissues, and the variance of the products raw and within tissues. `ranks` is
    lines by drugs, and 0 for a line with no response; `own_ranks` is working space of its shape.
    `by_tissue` lists the lines, with each tissue's first at `starts`. `weights` is tissues by the
    five rows that `table` gives by drugs.
    """
    lowest = _no_ranks()
    for line in range(len(ranks)):
        lowest = lowest + _positive(_load(ranks, line))
    for feature in range(len(orders)):
        _rank(orders[feature], rises[feature], ranks, lowest, own_ranks)
        products = _no_sums()
        between = all_squares = all_within = raw_spread = spread_within = _no_reals()
        for tissue in range(len(weights)):
            plain = squared = _no_sums()
            for line in by_tissue[starts[tissue] : starts[tissue + 1]]:
                rank = _widened(_load(own_ranks, line))
                plain, squared = plain + rank, squared + rank * rank
                products = products + rank * _widened(_load(ranks, line))
            weight, total, squares = weights[tissue], _real(plain), _real(squared)
            within = squares - total * total * _load_reals(weight, 1)
            between = between + total * _load_reals(weight, 0)
            all_squares, all_within = all_squares + squares, all_within + within
            raw_spread = raw_spread + within * _load_reals(weight, 2)
            raw_spread = raw_spread + total * total * _load_reals(weight, 3)
            spread_within = spread_within + within * _load_reals(weight, 4)
        sums = _real(products), between, all_squares, all_within, raw_spread, spread_within
        for row in range(len(sums)):
            _store_reals(out[feature], row, sums[row])


@fast_helper(_nrt=False)
def _rank(order: Positions, rises: BoolArray, ranks: Ranks, below: Any, out: Ranks) -> None:
    """Rank a feature among the lines of each drug, counting up from `below`. Other lines get 0."""
    start = 0
    while start < len(order):
        # Values that tie with none have a loop of their own, which is half the work.
        for rising, line in zip(rises[start:], order[start:]):  # noqa: B905
            if not rising:
                break
            seen = _positive(_load(ranks, line))
            rank = below - seen
            _store(out, line, rank & seen)
            below, start = rank - seen, start + 1
        stop, size = start, _no_ranks()
        while stop < len(order) and (stop == start or not rises[stop - 1]):
            size, stop = size - _positive(_load(ranks, order[stop])), stop + 1
        rank = below + size
        for line in order[start:stop]:
            _store(out, line, rank & _positive(_load(ranks, line)))
        below, start = rank + size, stop


@fast_kernel(_nrt=False)
def value_sums(values: FloatArray, centres: FloatArray, ranks: Ranks, out: FloatArray) -> None:
    """Fill `out` (features, 2, drugs) with the centred values' total and squares, by drug."""
    for feature in range(len(values)):
        total = squares = _no_reals()
        for line in range(len(ranks)):
            value, rank = values[feature, line] - centres[feature], _load(ranks, line)
            total = _add_where_positive(total, value, rank)
            squares = _add_where_positive(squares, value * value, rank)
        _store_reals(out[feature], 0, total)
        _store_reals(out[feature], 1, squares)
