"""Coordinate descent for the elastic net, where a feature's weights across drugs are one group.

One drug is a group of one. Each of several fits has its own lines, and within it each drug is
centred on those where it was measured. A fit works on the few features that have come close to
entering it, and one matrix product checks all the others, for all fits at once.

The code is plain loops, which compile several times faster than array expressions.
"""

import math

import numpy as np

from theramark.arrays import SingleArray
from theramark.methods.compiling import fast_helper, fast_kernel
from theramark.methods.models.penalised.fits import Fits

_MOST_SWEEPS = 2000
_MOST_NEWTON_STEPS = 30
_NEWTON_TOLERANCE = 1e-7
# A linear congruential generator, which orders the sweeps alike in every run.
_MULTIPLIER, _INCREMENT = 1664525, 1013904223

_FASTMATH = {"reassoc", "contract", "nsz"}
_kernel = fast_kernel(fastmath=_FASTMATH)
_helper = fast_helper(fastmath=_FASTMATH, forceinline=True)


@_helper
def _group_norm(pulls: SingleArray, curvatures: SingleArray, lasso: float) -> float:
    """The length t of a group's best weights, which are pull * t / (curvature * t + lasso).

    Newton's method rises to it from below. With equal curvatures it starts there.
    """
    squares, steepest = 0.0, 0.0
    for d in range(pulls.size):
        squares += pulls[d] * pulls[d]
        steepest = curvatures[d] if curvatures[d] > steepest else steepest
    if squares <= lasso * lasso:
        return 0.0
    norm = (math.sqrt(squares) - lasso) / steepest
    for _ in range(_MOST_NEWTON_STEPS):
        total, slope = 0.0, 0.0
        for d in range(pulls.size):
            inverse = 1 / (curvatures[d] * norm + lasso)
            share = pulls[d] * pulls[d] * inverse * inverse
            total += share
            slope += share * curvatures[d] * inverse
        if total - 1 < _NEWTON_TOLERANCE:
            break
        norm += total * (math.sqrt(total) - 1) / slope
    return norm


@_kernel
def descend(x: SingleArray, fits: Fits, lasso: float, ridge: float, tolerance: float) -> None:  # noqa: C901  # Split into calls, it runs slower.
    """Sweep each fit's members until no weight moves the loss by more than `tolerance`."""
    masks, residuals, weights = fits.masks, fits.residuals, fits.weights
    means, squares, members, norms = fits.means, fits.squares, fits.members, fits.norms
    drugs, lines = masks.shape[1:]
    pulls, curvatures = np.empty(drugs), np.empty(drugs)
    order = np.empty(members.shape[1], np.int64)
    for f in range(masks.shape[0]):
        everyone, draw = True, 1
        for _ in range(_MOST_SWEEPS):
            # Among correlated features, a new order each sweep converges far faster than a cycle.
            count = 0
            for slot in range(fits.counts[f]):
                if everyone or norms[f, slot] != 0:
                    draw = (draw * _MULTIPLIER + _INCREMENT) & 0xFFFFFFFF
                    place = (draw * (count + 1)) >> 32
                    order[count] = order[place]
                    order[place] = slot
                    count += 1
            largest = 0.0
            for turn in range(count):
                slot = order[turn]
                j, scale = members[f, slot], fits.scales[f, slot]
                threshold = lasso * fits.lines[f] * scale
                stiffness = ridge * fits.lines[f] * scale * scale
                for d in range(drugs):
                    product = np.float32(0)
                    for i in range(lines):
                        product += x[j, i] * residuals[f, d, i]
                    pulls[d] = product + squares[f, slot, d] * weights[f, slot, d]
                    curvatures[d] = squares[f, slot, d] + stiffness
                if drugs == 1:
                    excess = abs(pulls[0]) - threshold
                    norm = excess / curvatures[0] if excess > 0 else 0.0
                else:
                    norm = _group_norm(pulls, curvatures, threshold)
                if norm == 0 and norms[f, slot] == 0:
                    continue
                norms[f, slot], moved = norm, 0.0
                for d in range(drugs):
                    if drugs == 1:
                        weight = np.float32(math.copysign(norm, pulls[0]))
                    else:
                        weight = np.float32(pulls[d] * norm / (curvatures[d] * norm + threshold))
                    change, mean = weight - weights[f, slot, d], means[f, slot, d]
                    weights[f, slot, d] = weight
                    moved += squares[f, slot, d] * change * change
                    for i in range(lines):
                        residuals[f, d, i] -= change * (x[j, i] - mean) * masks[f, d, i]
                largest = moved if moved > largest else largest
            settled = largest <= tolerance * fits.lines[f] * drugs
            if settled and everyone:
                break
            everyone = settled


@_kernel
def admit(x: SingleArray, fits: Fits, gradients: SingleArray, threshold: float) -> float:
    """Make members of the features that pull harder than `threshold`. Returns the hardest pull.

    `gradients` is the residuals times `x`, and is overwritten. A full fit admits no more.
    """
    masks, gates = fits.masks, fits.gates
    drugs, lines = masks.shape[1:]
    hardest, least = 0.0, np.float32(threshold * threshold)
    for f in range(masks.shape[0]):
        row = f * drugs
        for j in range(len(x)):
            gradients[row, j] *= gradients[row, j] * gates[f, j]
        for d in range(1, drugs):
            for j in range(len(x)):
                gradients[row, j] += gradients[row + d, j] * gradients[row + d, j] * gates[f, j]
        for j in range(len(x)):
            if gradients[row, j] <= least:
                continue
            slot = fits.counts[f]
            if slot == fits.members.shape[1]:
                break
            hardest = gradients[row, j] if gradients[row, j] > hardest else hardest
            fits.counts[f], fits.members[f, slot] = slot + 1, j
            fits.scales[f, slot] = 1 / (math.sqrt(gates[f, j]) * fits.lines[f])
            gates[f, j] = 0
            for d in range(drugs):
                measured, total, squares = 0.0, 0.0, 0.0
                for i in range(lines):
                    value = np.float64(x[j, i] * masks[f, d, i])
                    measured += masks[f, d, i]
                    total += value
                    squares += value * value
                mean = total / measured if measured else 0.0
                fits.means[f, slot, d] = mean
                fits.squares[f, slot, d] = squares - total * mean + 1e-6
    return math.sqrt(hardest)


@_kernel
def extrapolate(x: SingleArray, fits: Fits, share: float) -> None:
    """Paths are nearly straight, so move each weight on by `share` of its last step."""
    masks, residuals, weights, previous = fits.masks, fits.residuals, fits.weights, fits.previous
    drugs, lines = masks.shape[1:]
    for f in range(masks.shape[0]):
        for slot in range(fits.counts[f]):
            j = fits.members[f, slot]
            for d in range(drugs):
                weight, mean = weights[f, slot, d], fits.means[f, slot, d]
                change = np.float32(share * (weight - previous[f, slot, d]))
                previous[f, slot, d] = weight
                if weight == 0:
                    continue
                if drugs == 1 and weight * (weight + change) < 0:
                    change = -weight
                weights[f, slot, d] += change
                for i in range(lines):
                    residuals[f, d, i] -= change * (x[j, i] - mean) * masks[f, d, i]


@_kernel
def left_out_error(x: SingleArray, fits: Fits, targets: SingleArray) -> float:
    """The sum of squared errors on the lines that each fit leaves out. `targets` has NaN gaps."""
    error, predicted = 0.0, np.empty(x.shape[1])
    for f in range(fits.masks.shape[0]):
        low, width = np.uint64(fits.starts[f]), np.uint64(fits.stops[f] - fits.starts[f])
        for d in range(fits.masks.shape[1]):
            for i in range(width):
                predicted[i] = fits.levels[f, d]
            for slot in range(fits.counts[f]):
                j, weight = fits.members[f, slot], fits.weights[f, slot, d]
                if weight != 0:
                    mean = fits.means[f, slot, d]
                    for i in range(width):
                        predicted[i] += weight * (x[j, low + i] - mean)
            for i in range(width):
                gap = targets[d, low + i] - predicted[i]
                error += 0.0 if math.isnan(gap) else gap * gap
    return error
