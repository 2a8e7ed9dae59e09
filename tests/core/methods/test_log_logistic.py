"""The one fitter of curves, under the bounds that its callers give it."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from theramark.methods.curves.fit import (
    fit_log_logistic,
    log_dose_at,
    log_logistic,
    parameter_bounds,
)

X = np.linspace(-3, 1, 8)[None]
BOUNDS = {
    "fixed top": {"top": (1, 1), "bottom": (-1, 1), "slope": (0.1, 5)},
    "rising from 0": {"top": (0, 0), "bottom": (0, 1), "beyond": 0},
    "only a midpoint": {"top": (1, 1), "bottom": (0, 0), "slope": (1, 1)},
}


def plain(x, top, bottom, midpoint, slope):
    return bottom + (top - bottom) / (1 + 10 ** (slope * (x - midpoint)))


def least_error_by_scipy(x, y, wells, lower, upper, starts):
    free = lower < upper

    def residuals(values):
        parameters = lower.copy()
        parameters[free] = values
        return np.sqrt(wells) * (plain(x, *parameters) - y)

    bounds = lower[free], upper[free]
    return min(2 * least_squares(residuals, s[free], bounds=bounds).cost for s in starts)


@pytest.mark.parametrize("name", BOUNDS)
def test_fits_keep_their_bounds_and_are_as_good_as_scipys(name):
    rng = np.random.default_rng(0)
    lower, upper = parameter_bounds(X.repeat(8, 0), **BOUNDS[name])
    true = rng.uniform(lower, upper)
    wells = rng.integers(1, 4, (8, 8))
    y = log_logistic(X, true) + rng.normal(0, 0.05, wells.shape)
    fits = fit_log_logistic(X, y, wells, (lower, upper))
    assert ((lower <= fits) & (fits <= upper)).all()
    for c, error in enumerate((wells * (plain(X, *fits.T[:, :, None]) - y) ** 2).sum(axis=1)):
        starts = true[c], (lower[c] + upper[c]) / 2
        assert error <= 1.01 * least_error_by_scipy(
            X[0], y[c], wells[c], lower[c], upper[c], starts
        )


def test_absent_doses_and_the_order_of_doses_change_nothing():
    y = plain(X, 1, 0.2, -1, 1.3) + np.random.default_rng(1).normal(0, 0.03, X.shape)
    order = np.random.default_rng(2).permutation(10)
    x, padded = (np.append(each, [[np.nan, 50]], axis=1)[:, order] for each in (X, y))
    wells = np.append(np.ones(8), [0, 0])[None, order]
    assert fit_log_logistic(x, padded, wells) == pytest.approx(
        fit_log_logistic(X, y, np.ones_like(y)), abs=1e-5
    )


def test_each_curve_has_its_own_fixed_top_and_one_without_doses_has_no_fit():
    true = np.array([[0.9, 0.1, -1, 1], [0.4, 0.0, 0, 2], [1, 0, 0, 1]])
    lower, upper = parameter_bounds(X.repeat(3, 0))
    lower[:, 0] = upper[:, 0] = true[:, 0]
    fits = fit_log_logistic(X, log_logistic(X, true), np.array([[1], [1], [0]]), (lower, upper))
    assert fits[:2] == pytest.approx(true[:2], abs=1e-5)
    assert np.isnan(fits[2]).all()


def test_the_dose_at_a_level_is_the_curves_inverse():
    fits = np.array([[1, 0.2, -1, 1.5], [0, 0.8, 0, 0.7], [1, 0.6, 0, 1]])
    doses = log_dose_at(0.5, fits)
    assert plain(doses[:2], *fits[:2].T) == pytest.approx([0.5, 0.5])
    assert np.isnan(doses[2])
