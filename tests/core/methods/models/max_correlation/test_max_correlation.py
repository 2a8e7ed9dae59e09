from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress

from tests.core.evaluation.plain import nested_folds
from tests.core.methods.models.trees.arrays import fold_of, inputs_of
from theramark.methods.models.max_correlation.model import MAX_CORRELATION


def with_gaps(rng, lines):
    x = rng.normal(size=(lines, 200))
    x[rng.random(x.shape) < np.linspace(0, 0.7, 200)] = np.nan
    x[:, :2] = 0.1
    return x


MATRICES = {
    "wide": lambda rng, n: rng.normal(size=(n, 1100)),
    "one feature": lambda rng, n: rng.normal(size=(n, 1)),
    "constant": lambda rng, n: np.ones((n, 3)),
    "duplicates": lambda rng, n: np.tile(rng.normal(size=(n, 7)), 6),
    "too close for singles": lambda rng, n: rng.normal(size=(n, 1)) + 3e-7 * rng.random((n, 90)),
    "rare mutations": lambda rng, n: (rng.random((n, 300)) < 0.03).astype(float),
    "far from zero": lambda rng, n: 1e6 + rng.normal(size=(n, 40)),
    "heavy tails": lambda rng, n: np.exp(5 * rng.normal(size=(n, 100))),
    "gaps and constants": with_gaps,
}


def assert_repeat_is_its_folds(inputs, folds, responses):
    prepare = partial(MAX_CORRELATION.prepare, inputs)
    predicted, sizes = prepare(folds[0]).across(folds).predict(responses)
    for fold in folds:
        alone, size = prepare(fold).predict(responses)
        np.testing.assert_allclose(predicted[:, fold.held_out], alone, rtol=1e-9, atol=1e-8)
        assert (size == sizes[:, fold.held_out].T).all()


@pytest.mark.parametrize("kind", MATRICES)
def test_a_whole_repeat_gives_what_its_folds_give_alone(kind):
    rng = np.random.default_rng(0)
    inputs = inputs_of(MATRICES[kind](rng, 63))
    responses = np.vstack([5 + rng.normal(size=(70, 63)), np.ones(63)])
    assert_repeat_is_its_folds(inputs, nested_folds(inputs.patients, 10, rng), responses)


@given(st.integers(0, 10**6), st.integers(12, 60), st.integers(2, 12), st.integers(1, 40))
def test_any_folds_can_share_their_work(seed, lines, folds, features):
    rng = np.random.default_rng(seed)
    inputs = inputs_of(rng.normal(size=(lines, features)))
    repeat = nested_folds(rng.integers(lines, size=lines), folds, rng)
    assert_repeat_is_its_folds(inputs, repeat, rng.normal(size=(3, lines)))


def test_the_planted_feature_gets_scipys_line():
    rng = np.random.default_rng(0)
    x = 3 + 2 * rng.normal(size=(60, 500))
    y = 7 - x[:, 123] + rng.normal(size=60)
    inputs = inputs_of(x)
    learner = MAX_CORRELATION.prepare(inputs, fold_of(inputs, 10))
    model, line = learner.fit(y), linregress(x[10:, 123], y[10:])
    assert model.kept.tolist() == [123]
    assert model.weights == pytest.approx([line.rvalue])
    assert learner.predict(y[None])[0][0] == pytest.approx(
        line.intercept + line.slope * x[:10, 123]
    )
