"""The mixed model's small loops, compiled.

A first run waits for these, so they allocate nothing: that would be slow to compile.
"""

import math

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import fast_helper, fast_kernel

# Of the prior on each variance, which is beta prime: an SD of about 0.7 on the log scale.
VARIANCE_PRIOR_WEIGHT = 8.0
_MOST_ROUNDS = 200
_VARIANCES_SETTLED, _EFFECTS_SETTLED = 1e-7, 1e-5
_kernel, _helper = fast_kernel(_nrt=False), fast_helper(_nrt=False)


@_kernel
def most_probable_variances(
    slopes: FloatArray, information: FloatArray, typical: FloatArray, variances: FloatArray
) -> None:
    """Moves `variances` from the `typical` to the mode of a quadratic likelihood and the prior.

    `slopes` and `information` are of twice the log likelihood, at the typical ones.
    """
    weight = VARIANCE_PRIOR_WEIGHT
    for _ in range(_MOST_ROUNDS):
        moved = 0.0
        for part in range(variances.size):
            curvature = information[part, part]
            pull = slopes[part] + curvature * variances[part]
            pull -= 2 * weight / (variances[part] + typical[part])
            for other in range(variances.size):
                pull -= information[part, other] * (variances[other] - typical[other])
            root = 2 * weight / (math.sqrt(pull * pull + 4 * curvature * weight) - pull)
            moved, variances[part] = max(moved, abs(root - variances[part])), root
        if moved < _VARIANCES_SETTLED:
            break


@_kernel
def covariance_of(
    kernels: FloatArray, variances: FloatArray, noise: FloatArray, lines: IntArray, out: FloatArray
) -> None:
    """The kernels' weighted sum and the noise, among some of their lines."""
    for i in range(lines.size):
        for j in range(lines.size):
            out[i, j] = noise[i] if i == j else 0.0
        for part in range(variances.size):
            row, variance = kernels[part, lines[i]], variances[part]
            for j in range(lines.size):
                out[i, j] += variance * row[lines[j]]


@_kernel
def fit_single_effects(
    gram: FloatArray,
    products: FloatArray,
    squares: float,
    freedom: float,
    priors: FloatArray,
    elsewhere: float,
    enough: float,
    prior_variances: FloatArray,
    chances: FloatArray,
    means: FloatArray,
    explained: FloatArray,
    left: FloatArray,
    by_size: FloatArray,
) -> int:
    """Fills `chances` and `means`, both effects by features, and returns how many effects it used.

    Each effect fits what the others leave. One more is added while the chances of the last come to
    `enough`. If that is 0, all are used from the start. The last three are working space:
    `explained` starts at zero and `left` as the `products`.
    """
    most, features = chances.shape
    variances, factors, weights, noise = by_size[0], by_size[1], by_size[2], 1.0
    used = 1 if enough else most
    for _ in range(_MOST_ROUNDS):
        for size in range(prior_variances.size):
            for j in range(features):
                variances[size, j] = 1 / (1 / prior_variances[size] + gram[j, j] / noise)
                shrinkage = math.sqrt(variances[size, j] / prior_variances[size])
                factors[size, j] = priors[j] * shrinkage / prior_variances.size
        moved, residual, presence = 0.0, squares, 0.0
        for effect in range(used):
            _add(left, explained[effect], 1.0)
            presence = _weigh(left, noise, variances, factors, elsewhere, weights)
            for j in range(features):
                chance, mean = 0.0, 0.0
                for size in range(prior_variances.size):
                    share, given = weights[size, j], variances[size, j] * left[j] / noise
                    chance, mean = chance + share, mean + share * given
                    residual += gram[j, j] * share * (given * given + variances[size, j])
                moved = max(moved, abs(chance - chances[effect, j]))
                chances[effect, j], means[effect, j] = chance, mean
            for j in range(features):
                explained[effect, j] = _dot(gram[j], means[effect])
            _add(left, explained[effect], -1.0)
            residual -= _dot(explained[effect], means[effect])
        for effect in range(used):
            residual -= _dot(means[effect], products) + _dot(means[effect], left)
        moved, noise = max(moved, abs(residual / freedom / noise - 1)), residual / freedom
        if used < most and presence >= enough:
            used += 1
        elif moved < _EFFECTS_SETTLED:
            break
    return used


@_helper
def _weigh(
    left: FloatArray,
    noise: float,
    variances: FloatArray,
    factors: FloatArray,
    elsewhere: float,
    weights: FloatArray,
) -> float:
    """Fill in one effect's chance of each prior variance and feature, and return their sum."""
    highest = 0.0
    for size in range(len(weights)):
        for j in range(left.size):
            weights[size, j] = variances[size, j] * left[j] * left[j] / (2 * noise * noise)
            highest = max(highest, weights[size, j])
    present = 0.0
    for size in range(len(weights)):
        for j in range(left.size):
            weights[size, j] = factors[size, j] * math.exp(weights[size, j] - highest)
            present += weights[size, j]
    whole = present + elsewhere * math.exp(-highest)
    for size in range(len(weights)):
        for j in range(left.size):
            weights[size, j] /= whole
    return present / whole


@_helper
def _dot(one: FloatArray, other: FloatArray) -> float:
    total = 0.0
    for j in range(one.size):
        total += one[j] * other[j]
    return total


@_helper
def _add(to: FloatArray, values: FloatArray, factor: float) -> None:
    for j in range(to.size):
        to[j] += factor * values[j]
