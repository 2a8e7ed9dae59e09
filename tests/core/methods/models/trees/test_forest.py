import numpy as np
import pytest

from tests.core.methods.models.trees.arrays import fold_of, inputs_of
from theramark.methods.models.base import predict_lines
from theramark.methods.models.trees.forest import FOREST


def test_predictions_are_scikit_learns_even_next_to_a_threshold():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random((60, 2)) < 0.4, rng.normal(size=(60, 3)) * [1e-9, 1, 1e4]])
    y = x[:, 0] + 1e9 * x[:, 2] + rng.normal(size=60)
    inputs = inputs_of(x, 2)
    fold = fold_of(inputs)
    learner = FOREST.prepare(inputs, fold)
    model = learner.fit(y)
    trained = y[fold.training]
    forest = learner.grow((trained - trained.mean()) / trained.std(ddof=1))
    edges = [model.trees.threshold[model.trees.feature == feature] for feature in range(5)]
    edges = np.column_stack([rng.choice(thresholds, 300) for thresholds in edges])
    new = np.vstack([x, edges, np.nextafter(edges, np.inf)])
    expected = y.mean() + y.std(ddof=1) * forest.predict(new / learner.unit)
    np.testing.assert_allclose(model.predict(new, np.zeros(len(new), int)), expected, atol=1e-12)
    assert model.kept[model.weights.argmax()] == 2


def test_a_planted_bend_and_marker_are_recovered():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random((200, 20)) < 0.3, rng.normal(size=(200, 20))])
    y = 2 * np.abs(x[:, 25]) - 2 * x[:, 3] + 0.2 * rng.normal(size=200)
    inputs = inputs_of(x, 20)
    model = FOREST.prepare(inputs, fold_of(inputs, 50)).fit(y)
    assert set(model.kept[np.argsort(np.abs(model.weights))[-2:]]) == {3, 25}
    assert model.weights[model.kept == 3] < 0
    assert model.size == 14
    assert np.corrcoef(predict_lines(model, inputs, np.arange(50)), y[:50])[0, 1] > 0.85


def test_a_patients_other_line_does_not_flatter_the_out_of_bag_error():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 20)).repeat(2, axis=0), rng.normal(size=60).repeat(2)
    related = inputs_of(x, patients=[f"P{i // 2}" for i in range(120)])
    fold = fold_of(related)
    learner, target = FOREST.prepare(related, fold), y[fold.training]
    forest = learner.grow(target)
    squares = y.var() * y.size
    assert learner.out_of_bag_error(forest, target) == pytest.approx(squares, rel=0.2)
    assert FOREST.prepare(inputs_of(x), fold).out_of_bag_error(forest, target) < 0.6 * squares


def test_a_response_in_other_units_and_the_other_direction_grows_the_mirror_image():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(50, 12)), rng.normal(size=50).round(3)
    inputs = inputs_of(x, 0)
    learner, tissues = FOREST.prepare(inputs, fold_of(inputs)), np.zeros(50, int)
    one, other = learner.fit(y), learner.fit(20 - 7 * y)
    np.testing.assert_allclose(other.predict(-x, tissues), 20 - 7 * one.predict(-x, tissues))
