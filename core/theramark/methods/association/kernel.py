"""Sums of residuals for each pair of a response and a feature, on the lines that have both.

Residuals are taken in three stages, each on top of the last: from the mean, from the tissue means,
and from the covariates. Loops are written out because array expressions take a minute to compile.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.association.design import Positions

# Free to reorder sums, so that they vectorise, but not to assume that NaN is absent.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_kernel = njit(cache=True, **_OPTIONS)
# These allocate nothing, and counting references to their arguments would cost more than they do.
_helper = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **_OPTIONS)
# A residual sum of squares below this share of the raw one is rounding error.
_NOTHING_LEFT = 1e-20
# In the order of `statistics.Sums`.
_N, _RANK, _XX, _XY, _YY, _X3, _X4, _Y3, _Y4, _IN_GROUP, _VARIANCE, _DEGREES = range(12)
_LINES, _TISSUES, _DIRECTIONS = range(3)


class Model(NamedTuple):
    """All that the features measured on one set of lines share. `sizes` says how much is in use."""

    sizes: IntArray
    slots: Positions  # Where each of the layer's lines goes. Those left out share the last place.
    starts: Positions  # Of each tissue in `lines`.
    basis: FloatArray  # Orthonormal directions for what the covariates add to tissue.
    residuals: FloatArray
    leverages: FloatArray
    sums: FloatArray
    spare: Positions

    @classmethod
    def empty(cls, lines: int, covariates: int) -> "Model":
        return cls(
            sizes=np.zeros(3, np.int64),
            slots=np.zeros(lines, np.uint32),
            starts=np.zeros(lines + 1, np.uint32),
            basis=np.zeros((covariates, lines)),
            residuals=np.zeros((3, lines)),
            leverages=np.zeros((3, lines)),
            sums=np.full((3, _DEGREES + 1), np.nan),
            spare=np.zeros(lines + 1, np.uint32),
        )


@_kernel  # type: ignore[untyped-decorator]
def describe(values: FloatArray, binary: BoolArray, complete: BoolArray, used: BoolArray) -> None:
    """Say of each row whether it holds only 0 and 1, and whether it has all the `used` lines."""
    for feature in range(len(values)):
        other = gap = False
        for line in range(values.shape[1]):
            value = values[feature, line]
            other |= (value != 0) & (value != 1) & (value == value)
            gap |= used[line] & (value != value)
        binary[feature], complete[feature] = not other, not gap


@_kernel  # type: ignore[untyped-decorator]
def pair_sums(
    values: FloatArray,
    orders: Positions,
    distinct: BoolArray,
    rows: IntArray,
    responses: FloatArray,
    response_orders: Positions,
    covariates: FloatArray,
    by_tissue: Positions,
    tissues: IntArray,
    welch: bool,
    whole: Model,
    partial: Model,
    scratch: FloatArray,
    out: FloatArray,
) -> None:
    """Fill `out` (drugs, rows, stages, sums). The two models and `scratch` are working space.

    Lines are the last axis of `values`, `responses` and `covariates` (drugs, covariates, lines).
    `by_tissue` lists them tissue by tissue. Given their sorting orders, values are ranked first;
    for the `distinct` features, which have no tie and no gap, the order alone gives the ranks.
    """
    for drug in range(len(responses)):
        response, order, extra = responses[drug], response_orders[drug], covariates[drug]
        _choose_lines(whole, by_tissue, tissues, response, response)
        _fit(whole, response, order, extra)
        for position in range(len(rows)):
            row, model = values[rows[position]], whole
            x = scratch[0][: model.sizes[_LINES]]
            if len(order) and distinct[rows[position]]:
                _count(orders[rows[position]], model, scratch[0])
                _stages(x, scratch[1], model, welch, out[drug, position])
                continue
            _gather(row, model, scratch[0])
            if np.isnan(_dot(x, x)):
                model = partial
                _choose_lines(model, by_tissue, tissues, response, row)
                _fit(model, response, order, extra)
                _gather(row, model, scratch[0])
                x = scratch[0][: model.sizes[_LINES]]
            if len(order):
                _rank(row, orders[rows[position]], model, x)
            _stages(x, scratch[1], model, welch, out[drug, position])


@_helper  # type: ignore[untyped-decorator]
def _choose_lines(
    model: Model, by_tissue: Positions, tissues: IntArray, response: FloatArray, row: FloatArray
) -> None:
    n, count, tissue = 0, 0, -1
    for line in by_tissue:
        model.slots[line] = len(by_tissue) - 1
        if not np.isnan(response[line] + row[line]):
            count += tissues[line] != tissue
            tissue = tissues[line]
            model.slots[line] = n
            n += 1
            model.starts[count] = n
    model.sizes[_LINES], model.sizes[_TISSUES], model.sizes[_DIRECTIONS] = n, count, 0


@_helper  # type: ignore[untyped-decorator]
def _fit(model: Model, response: FloatArray, order: Positions, covariates: FloatArray) -> None:
    """Find the residuals of the response and the leverage of each line, at each stage."""
    n, count = model.sizes[_LINES], model.sizes[_TISSUES]
    for tissue in range(count):
        start, stop = model.starts[tissue], model.starts[tissue + 1]
        for i in range(start, stop):
            model.leverages[0, i] = 1 / n
            model.leverages[1, i] = model.leverages[2, i] = 1 / (stop - start)
    for covariate in range(len(covariates)):
        _add_direction(model, covariates[covariate])
    _gather(response, model, model.residuals[2])
    y = model.residuals[2][:n]
    if len(order):
        _rank(response, order, model, y)
    floor = _NOTHING_LEFT * _dot(y, y)
    for stage in range(3):
        _remove(y, stage, model)
        for i in range(n):
            model.residuals[stage, i] = y[i]
        sums = model.sums[stage]
        _, yy, sums[_Y3], sums[_Y4] = _moments(y, y)
        sums[_N], sums[_YY] = n, yy if yy > floor else np.nan
        sums[_RANK] = (count if stage else 1) + (stage == 2) * model.sizes[_DIRECTIONS]


@_helper  # type: ignore[untyped-decorator]
def _add_direction(model: Model, covariate: FloatArray) -> None:
    _gather(covariate, model, model.basis[model.sizes[_DIRECTIONS]])
    direction = model.basis[model.sizes[_DIRECTIONS]][: model.sizes[_LINES]]
    floor = _NOTHING_LEFT * _dot(direction, direction)
    for stage in range(1, 3):
        _remove(direction, stage, model)
    squares = _dot(direction, direction)
    if squares > floor:
        model.sizes[_DIRECTIONS] += 1
        for i in range(len(direction)):
            direction[i] /= np.sqrt(squares)
            model.leverages[2, i] += direction[i] ** 2


@_helper  # type: ignore[untyped-decorator]
def _stages(x: FloatArray, raw: FloatArray, model: Model, welch: bool, out: FloatArray) -> None:
    if welch:
        for i in range(len(x)):
            raw[i] = x[i]
    floor = _NOTHING_LEFT * _dot(x, x)
    for stage in range(len(out)):
        sums, y = out[stage], model.residuals[stage]
        for field in range(len(sums)):
            sums[field] = model.sums[stage, field]
        _remove(x, stage, model)
        sums[_XY], xx, sums[_X3], sums[_X4] = _moments(x, y)
        sums[_XX] = xx if xx > floor else np.nan
        if welch:
            _welch(raw, x, y, model.leverages[stage], sums)


@_helper  # type: ignore[untyped-decorator]
def _welch(
    member: FloatArray, x: FloatArray, y: FloatArray, leverage: FloatArray, sums: FloatArray
) -> None:
    """The variance of the groups' difference when each has its own, and Satterthwaite's degrees.

    A group's degrees of freedom are its lines less their leverage: n - 1 with no adjustment.
    """
    scale = 1 / sums[_XX]
    slope = sums[_XY] * scale
    variance = spread = 0.0
    for side in range(2):
        size = weight = squares = degrees = 0.0
        for i in range(len(x)):
            inside = member[i] * side + (1 - member[i]) * (1 - side)
            residual = y[i] - slope * x[i]
            size += inside
            weight += inside * x[i] * x[i]
            squares += inside * residual * residual
            degrees += inside * (1 - leverage[i])
        degrees -= weight * scale
        share = weight * scale * scale * squares / degrees if degrees > 1e-6 else np.nan
        variance += share
        spread += share * share / degrees
        sums[_IN_GROUP] = size
    sums[_VARIANCE], sums[_DEGREES] = variance, variance * variance / spread


@_helper  # type: ignore[untyped-decorator]
def _remove(x: FloatArray, stage: int, model: Model) -> None:
    if stage == 2:
        for index in range(model.sizes[_DIRECTIONS]):
            direction = model.basis[index]
            along = _dot(x, direction)
            for i in range(len(x)):
                x[i] -= along * direction[i]
        return
    for tissue in range(model.sizes[_TISSUES] if stage else 1):
        part = x[model.starts[tissue] : model.starts[tissue + 1]] if stage else x
        total = 0.0
        for i in range(len(part)):
            total += part[i]
        mean = total / len(part)
        for i in range(len(part)):
            part[i] -= mean


@_helper  # type: ignore[untyped-decorator]
def _gather(values: FloatArray, model: Model, out: FloatArray) -> None:
    """Put the model's lines first. Reading in the layer's order lets memory be fetched ahead."""
    slots = model.slots
    for line in range(len(values)):
        out[slots[line]] = values[line]


@_helper  # type: ignore[untyped-decorator]
def _count(order: Positions, model: Model, out: FloatArray) -> None:
    """Rank the model's lines where none ties."""
    slots, size, n = model.slots, model.sizes[_LINES], 0
    for line in order:
        slot = slots[line]
        out[slot] = n
        n += slot < size


@_helper  # type: ignore[untyped-decorator]
def _rank(values: FloatArray, order: Positions, model: Model, out: FloatArray) -> None:
    """Rank the model's lines. Ties share their mean rank."""
    kept, slots, size, n = model.spare, model.slots, model.sizes[_LINES], 0
    for line in order:
        kept[n] = line
        n += slots[line] < size
    start = 0
    for last in range(n):
        line = kept[last]
        if last + 1 == n or values[kept[last + 1]] != values[line]:
            out[slots[line]] = middle = 0.5 * (start + last)
            for tied in range(start, last):
                out[slots[kept[tied]]] = middle
            start = last + 1


@_helper  # type: ignore[untyped-decorator]
def _moments(x: FloatArray, y: FloatArray) -> tuple[float, float, float, float]:
    xy = xx = x3 = x4 = 0.0
    for i in range(len(x)):
        square = x[i] * x[i]
        xy += x[i] * y[i]
        xx += square
        x3 += square * x[i]
        x4 += square * square
    return xy, xx, x3, x4


@_helper  # type: ignore[untyped-decorator]
def _dot(x: FloatArray, y: FloatArray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total
