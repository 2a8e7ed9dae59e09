"""Sums of residuals for each pair of a response and a feature, on the lines that have both.

Residuals are taken in three stages, each on top of the last: from the mean, from the tissue means,
and from the covariates. Each stage also gives the variance and the shape of the sum of products
when lines are shuffled, which past the first stage is within tissues. Lines are laid out as
`padded` describes. Loops are written out because array expressions take a minute to compile.
"""

from typing import NamedTuple

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray, Positions, aligned
from theramark.methods.association.padded import (
    WIDTH,
    Group,
    centre,
    copy,
    dot,
    fetch_ahead,
    inlined,
    larger,
    largest_lane,
    load,
    moments,
    repeated,
    store,
    subtract,
    sum_of_lanes,
    total_of,
    zero,
)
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
_LINES, _VECTORS, _TISSUES, _DIRECTIONS = range(4)


class Model(NamedTuple):
    """All that the features measured on one set of lines share. `sizes` says how much is in use."""

    sizes: IntArray
    slots: Positions  # Where each of the layer's lines goes. Those left out share the last place.
    starts: IntArray  # Each tissue's first vector.
    members: IntArray  # Each tissue's number of lines.
    present: FloatArray  # 1 in a line's slot, and 0 in the padding.
    basis: FloatArray  # Orthonormal directions for what the covariates add to tissue.
    residuals: FloatArray
    leverages: FloatArray
    weights: FloatArray  # By stage and tissue. The first stage has one set, for all lines.
    raw_weights: FloatArray  # By tissue, as `spreads.raw_weights` gives them.
    sums: FloatArray
    spare: Positions
    feature: FloatArray  # The one being tested, and a copy of it.

    @classmethod
    def empty(cls, tissue_of_line: IntArray, covariates: int) -> "Model":
        # The first stage takes all lines as one tissue, even if there are none.
        lines, tissues = len(tissue_of_line), max(np.unique(tissue_of_line).size, 1)
        slots = WIDTH * (lines // WIDTH + tissues + 1)
        return cls(
            sizes=np.zeros(4, np.int64),
            slots=np.zeros(lines, np.uint32),
            starts=np.zeros(tissues + 1, np.int64),
            members=np.zeros(tissues, np.int64),
            present=aligned(np.zeros(slots)),
            basis=aligned(np.zeros((covariates, slots))),
            residuals=aligned(np.zeros((3, slots))),
            leverages=aligned(np.zeros((3, slots))),
            weights=np.zeros((3, tissues, 4)),
            raw_weights=np.zeros((tissues, 2)),
            sums=np.full((3, _DEGREES + 1), np.nan),
            spare=np.zeros(lines + 1, np.uint32),
            feature=aligned(np.zeros((2, slots))),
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


@fast_kernel(_nrt=False)
def pair_sums(
    values: FloatArray,
    orders: Positions,
    distinct: BoolArray,
    rows: IntArray,
    positions: IntArray,
    responses: FloatArray,
    response_orders: Positions,
    covariates: FloatArray,
    by_tissue: Positions,
    tissues: IntArray,
    welch: bool,
    whole: Model,
    partial: Model,
    out: FloatArray,
) -> None:
    """Fill `out` (stages, sums, drugs, rows) at some `positions`. The models are working space.

    Lines are the last axis of `values`, `responses` and `covariates` (drugs, covariates, lines).
    `by_tissue` lists them tissue by tissue. Given their sorting orders, values are ranked first;
    for the `distinct` features, which have no tie and no gap, the order alone gives the ranks.
    """
    for drug in range(len(responses)):
        response, order, extra = responses[drug], response_orders[drug], covariates[drug]
        _choose_lines(whole, by_tissue, tissues, response, response)
        _fit(whole, response, order, extra)
        for position in positions:
            feature, model = rows[position], whole
            row, x = values[feature], whole.feature[0]
            if len(order) and distinct[feature]:
                _count(orders[feature], model, x)
            else:
                _gather(row, model, x)
                fetch_ahead(values[rows[min(position + 1, len(rows) - 1)]])
                if np.isnan(total_of(x, _everyone(model))):
                    model, x = partial, partial.feature[0]
                    _choose_lines(model, by_tissue, tissues, response, row)
                    _fit(model, response, order, extra)
                    _gather(row, model, x)
                if len(order):
                    _rank(row, orders[feature], model, x)
            _stages(model, welch, out[:, :, drug, position])


@_helper
def _choose_lines(
    model: Model, by_tissue: Positions, tissues: IntArray, response: FloatArray, row: FloatArray
) -> None:
    for vector in range(model.sizes[_VECTORS]):
        store(model.present, vector, zero())
    n, slot, count, tissue = 0, 0, 0, -1
    for line in by_tissue:
        model.slots[line] = len(model.present) - 1
        if np.isnan(response[line] + row[line]):
            continue
        if tissues[line] != tissue:
            tissue, slot, count = tissues[line], WIDTH * model.starts[count], count + 1
        model.slots[line], model.present[slot] = slot, 1
        n, slot = n + 1, slot + 1
        model.starts[count] = (slot + WIDTH - 1) // WIDTH
        model.members[count - 1] = slot - WIDTH * model.starts[count - 1]
    model.sizes[_LINES], model.sizes[_VECTORS] = n, model.starts[count]
    model.sizes[_TISSUES], model.sizes[_DIRECTIONS] = count, 0


@inlined
def _everyone(model: Model) -> Group:
    return 0, model.sizes[_VECTORS], model.sizes[_LINES]


@inlined
def _tissue(model: Model, tissue: int) -> Group:
    return model.starts[tissue], model.starts[tissue + 1], model.members[tissue]


@_helper
def _fit(model: Model, response: FloatArray, order: Positions, covariates: FloatArray) -> None:
    """Find the residuals of the response and the leverage of each line, at each stage."""
    everyone, n, count = _everyone(model), model.sizes[_LINES], model.sizes[_TISSUES]
    for stage in range(3):
        for tissue in range(count):
            start, stop, size = _tissue(model, tissue)
            share = repeated(1 / (size if stage else n))
            for i in range(start, stop):
                store(model.leverages[stage], i, share * load(model.present, i))
    for covariate in range(len(covariates)):
        _add_direction(model, covariates[covariate])
    y = model.residuals[2]
    _gather(response, model, y)
    if len(order):
        _rank(response, order, model, y)
    floor = NOTHING_LEFT * dot(y, y, everyone)
    for stage in range(3):
        _remove(y, stage, model)
        copy(y, model.residuals[stage], everyone)
        sums = model.sums[stage]
        yy = dot(y, y, everyone)
        sums[_N], sums[_YY] = n, yy if yy > floor else np.nan
        sums[_RANK] = (count if stage else 1) + (stage == 2) * model.sizes[_DIRECTIONS]
        for tissue in range(count if stage else 1):
            group = _tissue(model, tissue) if stage else everyone
            _weigh(y, group, total_of(model.leverages[stage], group), model.weights[stage, tissue])
    _weigh_raw(model)


@_helper
def _weigh(y: FloatArray, group: Group, leverage: float, weights: FloatArray) -> None:
    _, _, lines = group
    _, y2, y3, y4 = moments(y, y, group)
    found = _cumulant_weights(lines, leverage, y2, y3, y4)
    weights[_SECOND], weights[_THIRD], weights[_FOURTH], weights[_FOURTH_OF_SQUARES] = found


@_helper
def _weigh_raw(model: Model) -> None:
    n = model.sizes[_LINES]
    for tissue in range(model.sizes[_TISSUES]):
        group, size = _tissue(model, tissue), model.members[tissue]
        own = size >= OWN_MEAN_FROM
        y = model.residuals[1 if own else 0]
        scale = (n - 1) / (n * (size - 1)) if own else 1 / size
        variance = dot(y, y, group) * scale if size > 1 else model.sums[0, _YY] / n
        weight = size * variance * scale * n / (n - 1)
        model.raw_weights[tissue, 0] = weight
        model.raw_weights[tissue, 1] = 0 if own else weight / size


@_helper
def _add_direction(model: Model, covariate: FloatArray) -> None:
    direction, everyone = model.basis[model.sizes[_DIRECTIONS]], _everyone(model)
    _gather(covariate, model, direction)
    floor = NOTHING_LEFT * dot(direction, direction, everyone)
    for stage in range(1, 3):
        _remove(direction, stage, model)
    squares = dot(direction, direction, everyone)
    if squares > floor:
        model.sizes[_DIRECTIONS] += 1
        leverages, scale = model.leverages[2], repeated(1 / np.sqrt(squares))
        for i in range(model.sizes[_VECTORS]):
            unit = store(direction, i, scale * load(direction, i))
            store(leverages, i, load(leverages, i) + unit * unit)


@inlined
def _stages(model: Model, welch: bool, out: FloatArray) -> None:
    x, everyone = model.feature[0], _everyone(model)
    if welch:
        copy(x, model.feature[1], everyone)
    floor = NOTHING_LEFT * dot(x, x, everyone)
    for stage in range(len(out)):
        sums, y = out[stage], model.residuals[stage]
        for field in range(len(sums)):
            sums[field] = model.sums[stage, field]
        if stage != 1:
            _remove(x, stage, model)
        xy = xx = second = third = fourth = raw_spread = 0.0
        for tissue in range(model.sizes[_TISSUES] if stage else 1):
            group = _tissue(model, tissue) if stage else everyone
            weights = model.weights[stage, tissue]
            total = centre(x, group, model.present) if stage == 1 else 0.0
            products, x2, x3, x4 = moments(x, y, group)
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
            _welch(x, y, stage, model, sums)


@inlined
def _excess(x: FloatArray, y: FloatArray, sign: float, stage: int, model: Model) -> float:
    """The most that one line adds to the sum of products beyond what a usual line could."""
    excess = 0.0
    for tissue in range(model.sizes[_TISSUES] if stage else 1):
        group = start, stop, size = _tissue(model, tissue) if stage else _everyone(model)
        usual = LARGEST_PRODUCT * np.sqrt(dot(x, x, group) * dot(y, y, group)) / size
        most = zero()
        for i in range(start, stop):
            most = larger(most, repeated(sign) * load(x, i) * load(y, i))
        excess = max(excess, largest_lane(most) - usual)
    return excess


@inlined
def _welch(x: FloatArray, y: FloatArray, stage: int, model: Model, sums: FloatArray) -> None:
    """The variance of the groups' difference when each has its own, and Satterthwaite's degrees.

    A group's degrees of freedom are its lines less their leverage: n - 1 with no adjustment.
    """
    scale = 1 / sums[_XX]
    slope = repeated(sums[_XY] * scale)
    variance = spread = 0.0
    for mutant in range(2):
        sizes = weights = squared = leverages = zero()
        for i in range(model.sizes[_VECTORS]):
            member, own = load(model.feature[1], i), load(x, i)
            inside = member if mutant else load(model.present, i) - member
            residual = load(y, i) - slope * own
            sizes, weights = sizes + inside, weights + inside * own * own
            squared = squared + inside * residual * residual
            leverages = leverages + inside * load(model.leverages[stage], i)
        size, weight, squares = sum_of_lanes(sizes), sum_of_lanes(weights), sum_of_lanes(squared)
        degrees = size - sum_of_lanes(leverages)
        degrees -= weight * scale
        share = weight * scale * scale * squares / degrees if degrees > 1e-6 else np.nan
        variance += share
        spread += share * share / degrees
        sums[_IN_GROUP] = size
    sums[_VARIANCE], sums[_DEGREES] = variance, variance * variance / spread


@inlined
def _remove(x: FloatArray, stage: int, model: Model) -> None:
    if stage == 2:
        for index in range(model.sizes[_DIRECTIONS]):
            direction = model.basis[index]
            subtract(x, dot(x, direction, _everyone(model)), direction, _everyone(model))
        return
    for tissue in range(model.sizes[_TISSUES] if stage else 1):
        centre(x, _tissue(model, tissue) if stage else _everyone(model), model.present)


@inlined
def _pad(model: Model, out: FloatArray) -> None:
    for tissue in range(model.sizes[_TISSUES]):
        store(out, model.starts[tissue + 1] - 1, zero())


@inlined
def _gather(values: FloatArray, model: Model, out: FloatArray) -> None:
    """Put each line in its slot. Reading in the layer's order lets memory be fetched ahead."""
    _pad(model, out)
    slots = model.slots
    for line in range(len(values)):
        out[slots[line]] = values[line]


@inlined
def _count(order: Positions, model: Model, out: FloatArray) -> None:
    """Rank the model's lines where none ties."""
    _pad(model, out)
    slots, left_out, n = model.slots, len(out) - 1, 0
    for line in order:
        slot = slots[line]
        out[slot] = n
        n += slot < left_out


@inlined
def _rank(values: FloatArray, order: Positions, model: Model, out: FloatArray) -> None:
    """Rank the model's lines. Ties share their mean rank."""
    kept, slots, left_out, n = model.spare, model.slots, len(out) - 1, 0
    for line in order:
        kept[n] = line
        n += slots[line] < left_out
    start = 0
    for last in range(n):
        line = kept[last]
        if last + 1 == n or values[kept[last + 1]] != values[line]:
            out[slots[line]] = middle = 0.5 * (start + last)
            for tied in range(start, last):
                out[slots[kept[tied]]] = middle
            start = last + 1
