"""PLS1 of responses that each lack some training lines, on one shared `PlsFold`.

On the fold's principal axes PLS1 is conjugate gradients on a diagonal matrix. A response's gaps,
like an inner fold, are a small correction to that matrix, so no drug needs a rotation of its own.
"""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.models.pls.rotated import PlsFold
from theramark.methods.models.pls.tolerances import MOST_COMPONENTS

# Values in one of a batch's arrays: enough to hide NumPy's overhead, and still in cache.
_BATCH_VALUES = 40_000
# As in the kernels: an error that has not really fallen, and a component that is only rounding.
_FALLEN, _EXHAUSTED = 1 - 1e-9, 1e-12


def predict_around_gaps(prepared: PlsFold, responses: FloatArray) -> FloatArray:
    """Responses by held-out lines. `responses` is by all lines, with NaN for gaps."""
    trained, bounds = responses[:, prepared.fold.training], prepared.fold.bounds
    gaps = np.isnan(trained).sum(axis=1)
    predicted = np.empty((len(responses), len(prepared.held_out)))
    if (whole := gaps == 0).any():
        predicted[whole] = prepared.predict(responses[whole])[0]
    # The line after the last is empty, and pads lists of lines to one length.
    axes = np.pad(prepared.training, ((0, 1), (0, 0)))
    positions = np.arange(trained.shape[1])
    inner = _listed(
        (positions >= bounds[:, None]) & (positions < np.append(bounds[1:], 0)[:, None])
    )
    alike = np.argsort(gaps, kind="stable")[whole.sum() :]
    step = max(1, _BATCH_VALUES // (len(inner) * axes.shape[1]))
    for start in range(0, alike.size, step):
        rows = alike[start : start + step]
        slopes, intercepts = _fit(prepared.spectrum, axes, inner, trained[rows])
        predicted[rows] = slopes @ prepared.held_out.T + intercepts[:, None]
    return predicted


def _listed(members: BoolArray) -> IntArray:
    """The columns of each row that are set, padded with the one after the last."""
    columns = np.where(members, np.arange(members.shape[1]), members.shape[1])
    return np.sort(columns)[:, : members.sum(axis=1).max()]


@dataclass(frozen=True, eq=False)
class _Subsets:
    """The lines that each fit leaves out. Arrays of fits are responses by inner folds, of which
    the last leaves out only the gaps.

    `inner` and `gaps` hold those lines' axes, `tested` is 1 for an inner fold's lines that have a
    response, and `centre` is the mean of the `count` lines that remain.
    """

    inner: FloatArray
    gaps: FloatArray
    tested: FloatArray
    centre: FloatArray
    count: FloatArray

    def only(self, rows: BoolArray) -> "_Subsets":
        own = self.gaps, self.tested, self.centre, self.count
        return _Subsets(self.inner, *(array[rows] for array in own))

    def times(self, spectrum: FloatArray, direction: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each fit's centred X'X times its direction, and its tested lines' scores along that."""
        scores = _by_fold(direction, self.inner.mT) * self.tested
        level = np.vecdot(direction, self.centre)[..., None]
        product = spectrum * direction
        product -= _by_fold(scores, self.inner)
        product -= direction @ self.gaps.mT @ self.gaps
        product -= self.count * level * self.centre
        return product, scores - level * self.tested


def _by_fold(rows: FloatArray, matrices: FloatArray) -> FloatArray:
    return np.asarray((rows.swapaxes(0, 1) @ matrices).swapaxes(0, 1))


def _fit(
    spectrum: FloatArray, axes: FloatArray, inner: IntArray, trained: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each response's slopes and intercept, with components until the inner error stops falling."""
    means, missing = np.nanmean(trained, axis=1), np.isnan(trained)
    centred = np.pad(np.where(missing, 0, trained - means[:, None]), ((0, 0), (0, 1)))
    tested = np.pad(1.0 - missing, ((0, 0), (0, 1)))[:, inner]
    gaps, left_out = axes[_listed(missing)], centred[:, inner]
    count = np.maximum((~missing).sum(axis=1)[:, None, None] - tested.sum(axis=2)[..., None], 1)
    centre = -(gaps.sum(axis=1, keepdims=True) + _by_fold(tested, axes[inner])) / count
    subsets = _Subsets(axes[inner], gaps, tested, centre, count)
    totals = -left_out.sum(axis=2, keepdims=True)
    covariances = (centred @ axes)[:, None] - _by_fold(left_out, subsets.inner) - totals * centre
    errors = left_out - tested * totals / count
    least = _EXHAUSTED**2 * spectrum[0] * np.vecdot(centred, centred)[:, None, None]
    slopes = _conjugate_gradients(spectrum, subsets, covariances, errors, least)
    return slopes, means - np.vecdot(slopes, centre[:, -1])


def _conjugate_gradients(
    spectrum: FloatArray,
    subsets: _Subsets,
    residual: FloatArray,
    errors: FloatArray,
    least: FloatArray,
) -> FloatArray:
    """The last fit's slopes. A squared residual under `least` is rounding: that fit is complete."""
    slopes, active = np.zeros_like(residual[:, -1]), np.arange(len(residual))
    direction, squares = residual, _dot(residual, residual)
    last_loss = np.full(len(residual), np.inf)
    earlier = np.empty((*residual.shape[:2], 0, residual.shape[2]))
    for _ in range(MOST_COMPONENTS):
        product, scores = subsets.times(spectrum, direction)
        curvature = _dot(direction, product)
        flat = _EXHAUSTED * spectrum[0] * _dot(direction, direction)
        is_real = (squares > least[active]) & (curvature > flat)
        step = squares / np.where(is_real, curvature, np.inf)
        errors = errors - step * scores
        loss = np.vecdot(errors, errors).sum(axis=1)
        fell = loss < _FALLEN * last_loss
        slopes[active[fell]] += (step[:, -1] * direction[:, -1])[fell]
        if not fell.any():
            break
        divisor = np.where(is_real, squares, np.inf)
        earlier = np.concatenate([earlier, (residual / np.sqrt(divisor))[:, :, None]], axis=2)
        residual, last_loss = residual - step * product, loss[fell]
        if not fell.all():
            state = active, residual, direction, divisor, errors, earlier
            active, residual, direction, divisor, errors, earlier = (x[fell] for x in state)
            subsets = subsets.only(fell)
        # Rounding would let residuals drift back towards the earlier ones.
        residual -= (np.vecdot(earlier, residual[:, :, None])[:, :, None] @ earlier)[:, :, 0]
        squares = _dot(residual, residual)
        direction = residual + squares / divisor * direction
    return slopes


def _dot(one: FloatArray, other: FloatArray) -> FloatArray:
    return np.asarray(np.vecdot(one, other)[..., None])
