"""Each fast path against its plain definition, and the estimator's manners."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from tests.core.analyses.lacrosse.simulated import plain_parts, tiny_screen
from theramark.errors import InputError
from theramark.methods.lacrosse import posterior
from theramark.methods.lacrosse.design import Design, Graph
from theramark.methods.lacrosse.estimator import LacrosseRegressor
from theramark.methods.lacrosse.posterior import convergence, summarise
from theramark.methods.lacrosse.prior import Prior
from theramark.methods.lacrosse.sampler import Guide, Sampler
from theramark.methods.lacrosse.state import Lcs, State

SCREEN = tiny_screen(40)
FEATURES, KERNELS = plain_parts(SCREEN)


@pytest.fixture(scope="module")
def fitted():
    return LacrosseRegressor(sweeps=40, chains=2).fit_screen(SCREEN)


def plain_expected(design, draw):
    return draw.lcs.weights @ FEATURES[draw.markers] + draw.lcs.background @ design.blocks.axes


def test_axes_give_the_kernels_and_the_correlations():
    blocks = Design.of(SCREEN, Prior()).blocks
    for (_, own), kernel in zip(blocks.spans(), KERNELS, strict=True):
        rebuilt = blocks.axes[own].T * blocks.spectrum[own] @ blocks.axes[own]
        np.testing.assert_allclose(rebuilt, kernel, atol=1e-5)
    np.testing.assert_allclose(blocks.correlations(FEATURES + 3), np.corrcoef(FEATURES), atol=1e-5)


def test_running_sums_stay_equal_to_their_definitions(fitted):
    design = fitted.design_
    sampler = Sampler(design, Guide.of(design), fitted.draws_[0][0], np.random.default_rng(0))
    counts = set()
    for _ in range(1000):
        sampler.sweep()
        counts.add(len(sampler.lcs))
    assert len(counts) > 1
    lcs, expected = sampler.lcs, plain_expected(design, State.of(sampler.lcs, sampler.shared))
    residual = design.observed * (design.responses - lcs.loadings.T @ lcs.activity)
    np.testing.assert_allclose(sampler.expected, expected, atol=1e-3)
    np.testing.assert_allclose(sampler.residual, residual, atol=1e-3)


@pytest.mark.parametrize(("components", "tolerance"), [(80, 1e-5), (2, 0.1)])
def test_the_model_is_the_mean_of_the_draws(fitted, monkeypatch, components, tolerance):
    monkeypatch.setattr(posterior, "_MOST_COMPONENTS", components)
    design, draws = fitted.design_, [draw for chain in fitted.draws_ for draw in chain]
    mean = np.mean([plain_expected(design, draw).T @ draw.lcs.loadings for draw in draws], axis=0)
    predicted = posterior.mean_model(design, draws).predict(SCREEN.features, SCREEN.tissues)
    standard = (predicted - design.response_centre) / design.response_scale
    assert np.sqrt(np.mean((standard - mean) ** 2)) < tolerance


def test_summaries_do_not_depend_on_order_or_sign(fitted):
    rng = np.random.default_rng(0)

    def relabelled(draw):
        order, signs = rng.permutation(len(draw.lcs)), rng.choice([-1, 1], (len(draw.lcs), 1))
        rows = [values[order] for values in vars(draw.lcs).values()]
        return replace(draw, lcs=Lcs(*(signs * values for values in rows[:4]), *rows[4:]))

    one = summarise(fitted.design_, fitted.draws_)
    other = summarise(fitted.design_, [list(map(relabelled, chain)) for chain in fitted.draws_])
    assert len(one.loadings)
    for name, values in vars(one).items():
        np.testing.assert_allclose(getattr(other, name), values, atol=1e-5)


def test_a_shared_target_pulls_by_a_fixed_total_or_by_each_drug():
    targets = [["A"], ["A", "B"], ["A"], [], ["B"]]
    on = np.array([1.0, -2.0, 3.0, 1.0, 0.0])
    assert Graph.of(targets, 2.0, shared=False).energy(on) == 6
    assert Graph.of(targets, 2.0, shared=True).energy(on) == pytest.approx(2 / 3 + 2 / 3 + 1)


@pytest.mark.parametrize("memory", [0.0, 0.8])
def test_effective_size_of_an_autoregression(memory):
    chains = lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(4, 5000)))
    r_hat, size = convergence(chains)
    assert r_hat < 1.01
    assert size == pytest.approx(chains.size * (1 - memory) / (1 + memory), rel=0.15)


def test_r_hat_sees_a_stray_chain_a_drift_and_stuck_chains():
    noise = np.random.default_rng(0).normal(size=(4, 500))
    assert convergence(noise + np.array([[0], [0], [0], [2]]))[0] > 1.2
    assert convergence(noise[:1] + np.linspace(0, 4, 500))[0] > 1.2
    assert convergence(np.array([[3.0] * 20, [4.0] * 20]))[0] > 2
    assert convergence(np.ones((2, 20)))[0] == 1


@settings(max_examples=25)
@given(st.integers(3, 12), st.integers(1, 15), st.integers(1, 5), st.booleans(), st.integers(0, 99))
def test_any_small_screen_gives_finite_predictions(lines, features, drugs, background, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, rng.integers(1, 4), (lines, features)).astype(float)
    x[rng.random(x.shape) < 0.2] = np.nan
    y = rng.normal(size=(lines, drugs))
    y[2:][rng.random((lines - 2, drugs)) < 0.3] = np.nan
    estimator = LacrosseRegressor(20, 1, max_lcs=1 + seed % 4, background=background, seed=seed)
    estimator.fit(x, y, layers=rng.choice(["a", "b"], features).tolist())
    assert np.isfinite(estimator.predict(x)).all()
    assert estimator.trace_[..., 0].max() <= estimator.max_lcs
    assert np.isfinite(summarise(estimator.design_, estimator.draws_).loadings).all()


def test_scikit_learn_can_cross_validate_it():
    from sklearn.model_selection import cross_val_score

    x = np.random.default_rng(0).normal(size=(60, 5))
    y = 2 * x[:, 0] + x[:, 4] + 0.3 * np.random.default_rng(1).normal(size=60)
    estimator = LacrosseRegressor().set_params(sweeps=100, chains=1)
    assert cross_val_score(estimator, x, y, cv=2, scoring="r2").min() > 0.8


def test_importing_loads_neither_numba_nor_scikit_learn():
    code = (
        "import sys, theramark.analyses.lacrosse.analysis;"
        "sys.exit('numba' in sys.modules or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_refusals_name_the_cause(fitted):
    x, y = SCREEN.features, SCREEN.responses
    with pytest.raises(InputError, match="responses has 39 entries"):
        LacrosseRegressor().fit(x, y[1:])
    with pytest.raises(InputError, match="Column 1 of the responses does not vary"):
        LacrosseRegressor().fit(x, y * [1, 0, 1])
    with pytest.raises(InputError, match="fitted to 5 features"):
        fitted.predict(x[:, 1:])
    with pytest.raises(InputError, match='no parameter "sweep"'):
        LacrosseRegressor().set_params(sweep=1)
