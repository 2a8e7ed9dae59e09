"""The fast routes for folds that are used once, against preparing each fold."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.evaluation.plain import nested_folds
from tests.core.methods.models.pls.test_rotated import MATRICES
from tests.core.methods.models.trees.arrays import inputs_of
from theramark.evaluation.splits import hold_out
from theramark.methods.models import base
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.pls import direct, model
from theramark.methods.models.pls.direct import predict_directly
from theramark.methods.models.pls.model import PLS
from theramark.methods.models.tissue import TISSUE
from theramark.methods.models.trees.tree import TREE, RegressionTree
from theramark.panel import FeatureLimits

routes = pytest.mark.parametrize("grams", [True, False], ids=["Gram matrices", "shared matrix"])


def quiet(share):
    assert 0 <= share < 1


def uneven_folds(patients, rng):
    """Three folds of all lines, and two small ones that leave most lines unused."""
    order = rng.permutation(patients.size)
    third = patients.size // 3 + 1
    small = [hold_out(patients, order[:2], rng, order[i : i + third]) for i in (2, 3)]
    return nested_folds(patients, 3, rng) + small


def assert_as_prepared(results, model, inputs, folds, responses, atol=1e-9):
    for (predicted, sizes), fold in zip(results, folds, strict=True):
        expected, expected_sizes = model.prepare(inputs, fold).predict(responses)
        np.testing.assert_array_equal(sizes, expected_sizes)
        np.testing.assert_allclose(predicted, expected, rtol=0, atol=atol)


def assert_direct_agrees(inputs, folds, responses, grams, atol=1e-9):
    results = predict_directly(inputs, folds, responses, quiet, grams)
    assert_as_prepared(results, PLS, inputs, folds, responses, atol)


def with_limits(inputs, *limits):
    features = [replace(f, limits=own) for f, own in zip(inputs.features, limits, strict=True)]
    return replace(inputs, features=features)


@routes
@pytest.mark.parametrize("lines", [46, 130])
@pytest.mark.parametrize("kind", MATRICES)
def test_pls_agrees_on_awkward_matrices(kind, lines, grams):
    rng = np.random.default_rng(1)
    x = MATRICES[kind](rng, lines)
    signal = np.nan_to_num(x - x[0]) @ rng.normal(size=x.shape[1])
    responses = 5 + signal / signal.std() + rng.normal(size=(3, lines)) * [[0.01], [0.3], [3]]
    inputs = inputs_of(x)
    assert_direct_agrees(inputs, uneven_folds(inputs.patients, rng), responses, grams)


@routes
@given(st.integers(6, 40), st.integers(1, 50), st.integers(0, 99))
def test_pls_agrees_on_any_shape(grams, lines, features, seed):
    rng = np.random.default_rng(seed)
    patients = np.r_[np.arange(lines), rng.integers(lines, size=seed % 7)]
    x, responses = rng.normal(size=(patients.size, features)), rng.normal(size=(2, patients.size))
    x[rng.random(x.shape) < 0.1 * (seed % 3)] = np.nan
    assert_direct_agrees(inputs_of(x), uneven_folds(patients, rng), responses, grams)


@routes
def test_pls_filters_each_layer_on_each_folds_own_lines(grams, monkeypatch):
    monkeypatch.setattr(direct, "_BATCH_VALUES", 3000)
    monkeypatch.setattr(direct, "_BATCH_FOLDS", 2)
    rng = np.random.default_rng(2)
    mutations = rng.random((60, 20)) < np.linspace(0, 0.3, 20)
    levels = rng.normal(np.linspace(1.8, 2.2, 30), np.linspace(0.6, 0.4, 30), (60, 30))
    undetected = 2.5 + np.maximum(rng.normal(size=(60, 20)), 0)
    x = np.hstack([mutations, levels, undetected])
    x[rng.random(x.shape) < 0.05] = np.nan
    inputs = with_limits(inputs_of(x, binary=20), FeatureLimits(), FeatureLimits(2.0, 0.5, 0.6))
    inputs = inputs.only(np.arange(59, 4, -1))
    responses, folds = rng.normal(size=(2, 55)), uneven_folds(inputs.patients, rng)
    assert len({inputs.standardised(fold).kept.size for fold in folds}) > 2
    assert_direct_agrees(inputs, folds, responses, grams)


@routes
@pytest.mark.parametrize("flat", ["features", "response"])
def test_pls_with_nothing_to_learn_predicts_the_training_mean(flat, grams):
    rng = np.random.default_rng(3)
    x = np.full((20, 5), 0.1) if flat == "features" else rng.normal(size=(20, 5))
    y = np.full((1, 20), 0.1) if flat == "response" else rng.normal(size=(1, 20))
    folds = uneven_folds(np.arange(20), rng)
    results = predict_directly(inputs_of(x), folds, y, quiet, grams)
    for (predicted, _), fold in zip(results, folds, strict=True):
        np.testing.assert_allclose(predicted, y[0, fold.training].mean())


@routes
def test_pls_agrees_where_one_patient_leaves_nothing_to_tune_on(grams):
    rng = np.random.default_rng(4)
    folds = [hold_out(np.zeros(8, int), np.arange(2), rng)]
    inputs, responses = inputs_of(rng.normal(size=(8, 9))), rng.normal(size=(1, 8))
    assert_direct_agrees(inputs, folds, responses, grams)


@pytest.mark.parametrize(
    ("lines", "drugs", "most_copied", "route"),
    [(20, 1, 10**6, [True]), (300, 1, 10**6, [False]), (20, 200, 10**6, []), (20, 1, 99, [])],
)
def test_pls_takes_the_route_that_suits_the_shape(lines, drugs, most_copied, route, monkeypatch):
    taken = []

    def spy(*arguments):
        taken.append(arguments[-1])
        return predict_directly(*arguments)

    monkeypatch.setattr(direct, "predict_directly", spy)
    monkeypatch.setattr(model, "_MOST_COPIED", most_copied)
    rng = np.random.default_rng(5)
    inputs, responses = inputs_of(rng.normal(size=(lines, 200))), rng.normal(size=(drugs, lines))
    folds = nested_folds(inputs.patients, 10, rng)
    results = PLS.predict_once(inputs, folds, responses, quiet)
    assert_as_prepared(results, PLS, inputs, folds, responses)
    assert taken == route


@pytest.mark.parametrize("lines", [12, 30, 150])
@pytest.mark.parametrize("awkward", [None, "gaps", "filter", "levels"])
def test_the_tree_agrees_exactly(lines, awkward, monkeypatch):
    rng = np.random.default_rng(6)
    x = (rng.random((lines, 80)) < np.linspace(0, 1, 80)).astype(float)
    x[:, 60] = x[:, 30]
    responses = 2 * x[:, 30] - x[:, 45] + 0.5 * rng.normal(size=(3, lines))
    responses[0] = responses[0].round()
    if awkward == "gaps":
        x[rng.random(x.shape) < 0.1] = np.nan
    inputs = inputs_of(x, binary=70 if awkward == "levels" else 80)
    if awkward == "filter":
        inputs = with_limits(inputs, FeatureLimits(least_mean=0.5))
    folds = uneven_folds(inputs.patients, rng)
    with monkeypatch.context() as patch:
        if awkward is None:
            patch.setattr(RegressionTree, "prepare", None)
        results = list(TREE.predict_once(inputs, folds, responses, quiet))
    assert_as_prepared(results, TREE, inputs, folds, responses, atol=1e-14)
    assert (max(leaves.max() for _, leaves in results) > 1) == (lines > 12)


@pytest.mark.parametrize("model", [PLS, TREE, TISSUE])
def test_no_folds_give_no_predictions(model):
    inputs = inputs_of(np.eye(6), binary=6)
    assert list(model.predict_once(inputs, [], np.ones((1, 6)), quiet)) == []


def test_fewer_lines_share_what_is_known_of_the_features():
    inputs = inputs_of(np.eye(6), binary=2)
    part = inputs.only(np.arange(3))
    assert part.names is inputs.names
    assert part.by_name is inputs.only(np.arange(4)).by_name


@pytest.mark.parametrize("name", ["ridge", "lasso"])
def test_slow_responses_go_in_blocks_with_a_report_before_each(name, monkeypatch):
    monkeypatch.setattr(base, "_SECONDS_BETWEEN_REPORTS", 0)
    rng = np.random.default_rng(7)
    inputs, responses = inputs_of(rng.normal(size=(20, 4))), rng.normal(size=(2, 20))
    folds, shares = nested_folds(inputs.patients, 2, rng), []
    results = MODELS[name].predict_once(inputs, folds, responses, shares.append)
    assert_as_prepared(results, MODELS[name], inputs, folds, responses)
    assert list(dict.fromkeys(shares)) == [0, 0.25, 0.5, 0.75]
    # The lasso's solver repeats the last report while it works.
    assert (len(shares) > 4) == (name == "lasso")
