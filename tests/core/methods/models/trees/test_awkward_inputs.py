"""What all four models do with inputs that leave little to learn."""

import numpy as np
import pytest

from tests.core.methods.models.trees.arrays import fold_of, inputs_of
from theramark.methods.models.base import Shape, predict_lines
from theramark.methods.models.catalogue import MODELS

every_model = pytest.mark.parametrize("name", ["tree", "max-correlation", "forest", "lobico"])


def fit_and_predict(name, x, y, binary):
    inputs = inputs_of(x, binary)
    fold = fold_of(inputs, 4)
    learner = MODELS[name].prepare(inputs, fold)
    model, (predicted, sizes) = learner.fit(y), learner.predict(y[None])
    np.testing.assert_allclose(predicted[0], predict_lines(model, inputs, fold.held_out))
    assert sizes.tolist() == [model.size]
    return model, predicted[0]


@every_model
def test_with_no_feature_that_varies_the_mean_is_predicted(name):
    y = np.arange(30.0)
    model, predicted = fit_and_predict(name, np.zeros((30, 4)), y, 2)
    assert predicted == pytest.approx([y[4:].mean()] * 4)
    assert not model.kept.size


@every_model
def test_ten_lines_with_a_response_that_is_constant_in_an_inner_fold(name):
    x, y = np.random.default_rng(0).random((14, 30)) < 0.4, np.append(np.ones(13), 2)
    _, predicted = fit_and_predict(name, x, y, 30)
    assert ((predicted > 0.5) & (predicted < 2.5)).all()


@every_model
def test_gaps_and_duplicates_leave_a_strong_marker_in_place(name):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random((60, 3)) < 0.7, rng.normal(size=(60, 2))]).repeat(2, axis=1)
    y = 5 * x[:, 2] + 0.1 * rng.normal(size=60)
    x[[0, 10, 20], :] = np.nan
    model, predicted = fit_and_predict(name, x, y, 6)
    assert model.kept[model.weights.argmax()] in ([2, 3] if name == "forest" else [2])
    assert predicted[1:] == pytest.approx(y[1:4], abs=1.5)


@every_model
def test_a_shape_too_large_for_memory_is_refused(name):
    assert "fewer features" in MODELS[name].obstacle(Shape(1000, 100_000, binary=100_000))
