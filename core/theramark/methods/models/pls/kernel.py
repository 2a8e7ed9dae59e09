"""PLS1 with inner cross-validation for many responses at once.

The training lines are rows of Z, rotated so that Z'Z = diag(L), and PLS1 with k components is k
steps of conjugate gradients on Z'Z b = Z'y. Leaving out the rows F of an inner fold, and centring
the t lines that stay, turns Z'Z into diag(L) - F'CF, where C = I + 11'/t. So a step costs two
products with F, and CF times the direction is also the change in the held-out predictions.

The code is plain loops, which compile several times faster than array expressions.
"""

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.compiling import fast_helper, fast_kernel
from theramark.methods.models.pls.tolerances import CONVERGED, FALLEN, FIRST_DRIFTING, FLAT

# Responses that advance together: enough to keep BLAS busy, few enough to stay in cache.
_BLOCK = 128

# What an inner fit carries from one step to the next.
_STEP, _MIX, _CURVATURE, _SIZE = range(4)


@fast_helper(forceinline=True)
def _orthogonalise(residuals: FloatArray, row: int, earlier: int) -> None:
    overlap, size = 0.0, 0.0
    for j in range(residuals.shape[1]):
        overlap += residuals[row, j] * residuals[earlier, j]
        size += residuals[earlier, j] * residuals[earlier, j]
    share = overlap / size
    for j in range(residuals.shape[1]):
        residuals[row, j] -= share * residuals[earlier, j]


@fast_helper(forceinline=True)
def _sizes(residuals: FloatArray, row: int, spectrum: FloatArray) -> tuple[float, float]:
    """r'r and r'Lr."""
    plain, weighted = 0.0, 0.0
    for j in range(spectrum.size):
        square = residuals[row, j] * residuals[row, j]
        plain += square
        weighted += square * spectrum[j]
    return plain, weighted


@fast_kernel()
def centre(
    responses: FloatArray, training: IntArray, centred: FloatArray, means: FloatArray
) -> None:
    """Fill `centred` (responses by training lines) and `means`."""
    for b in range(responses.shape[0]):
        total = 0.0
        for i in range(training.size):
            centred[b, i] = responses[b, training[i]]
            total += centred[b, i]
        mean = means[b] = total / training.size
        for i in range(training.size):
            centred[b, i] -= mean


@fast_kernel()
def choose_components(  # noqa: C901  # Split into calls, it compiles and runs slower.
    z: FloatArray,
    spectrum: FloatArray,
    bounds: IntArray,
    centred: FloatArray,
    covariances: FloatArray,
    ceilings: FloatArray,
    most: int,
    components: IntArray,
) -> None:
    """Fill `components` with the count after which each response's inner error stops falling.

    `z` is lines by rank, `centred` responses by lines, and `covariances` their product. `ceilings`
    is the largest squared size that each response's covariances could have.
    """
    lines, rank = z.shape
    folds = bounds.size - 1
    # Residuals are appended as they are made, so those of the responses still in play are always
    # adjacent, as BLAS needs. `rows` finds a response's earlier ones.
    residuals = np.empty((most * folds * _BLOCK, rank))
    rows = np.empty((most * folds, _BLOCK), np.int64)
    state = np.empty((folds * _BLOCK, 4))
    errors = np.empty((_BLOCK, lines))
    directions = np.empty((_BLOCK, lines))
    pending = np.empty((_BLOCK, lines))
    scratch = np.empty(_BLOCK * lines)
    loss, last_loss = np.empty(_BLOCK), np.empty(_BLOCK)
    active = np.empty(_BLOCK, np.int64)

    for first in range(0, centred.shape[0], _BLOCK):
        count = min(_BLOCK, centred.shape[0] - first)
        for b in range(count):
            active[b], loss[b], last_loss[b] = b, 0.0, np.inf
            for f in range(folds):
                total = 0.0
                for i in range(bounds[f], bounds[f + 1]):
                    total += centred[first + b, i]
                shift = total / (lines - bounds[f + 1] + bounds[f])
                for i in range(bounds[f], bounds[f + 1]):
                    errors[b, i] = centred[first + b, i] + shift
                    pending[b, i], directions[b, i] = -errors[b, i], 0.0
        top = 0
        for k in range(most):
            for f in range(folds):
                low, width = np.uint64(bounds[f]), np.uint64(bounds[f + 1] - bounds[f])
                left_out = z[bounds[f] : bounds[f + 1]]
                images = scratch[: count * len(left_out)].reshape(count, len(left_out))
                fresh = residuals[top : top + count]
                for a in range(count):
                    b = active[a]
                    for u in range(width):
                        images[a, u] = pending[b, low + u]
                np.dot(images, left_out, fresh)

                for a in range(count):
                    b, row = active[a], top + a
                    fit = f * _BLOCK + b
                    rows[k * folds + f, b] = row
                    if k == 0:
                        for j in range(rank):
                            residuals[row, j] += covariances[first + b, j]
                        continue
                    step, mix = state[fit, _STEP], state[fit, _MIX]
                    last, before = rows[(k - 1) * folds + f, b], rows[max(k - 2, 0) * folds + f, b]
                    for j in range(rank):
                        kept = (1 + mix - step * spectrum[j]) * residuals[last, j]
                        residuals[row, j] += kept - mix * residuals[before, j]
                    if k >= FIRST_DRIFTING and step > 0:
                        for earlier in range(k):
                            _orthogonalise(residuals, row, rows[earlier * folds + f, b])
                np.dot(fresh, left_out.T, images)

                for a in range(count):
                    b = active[a]
                    fit = f * _BLOCK + b
                    size, curvature = _sizes(residuals, top + a, spectrum)
                    total, squares = 0.0, 0.0
                    for u in range(width):
                        total += images[a, u]
                        squares += images[a, u] * images[a, u]
                    shift = total / (lines - len(left_out))
                    curvature -= squares + total * shift
                    beta, last_step = 0.0, 1.0
                    if k > 0:
                        beta, last_step = size / state[fit, _SIZE], state[fit, _STEP]
                        curvature -= beta * beta * state[fit, _CURVATURE]
                    # A fit that has run out of directions takes steps of zero from then on.
                    step, mix = 0.0, 0.0
                    converged = size <= CONVERGED * ceilings[first + b]
                    if last_step > 0 and not converged and curvature > FLAT * spectrum[0] * size:
                        step = size / curvature
                        mix = step * beta / last_step
                    else:
                        beta = 0.0
                    state[fit, _STEP], state[fit, _MIX] = step, mix
                    state[fit, _CURVATURE], state[fit, _SIZE] = curvature, size
                    squares = 0.0
                    for u in range(width):
                        image = images[a, u] + shift
                        direction = image + beta * directions[b, low + u]
                        error = errors[b, low + u] - step * direction
                        pending[b, low + u] = step * image
                        directions[b, low + u], errors[b, low + u] = direction, error
                        squares += error * error
                    loss[b] += squares
                top += count

            survivors = 0
            for a in range(count):
                b = active[a]
                if k == 0 or loss[b] < FALLEN * last_loss[b]:
                    components[first + b] = k + 1
                    last_loss[b], loss[b] = loss[b], 0.0
                    active[survivors] = b
                    survivors += 1
            count = survivors
            if count == 0:
                break


@fast_kernel()
def solve(
    spectrum: FloatArray,
    covariances: FloatArray,
    ceilings: FloatArray,
    components: IntArray,
    residuals: FloatArray,
    direction: FloatArray,
    coefficients: FloatArray,
) -> None:
    """Add each response's fit on all training lines to `coefficients` (responses by rank).

    `residuals` (one row more than the most components) and `direction` (zeros) are scratch.
    """
    for b in range(covariances.shape[0]):
        for j in range(spectrum.size):
            residuals[0, j] = covariances[b, j]
        last_size = np.inf
        for k in range(components[b]):
            for earlier in range(k):
                _orthogonalise(residuals, k, earlier)
            size = _sizes(residuals, k, spectrum)[0]
            if size <= CONVERGED * ceilings[b]:
                break
            beta, curvature = size / last_size, 0.0
            for j in range(spectrum.size):
                direction[j] = residuals[k, j] + beta * direction[j]
                curvature += spectrum[j] * direction[j] * direction[j]
            step, last_size = size / curvature, size
            for j in range(spectrum.size):
                coefficients[b, j] += step * direction[j]
                residuals[k + 1, j] = residuals[k, j] - step * spectrum[j] * direction[j]
