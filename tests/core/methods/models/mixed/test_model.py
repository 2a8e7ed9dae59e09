"""The mixed model's fast paths against the textbook's formulas, on one dense covariance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from tests.core.methods.models.planted import planted_panel, quietly, task
from theramark import Layer
from theramark.methods.covariates import Covariates
from theramark.methods.models.base import predict_lines
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.mixed import features
from theramark.methods.models.mixed.kernel import VARIANCE_PRIOR_WEIGHT
from theramark.methods.models.mixed.learner import MixedLearner
from theramark.methods.models.mixed.variances import TypicalCovariance
from theramark.methods.models.mixed.whitening import Precision, whitener

MIXED = MODELS["mixed"]
FLAT = 1e-7


def kernel(rng, lines, rank):
    values = rng.normal(size=(lines, rank))
    return values @ values.T / rank


def awkward_task(lines=90, seed=0):
    """Gaps, a layer that some lines lack, patients with several lines, and two covariates."""
    panel, rng = (
        planted_panel(lines=lines, gaps=0.15, noise=1.5, seed=seed),
        np.random.default_rng(seed),
    )
    index = panel.response.index
    rna = pd.DataFrame(rng.normal(size=(lines, 40)), index).add_prefix("R").iloc[::3]
    samples = panel.samples.assign(patient=rng.integers(2 * lines, size=lines).astype(str))
    panel = replace(panel, layers={**panel.layers, "rna": Layer(rna, "rna")}, samples=samples)
    inputs, fold, responses = task(panel, list(panel.layers))
    values = np.array([50 + 10 * rng.normal(size=lines), rng.random(lines) < 0.5])
    covariates = Covariates([("growth", ""), ("medium", "a")], values, 2)
    return replace(inputs, covariates=covariates), fold, responses + 0.1 * values[0]


@pytest.mark.parametrize("size", [1, 64, 65, 201])
def test_the_whitener_is_the_inverse_cholesky_factor(size):
    covariance = kernel(np.random.default_rng(0), size, 30) + np.eye(size)
    expected = np.linalg.inv(np.linalg.cholesky(covariance))
    np.testing.assert_allclose(whitener(covariance), expected, atol=1e-12)


@pytest.mark.parametrize("dense", [True, False])
def test_a_precision_is_the_inverse_of_the_whole_covariance(dense):
    rng = np.random.default_rng(0)
    noise, design, y = rng.uniform(0.5, 1, 80), rng.normal(size=(80, 4)), rng.normal(size=(80, 2))
    background, priors = dense * kernel(rng, 80, 30) + np.diag(noise), rng.uniform(1, 5, 4)
    precision = Precision(background if dense else noise, design, priors)
    inverse = np.linalg.inv(background + design / priors @ design.T)
    solved, effects = precision.solve(y)
    np.testing.assert_allclose(solved, inverse @ y, atol=1e-12)
    np.testing.assert_allclose(effects, (design / priors).T @ inverse @ y, atol=1e-12)
    np.testing.assert_allclose(precision.gram(y), y.T @ inverse @ y)
    np.testing.assert_allclose(precision.diagonal, inverse.diagonal())
    np.testing.assert_allclose(precision.among(np.array([3, 7])), inverse[np.ix_([3, 7], [3, 7])])


def test_gaps_as_a_correction_give_what_leaving_the_lines_out_does():
    rng, variances = np.random.default_rng(1), np.array([0.2, 0.1, 0.7])
    kernels, y = [kernel(rng, 70, 20), kernel(rng, 70, 200)], rng.normal(size=70)
    columns, precisions = np.c_[np.ones(70), rng.normal(size=(70, 2))], np.array([FLAT, 2, 2])
    typical = TypicalCovariance(kernels, variances, columns, precisions)
    own = rng.random(70) > 0.3
    drug = typical.of_drug(np.flatnonzero(~own), np.array([0, 2]))
    parts = np.array([*kernels, np.eye(70)])[:, own][:, :, own]
    design = columns[own][:, [0, 2]]
    inverse = np.linalg.inv(np.tensordot(variances, parts, 1) + design / [FLAT, 2] @ design.T)
    np.testing.assert_allclose(drug.solve(y)[own], inverse @ y[own], atol=1e-6)
    np.testing.assert_allclose(drug.solve(y)[~own], 0, atol=1e-12)
    np.testing.assert_allclose(drug.traces(), np.tensordot(parts, inverse), rtol=1e-6)


@pytest.mark.parametrize("truth", [(0.05, 0.95), (0.2, 0.8), (0.5, 0.5)])
def test_one_step_comes_close_to_the_variances_of_full_reml(truth):
    rng, lines, typical = np.random.default_rng(2), 300, np.array([0.15, 0.7])
    dense = kernel(rng, lines, 100)
    spectrum, axes = np.linalg.eigh(dense)
    covariance = TypicalCovariance([dense], typical, np.ones((lines, 1)), np.array([1e9]))
    drug, ratios = covariance.of_drug(np.empty(0, int), np.array([0])), []
    for _ in range(10):
        rotated = rng.normal(size=lines) * np.sqrt(truth[0] * spectrum + truth[1])

        def deviance(logs, rotated=rotated):
            whole = np.exp(logs[0]) * spectrum + np.exp(logs[1])
            prior = 2 * np.log(np.exp(logs) + typical) - logs
            return np.sum(np.log(whole) + rotated**2 / whole) + VARIANCE_PRIOR_WEIGHT * prior.sum()

        exact = np.exp(minimize(deviance, np.log(typical)).x)
        ratios.append(drug.variances(drug.solve(axes @ rotated)) / exact)
    np.testing.assert_allclose(np.mean(ratios, axis=0), 1, atol=0.15)


def test_errors_of_patients_left_out_are_those_of_fitting_without_them():
    inputs, fold, responses = awkward_task()
    learner = MixedLearner(inputs, fold)
    solution = next(learner._drugs(responses, quietly)).solution
    own, patients = solution.own, solution.patients
    assert solution.related[0].size > 4
    kernels = learner._typical.kernels[:, own][:, :, own]
    fixed = solution.design[own, :3] * np.sqrt([1 / FLAT, 0.5, 0.5])
    covariance = np.tensordot(solution.variances, kernels, 1) + fixed @ fixed.T
    left = solution.response - solution.shortlist.values[own] @ solution.markers.coefficients
    np.testing.assert_allclose(solution.duals, np.linalg.solve(covariance, left), atol=1e-5)
    for line in range(own.size):
        rest = patients != patients[line]
        guess = covariance[line, rest] @ np.linalg.solve(covariance[rest][:, rest], left[rest])
        assert solution.left_out_errors[line] == pytest.approx(left[line] - guess, abs=1e-5)


def test_weights_predict_what_kernels_do_and_drugs_do_not_affect_each_other():
    inputs, fold, responses = awkward_task()
    predicted, _ = MIXED.prepare(inputs, fold).predict(responses)
    covariates = inputs.covariates.values[:, fold.held_out].T
    for row, response in enumerate(responses):
        model = MIXED.prepare(inputs, fold).fit(response)
        values, tissues = inputs.values(model.kept, fold.held_out), inputs.tissues[fold.held_out]
        np.testing.assert_allclose(model.predict(values, tissues, covariates), predicted[row])
        assert sum(model.shares.values()) == pytest.approx(1)
        assert model.response_scale * model.covariates.effect[0] == pytest.approx(0.1, abs=0.07)


def test_a_wide_layers_single_precision_changes_next_to_nothing(monkeypatch):
    inputs, fold, responses = task(planted_panel(features=2000))
    exact, _ = MIXED.prepare(inputs, fold).predict(responses)
    monkeypatch.setattr(features, "_SINGLE_PRECISION_ABOVE", 0)
    rounded, _ = MIXED.prepare(inputs, fold).predict(responses)
    assert 0 < np.abs(rounded - exact).max() < 1e-6 * responses.std()


def test_a_layer_that_most_lines_lack_still_predicts_those_that_have_it():
    panel = planted_panel(lines=240, drugs=1)
    protein = replace(panel.layers["protein"], values=panel.layers["protein"].values.iloc[::3])
    inputs, fold, responses = task(replace(panel, layers={**panel.layers, "protein": protein}))
    markers = pd.DataFrame(MIXED.prepare(inputs, fold).fit(responses[0]).markers).dropna()
    assert set(markers["feature"]) == {"M0", "P0", "P1"}


def test_a_drug_that_does_not_vary_in_training_is_predicted_to_stay_so():
    inputs, fold, responses = task(planted_panel(drugs=3))
    responses = responses.copy()
    responses[1, fold.training] = 4
    predicted, _ = MIXED.prepare(inputs, fold).predict(responses)
    assert (predicted[1] == 4).all()
    np.testing.assert_allclose(
        predicted[2], MIXED.prepare(inputs, fold).predict(responses[2:])[0][0]
    )


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(32, 60), st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_units_and_the_order_of_features_change_no_prediction(seed, lines, factor, shift):
    panel = planted_panel(lines=lines, drugs=1, gaps=0.05, seed=seed)
    protein = panel.layers["protein"]
    values = (protein.values + shift).iloc[::-1, ::-1] * np.geomspace(factor, 1, 30)
    changed = replace(
        panel,
        response=(panel.response + shift) * -factor,
        layers={**panel.layers, "protein": replace(protein, values=values)},
    )
    predictions = []
    for inputs, fold, responses in map(task, (panel, changed)):
        model = MIXED.prepare(inputs, fold).fit(responses[0])
        predictions.append(predict_lines(model, inputs, fold.held_out))
    np.testing.assert_allclose(predictions[1] / -factor - shift, predictions[0], atol=1e-5)
