from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.core.methods.models.penalised.arrays import fold_of, inputs_of
from tests.core.methods.models.planted import fit_drugs, predict_drugs
from theramark.methods.models.base import DrugModel, JointModel, Shape, predict_lines
from theramark.methods.models.catalogue import MODELS

PENALISED = {name: model for name, model in MODELS.items() if ".penalised." in model.__module__}
pytestmark = pytest.mark.parametrize("model", PENALISED.values(), ids=list(PENALISED))
X = np.random.default_rng(0).normal(size=(40, 8))
Y = 2 * X[:, 0] + 0.3 * np.random.default_rng(1).normal(size=(2, 40))


def predict(model, x, y):
    """Predictions for the first five lines, checked against those of the fitted models."""
    inputs = replace(inputs_of(x), targets=[{"mek"}] * len(y))
    fold = fold_of(inputs)
    predicted = predict_drugs(model, inputs, fold, y)
    fitted = [predict_lines(m, inputs, fold.held_out) for m in fit_drugs(model, inputs, fold, y)]
    assert np.isfinite(predicted).all()
    assert_allclose(predicted, fitted, atol=1e-9 * np.nanstd(y))
    return predicted


def test_with_no_feature_that_varies_the_mean_is_predicted(model):
    expected = np.repeat(Y[:, 5:].mean(axis=1, keepdims=True), 5, axis=1)
    assert_allclose(predict(model, np.ones((40, 3)), Y), expected, atol=1e-6)


def test_duplicate_features_and_one_that_varies_in_a_single_line(model):
    x = np.column_stack([X, X[:, 0], -X[:, 0], np.arange(40) == 9])
    assert_allclose(predict(model, x, Y), Y[:, :5], atol=1)


def test_a_response_that_is_constant_in_an_inner_fold(model):
    y = (np.arange(40) == 9)[None].astype(float)
    assert_allclose(predict(model, X, y), 0, atol=0.1)


def test_a_drug_measured_on_two_training_lines(model):
    y = np.array([Y[0], np.where(np.isin(np.arange(40), [7, 8]), Y[1], np.nan)])
    assert_allclose(predict(model, X, y)[0], Y[0, :5], atol=1)


def test_ten_training_lines_and_more_features(model):
    x = X[:15, :1] + 0.3 * np.random.default_rng(2).normal(size=(15, 60))
    assert np.corrcoef(predict(model, x, Y[:1, :15])[0], Y[0, :5])[0, 1] > 0.8


def test_units_do_not_matter(model):
    assert_allclose(
        predict(model, 1e6 * X, 1e-9 * Y + 1e-8), 1e-9 * predict(model, X, Y) + 1e-8, 1e-5
    )


def test_the_final_model_holds_nothing_out_and_reports_rising_progress(model):
    inputs, shares = inputs_of(X), []
    fitted = fit_drugs(model, inputs, fold_of(inputs, held_out=0), Y)
    assert [m.kept[m.weights.argmax()] for m in fitted] == [0, 0]
    if isinstance(model, JointModel):
        model.fit(inputs, fold_of(inputs), Y, shares.append)
    else:
        list(model.predict_once(inputs, 2 * [fold_of(inputs)], Y, shares.append))
    assert shares == sorted(shares)
    assert 0 == shares[0] < shares[-1] <= 1


def test_a_shuffle_that_is_constant_in_training_is_predicted_as_that_constant(model):
    if isinstance(model, DrugModel):
        inputs = inputs_of(X)
        predicted, _ = model.prepare(inputs, fold_of(inputs)).predict(np.full((1, 40), 3.0))
    else:
        predicted = predict(model, X, np.array([np.full(40, 3.0), Y[0]]))[0]
    assert_allclose(predicted, 3)


def test_a_large_screen_is_accepted_and_a_huge_one_refused(model):
    assert model.obstacle(Shape(700, 20_000, drugs=545, linked_drugs=400)) is None
    assert "too much memory" in model.obstacle(Shape(5000, 200_000, drugs=24, linked_drugs=2))
    assert "needs a layer" in model.obstacle(Shape(700, 0, drugs=2, linked_drugs=2))
    unlinked = model.obstacle(Shape(50, 80, drugs=3))
    assert "share a target" in unlinked if "target" in model.title else unlinked is None
