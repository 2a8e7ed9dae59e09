"""`kernel.choose_components` for inner folds of a few lines, where BLAS is mostly overhead.

The recurrence is the same, but one response goes at a time, with all of its inner folds side by
side in vector registers.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import njit
from theramark.methods.lanes import Lanes
from theramark.methods.models.pls.tolerances import CONVERGED, FALLEN, FIRST_DRIFTING, FLAT

# The inner folds, rounded up to whole registers. Spare lanes leave nothing out and have no error.
LANES = 12
# LLVM would take a vector of 12 apart between loop turns, so the type is three vectors of 4.
_REGISTER = ir.VectorType(ir.DoubleType(), 4)
_FOLDS = Lanes(_REGISTER, LANES // _REGISTER.count)
_FOLDS.define_operators(
    {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"},
    flags=["contract"],
)
_load, _store = _FOLDS.load, _FOLDS.store


@_FOLDS.instruction
def _spread(builder: Any, number: int, value: Any) -> Any:
    """The same number in every lane."""
    register = _REGISTER(None)
    for lane in range(_REGISTER.count):
        register = builder.insert_element(register, value, ir.IntType(32)(lane))
    return register


@_FOLDS.instruction
def _if_above(builder: Any, number: int, left: Any, right: Any, value: Any) -> Any:
    """`value` in the lanes where `left` exceeds `right`, and zero in the others."""
    return builder.select(builder.fcmp_ordered(">", left, right), value, _REGISTER(None))


@njit(cache=True, nogil=True, error_model="numpy")
def choose_components(  # noqa: C901  # Split into calls, it compiles and runs slower.
    z: FloatArray,
    spectrum: FloatArray,
    left_out: IntArray,
    centred: FloatArray,
    covariances: FloatArray,
    ceilings: FloatArray,
    most: int,
    components: IntArray,
) -> None:
    """`left_out` has each inner fold's lines in a column, padded with -1. The rank must be even."""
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
            for earlier in range(k if k >= FIRST_DRIFTING else 0):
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
            step = _if_above(curvature, _spread(FLAT * spectrum[0]) * size, size / curvature)
            step = _if_above(size, _spread(CONVERGED * ceilings[b]), step)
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
            if k and not loss < FALLEN * last_loss:
                break
            components[b], last_loss = k + 1, loss
