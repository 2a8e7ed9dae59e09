"""Sums of residuals for each pair of a response and a feature, on the lines that have both.

Residuals are taken in three stages, each on top of the last: from the mean, from the tissue means,
and from the covariates. Each stage also gives the variance and the shape of the sum of products
when lines are shuffled, which past the first stage is within tissues. Loops are written out because
array expressions take a minute to compile.
"""

from typing import NamedTuple

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray, Positions
from theramark.methods.association.shuffling import (
    LARGEST_PRODUCT,
    NOTHING_LEFT,
    UNREMARKABLE,
    cumulant_weights,
)
from theramark.methods.association.spreads import OWN_MEAN_FROM
from theramark.methods.compiling import fast_helper, fast_kernel

# These allocate nothing, and counting references to their arguments would cost more than they do.
_helper = fast_helper(_nrt=False)
_cumulant_weights = _helper(cumulant_weights)
# In the order of `statistics.Sums`.
_N, _RANK, _XX, _XY, _YY, _SPREAD, _SKEW, _KURTOSIS, _EXCESS = range(9)
_IN_GROUP, _VARIANCE, _DEGREES = range(9, 12)
# What a tissue's sums of a feature's powers add to the cumulants under shuffling.
_SECOND, _THIRD, _FOURTH, _FOURTH_OF_SQUARES = range(4)
_LINES, _TISSUES, _DIRECTIONS = range(3)


class Model(NamedTuple):
    """All that the features measured on one set of lines share. `sizes` says how much is in use."""

    sizes: IntArray
    slots: Positions  # Where each of the layer's lines goes. Those left out share the last place.
    starts: Positions  # Of each tissue in `lines`.
    basis: FloatArray  # Orthonormal directions for what the covariates add to tissue.
    residuals: FloatArray
    leverages: FloatArray
    weights: FloatArray  # By stage and tissue. The first stage has one set, for all lines.
    raw_weights: FloatArray  # By tissue, as `spreads.raw_weights` gives them.
    sums: FloatArray
    spare: Positions

    @classmethod
    def empty(cls, lines: int, covariates: int) -> "Model":
        # The first stage takes all lines as one tissue, even if there are none.
        tissues = max(lines, 1)
        return cls(
            sizes=np.zeros(3, np.int64),
            slots=np.zeros(lines, np.uint32),
            starts=np.zeros(tissues + 1, np.uint32),
            basis=np.zeros((covariates, lines)),
            residuals=np.zeros((3, lines)),
            leverages=np.zeros((3, lines)),
            weights=np.zeros((3, tissues, 4)),
            raw_weights=np.zeros((tissues, 2)),
            sums=np.full((3, _DEGREES + 1), np.nan),
            spare=np.zeros(lines + 1, np.uint32),
        )


@fast_kernel()
def describe(values: FloatArray, binary: BoolArray, complete: BoolArray, used: BoolArray) -> None:
    """Say of each row whether it holds only 0 and 1, and whether it has all the `used` lines."""
    for feature in range(len(values)):
        other = gap = False
        for line in range(values.shape[1]):
            value = values[feature, line]
            other |= (value != 0) & (value != 1) & (value == value)
            gap |= used[line] & (value != value)
        binary[feature], complete[feature] = not other, not gap


@fast_kernel()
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


@_helper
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


@_helper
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
    floor = NOTHING_LEFT * _dot(y, y)
    for stage in range(3):
        _remove(y, stage, model)
        for i in range(n):
            model.residuals[stage, i] = y[i]
        sums = model.sums[stage]
        yy = _dot(y, y)
        sums[_N], sums[_YY] = n, yy if yy > floor else np.nan
        sums[_RANK] = (count if stage else 1) + (stage == 2) * model.sizes[_DIRECTIONS]
        for tissue in range(count if stage else 1):
            start, stop = (model.starts[tissue], model.starts[tissue + 1]) if stage else (0, n)
            leverage = _total(model.leverages[stage][start:stop])
            _weigh(y[start:stop], leverage, model.weights[stage, tissue])
    _weigh_raw(model)


@_helper
def _weigh(y: FloatArray, leverage: float, weights: FloatArray) -> None:
    _, y2, y3, y4 = _moments(y, y)
    found = _cumulant_weights(len(y), leverage, y2, y3, y4)
    weights[_SECOND], weights[_THIRD], weights[_FOURTH], weights[_FOURTH_OF_SQUARES] = found


@_helper
def _weigh_raw(model: Model) -> None:
    n = model.sizes[_LINES]
    for tissue in range(model.sizes[_TISSUES]):
        start, stop = model.starts[tissue], model.starts[tissue + 1]
        size, own = stop - start, stop - start >= OWN_MEAN_FROM
        y = model.residuals[1 if own else 0][start:stop]
        scale = (n - 1) / (n * (size - 1)) if own else 1 / size
        variance = _dot(y, y) * scale if size > 1 else model.sums[0, _YY] / n
        weight = size * variance * scale * n / (n - 1)
        model.raw_weights[tissue, 0] = weight
        model.raw_weights[tissue, 1] = 0 if own else weight / size


@_helper
def _add_direction(model: Model, covariate: FloatArray) -> None:
    _gather(covariate, model, model.basis[model.sizes[_DIRECTIONS]])
    direction = model.basis[model.sizes[_DIRECTIONS]][: model.sizes[_LINES]]
    floor = NOTHING_LEFT * _dot(direction, direction)
    for stage in range(1, 3):
        _remove(direction, stage, model)
    squares = _dot(direction, direction)
    if squares > floor:
        model.sizes[_DIRECTIONS] += 1
        for i in range(len(direction)):
            direction[i] /= np.sqrt(squares)
            model.leverages[2, i] += direction[i] ** 2


@_helper
def _stages(x: FloatArray, raw: FloatArray, model: Model, welch: bool, out: FloatArray) -> None:
    if welch:
        for i in range(len(x)):
            raw[i] = x[i]
    floor = NOTHING_LEFT * _dot(x, x)
    for stage in range(len(out)):
        sums, y = out[stage], model.residuals[stage]
        for field in range(len(sums)):
            sums[field] = model.sums[stage, field]
        if stage != 1:
            _remove(x, stage, model)
        xy = xx = second = third = fourth = raw_spread = 0.0
        for tissue in range(model.sizes[_TISSUES] if stage else 1):
            start, stop = (model.starts[tissue], model.starts[tissue + 1]) if stage else (0, len(x))
            part, weights = x[start:stop], model.weights[stage, tissue]
            total = _centre(part) if stage == 1 else 0.0
            products, x2, x3, x4 = _moments(part, y[start:stop])
            xy, xx = xy + products, xx + x2
            second += x2 * weights[_SECOND]
            third += x3 * weights[_THIRD]
            fourth += x4 * weights[_FOURTH] + x2 * x2 * weights[_FOURTH_OF_SQUARES]
            raw_spread += x2 * model.raw_weights[tissue, 0]
            raw_spread += total * total * model.raw_weights[tissue, 1]
        sums[_XY], sums[_XX], sums[_SPREAD] = xy, xx if xx > floor else np.nan, second
        sums[_SKEW], sums[_KURTOSIS] = third / (second * np.sqrt(second)), fourth / second**2
        remarkable = xy * xy > UNREMARKABLE**2 * second
        sums[_EXCESS] = _excess(x, y, np.sign(xy), stage, model) if remarkable else 0
        if stage == 1:
            out[0, _SPREAD] = max(out[0, _SPREAD], raw_spread)
        if welch:
            _welch(raw, x, y, model.leverages[stage], sums)


@_helper
def _excess(x: FloatArray, y: FloatArray, sign: float, stage: int, model: Model) -> float:
    """The most that one line adds to the sum of products beyond what a usual line could."""
    excess = 0.0
    for tissue in range(model.sizes[_TISSUES] if stage else 1):
        start, stop = (model.starts[tissue], model.starts[tissue + 1]) if stage else (0, len(x))
        own_x, own_y = x[start:stop], y[start:stop]
        usual = LARGEST_PRODUCT * np.sqrt(_dot(own_x, own_x) * _dot(own_y, own_y)) / len(own_x)
        for i in range(len(own_x)):
            excess = max(excess, sign * own_x[i] * own_y[i] - usual)
    return excess


@_helper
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


@_helper
def _remove(x: FloatArray, stage: int, model: Model) -> None:
    if stage == 2:
        for index in range(model.sizes[_DIRECTIONS]):
            direction = model.basis[index]
            along = _dot(x, direction)
            for i in range(len(x)):
                x[i] -= along * direction[i]
        return
    for tissue in range(model.sizes[_TISSUES] if stage else 1):
        _centre(x[model.starts[tissue] : model.starts[tissue + 1]] if stage else x)


@_helper
def _centre(x: FloatArray) -> float:
    """Take off the mean, and give what the sum was."""
    total: float = _total(x)
    mean = total / len(x)
    for i in range(len(x)):
        x[i] -= mean
    return total


@_helper
def _total(x: FloatArray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i]
    return total


@_helper
def _gather(values: FloatArray, model: Model, out: FloatArray) -> None:
    """Put the model's lines first. Reading in the layer's order lets memory be fetched ahead."""
    slots = model.slots
    for line in range(len(values)):
        out[slots[line]] = values[line]


@_helper
def _count(order: Positions, model: Model, out: FloatArray) -> None:
    """Rank the model's lines where none ties."""
    slots, size, n = model.slots, model.sizes[_LINES], 0
    for line in order:
        slot = slots[line]
        out[slot] = n
        n += slot < size


@_helper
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


@_helper
def _moments(x: FloatArray, y: FloatArray) -> tuple[float, float, float, float]:
    xy = xx = x3 = x4 = 0.0
    for i in range(len(x)):
        square = x[i] * x[i]
        xy += x[i] * y[i]
        xx += square
        x3 += square * x[i]
        x4 += square * square
    return xy, xx, x3, x4


@_helper
def _dot(x: FloatArray, y: FloatArray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total
