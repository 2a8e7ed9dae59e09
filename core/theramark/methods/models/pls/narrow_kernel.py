"""`pls_kernel.choose_components` for inner folds of a few lines, where BLAS is mostly overhead.

The recurrence is the same, but one response goes at a time, with all of its inner folds side by
side in vector registers. numba has no such type, so the first part of this file gives it one.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.core.datamodel import default_manager
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import njit

# The inner folds, rounded up to whole registers. Spare lanes leave nothing out and have no error.
LANES = 12
# LLVM would take a vector of 12 apart between loop turns, so the type is three vectors of 4.
_REGISTER = ir.VectorType(ir.DoubleType(), 4)
_REGISTERS = ir.ArrayType(_REGISTER, LANES // _REGISTER.count)
_DATA_FIELD = models.ArrayModel(default_manager, types.float64[:, ::1]).get_field_position("data")

# Writes the code for one register, given the builder, the register's number and the arguments.
Emit = Callable[..., Any]


class _LanesType(types.Type):  # type: ignore[misc]
    """One float64 for each inner fold."""


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _REGISTERS))


def _for_each_register(emit: Emit, builder: Any, arguments: Sequence[Any]) -> Any:
    results = []
    for number in range(_REGISTERS.count):
        own = [builder.extract_value(a, number) if a.type == _REGISTERS else a for a in arguments]
        results.append(emit(builder, number, *own))
    return cgutils.pack_array(builder, results)


def _instruction(emit: Emit) -> Any:
    """A function that kernels can call, and that returns lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _for_each_register(emit, builder, cgutils.unpack_tuple(builder, values[0]))

    def typer(context: Any, *arguments: Any) -> Any:
        return _lanes(types.StarArgTuple.from_types(arguments)), generate

    return intrinsic(typer)


def _address(builder: Any, number: int, array: Any, row: Any) -> Any:
    """Within a C-ordered array with `LANES` columns."""
    offset = builder.add(builder.mul(row, row.type(LANES)), row.type(number * _REGISTER.count))
    first = builder.gep(builder.extract_value(array, _DATA_FIELD), [offset])
    return builder.bitcast(first, _REGISTER.as_pointer())


@_instruction
def _load(builder: Any, number: int, array: Any, row: Any) -> Any:
    return builder.load(_address(builder, number, array, row), align=8)


@_instruction
def _store(builder: Any, number: int, array: Any, row: Any, value: Any) -> Any:
    builder.store(value, _address(builder, number, array, row), align=8)
    return value


@_instruction
def _spread(builder: Any, number: int, value: Any) -> Any:
    """The same number in every lane."""
    register = _REGISTER(None)
    for lane in range(_REGISTER.count):
        register = builder.insert_element(register, value, cgutils.int32_t(lane))
    return register


@_instruction
def _if_above(builder: Any, number: int, left: Any, right: Any, value: Any) -> Any:
    """`value` in the lanes where `left` exceeds `right`, and zero in the others."""
    return builder.select(builder.fcmp_ordered(">", left, right), value, _REGISTER(None))


def _define_operator(function: Callable[..., Any], name: str) -> None:
    def emit(builder: Any, number: int, left: Any, right: Any) -> Any:
        return getattr(builder, name)(left, right, flags=["contract"])

    type_callable(function)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(function, _LanesType, _LanesType)(
        lambda context, builder, signature, values: _for_each_register(emit, builder, values)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@njit(cache=True, nogil=True, no_cfunc_wrapper=True, error_model="numpy")  # type: ignore[untyped-decorator]
def choose_components(  # noqa: C901  # Split into calls, it compiles and runs slower.
    z: FloatArray,
    spectrum: FloatArray,
    left_out: IntArray,
    centred: FloatArray,
    covariances: FloatArray,
    ceilings: FloatArray,
    most: int,
    limits: tuple[float, float, float, int],
    components: IntArray,
) -> None:
    """`left_out` has each inner fold's lines in a column, padded with -1. The rank must be even.

    `limits` is `pls_kernel.LIMITS`: as constants, numba's cache would miss a change to them.
    """
    converged, flat, fallen, first_drifting = limits
    lines, rank = z.shape
    width = left_out.shape[0]
    rows, present = np.empty((rank * width, LANES)), np.empty((width, LANES))
    residuals = np.empty(((most + 1) * rank, LANES))
    errors, directions = np.empty((width, LANES)), np.empty((width, LANES))
    pending, images = np.empty((width, LANES)), np.empty((width, LANES))
    sizes, losses = np.empty((most, LANES)), np.empty((1, LANES))
    zero, one, staying = _spread(0.0), _spread(1.0), _spread(float(lines))
    for i in range(width):
        for f in range(LANES):
            present[i, f] = left_out[i, f] >= 0
            for j in range(rank):
                rows[j * width + i, f] = present[i, f] * z[left_out[i, f], j]
        staying = staying - _load(present, i)
    share = one / staying

    for b in range(centred.shape[0]):
        total = zero
        for i in range(width):
            for f in range(LANES):
                errors[i, f] = centred[b, left_out[i, f]]
            total = total + _load(errors, i) * _load(present, i)
        for i in range(width):
            error = _store(errors, i, (_load(errors, i) + total * share) * _load(present, i))
            _store(pending, i, zero - error)
            _store(directions, i, zero)
        for j in range(rank):
            _store(residuals, j, _spread(covariances[b, j]))
        step, mix, last_step, last_curvature, last_loss = zero, zero, one, zero, np.inf

        for k in range(most):
            fresh, last, before = (k + 1) * rank, k * rank, max(k - 1, 0) * rank
            for j in range(0, rank, 2):
                even = (one + mix - step * _spread(spectrum[j])) * _load(residuals, last + j)
                odd = (one + mix - step * _spread(spectrum[j + 1])) * _load(residuals, last + j + 1)
                even = even - mix * _load(residuals, before + j)
                odd = odd - mix * _load(residuals, before + j + 1)
                for i in range(width):
                    even = even + _load(rows, j * width + i) * _load(pending, i)
                    odd = odd + _load(rows, (j + 1) * width + i) * _load(pending, i)
                _store(residuals, fresh + j, even)
                _store(residuals, fresh + j + 1, odd)
            for earlier in range(k if k >= first_drifting else 0):
                overlap, start = zero, (earlier + 1) * rank
                for j in range(rank):
                    overlap = overlap + _load(residuals, fresh + j) * _load(residuals, start + j)
                overlap = _if_above(step, zero, overlap / _load(sizes, earlier))
                for j in range(rank):
                    along = overlap * _load(residuals, start + j)
                    _store(residuals, fresh + j, _load(residuals, fresh + j) - along)

            size, curvature = zero, zero
            for i in range(width):
                _store(images, i, zero)
            for j in range(0, rank, 2):
                even, odd = _load(residuals, fresh + j), _load(residuals, fresh + j + 1)
                size = size + even * even + odd * odd
                curvature = curvature + even * even * _spread(spectrum[j])
                curvature = curvature + odd * odd * _spread(spectrum[j + 1])
                for i in range(width):
                    image = _load(images, i) + _load(rows, j * width + i) * even
                    _store(images, i, image + _load(rows, (j + 1) * width + i) * odd)

            total = zero
            for i in range(width):
                total = total + _load(images, i)
                curvature = curvature - _load(images, i) * _load(images, i)
            shift = total * share
            beta = _if_above(step, zero, size / _load(sizes, k - 1)) if k else zero
            curvature = curvature - total * shift - beta * beta * last_curvature
            step = _if_above(curvature, _spread(flat * spectrum[0]) * size, size / curvature)
            step = _if_above(size, _spread(converged * ceilings[b]), step)
            step = _if_above(last_step, zero, step)
            mix = _if_above(step, zero, step * beta / last_step)
            last_step, last_curvature = step, curvature
            _store(sizes, k, size)

            squares = zero
            for i in range(width):
                image = (_load(images, i) + shift) * _load(present, i)
                direction = _store(directions, i, image + beta * _load(directions, i))
                error = _store(errors, i, _load(errors, i) - step * direction)
                _store(pending, i, step * image)
                squares = squares + error * error
            _store(losses, 0, squares)
            loss = 0.0
            for f in range(LANES):
                loss += losses[0, f]
            if k and not loss < fallen * last_loss:
                break
            components[b], last_loss = k + 1, loss
