"""Sums over a group of lines, for kernels.

Lines are laid out tissue by tissue, each padded with zeros to whole vectors, since a loop over a
few dozen lines would otherwise spend most of its time on the last few.
"""

import operator
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]

from theramark.arrays import FloatArray
from theramark.methods.compiling import fast_helper
from theramark.methods.lanes import Lanes

WIDTH = 8
_VECTOR = Lanes(ir.VectorType(ir.DoubleType(), WIDTH), 1)
_VECTOR.define_operators(
    {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}, flags=("contract",)
)
load, store, zero = _VECTOR.load, _VECTOR.store, _VECTOR.zero
sum_of_lanes, largest_lane = _VECTOR.reduction("fadd"), _VECTOR.reduction("fmax")
repeated = _VECTOR.instruction(lambda builder, _, value: _VECTOR.repeated(builder, value))
larger, _prefetch = _VECTOR.larger, _VECTOR.prefetch
# Passing many arrays takes as long as a pass over the lines.
inlined = fast_helper(_nrt=False, forceinline=True)
# Lines that share a mean: their first vector, the one after their last, and their number.
Group = tuple[int, int, int]


@inlined
def moments(x: FloatArray, y: FloatArray, group: Group) -> tuple[float, float, float, float]:
    xy = xx = x3 = x4 = zero()
    for i in range(group[0], group[1]):
        value = load(x, i)
        square = value * value
        xy, xx = xy + value * load(y, i), xx + square
        x3, x4 = x3 + square * value, x4 + square * square
    return sum_of_lanes(xy), sum_of_lanes(xx), sum_of_lanes(x3), sum_of_lanes(x4)


@inlined
def total_of(x: FloatArray, group: Group) -> Any:
    total = zero()
    for i in range(group[0], group[1]):
        total = total + load(x, i)
    return sum_of_lanes(total)


@inlined
def dot(x: FloatArray, y: FloatArray, group: Group) -> Any:
    total = zero()
    for i in range(group[0], group[1]):
        total = total + load(x, i) * load(y, i)
    return sum_of_lanes(total)


@inlined
def subtract(x: FloatArray, times: float, y: FloatArray, group: Group) -> None:
    for i in range(group[0], group[1]):
        store(x, i, load(x, i) - repeated(times) * load(y, i))


@inlined
def copy(x: FloatArray, out: FloatArray, group: Group) -> None:
    for i in range(group[0], group[1]):
        store(out, i, load(x, i))


@inlined
def centre(x: FloatArray, group: Group, present: FloatArray) -> float:
    """Take off the mean, and give what the sum was."""
    _, _, size = group
    total: float = total_of(x, group)
    subtract(x, total / size, present, group)
    return total


@inlined
def fetch_ahead(x: FloatArray) -> None:
    for i in range(len(x) // WIDTH):
        _prefetch(x, i)
