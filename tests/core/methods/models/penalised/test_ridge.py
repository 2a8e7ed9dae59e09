import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.core.methods.models.penalised.arrays import fold_of, inputs_of, slopes
from theramark.methods.models.penalised.ridge import RIDGE


def plain_ridge(x, y, penalty):
    """Slopes and intercept."""
    centred = x - x.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + penalty * np.eye(x.shape[1]), centred.T @ y)
    return weights, y.mean() - x.mean(axis=0) @ weights


@given(st.integers(15, 50), st.integers(1, 70), st.sampled_from([0, 1, 30]), st.integers(0, 99))
def test_inner_errors_are_those_of_refitting(lines, features, common, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(lines, features)) + common * rng.normal(size=(lines, 1))
    x[-1] = x[-2]
    inputs = inputs_of(x)
    fold = fold_of(inputs, seed=seed)
    learner, z = RIDGE.prepare(inputs, fold), x[fold.training]
    z = (z - z.mean(axis=0)) / z.std(axis=0, ddof=1)
    y = z[:, 0] + rng.normal(size=len(z))
    expected = np.zeros(learner.penalties.size)
    for out in np.split(np.arange(len(z)), fold.bounds[1:-1]):
        for i, penalty in enumerate(learner.penalties * (1 - out.size / len(z))):
            weights, intercept = plain_ridge(np.delete(z, out, 0), np.delete(y, out), penalty)
            expected[i] += ((y[out] - intercept - z[out] @ weights) ** 2).sum()
    assert_allclose(learner.errors((y - y.mean())[None])[0], expected / y.var() / y.size, rtol=1e-4)


def test_mutations_are_centred_and_not_scaled():
    rng = np.random.default_rng(0)
    x = (rng.random((80, 10)) < np.linspace(0.1, 0.5, 10)).astype(float)
    y = x[:, 0] + x[:, 9] + 0.5 * rng.normal(size=80)
    inputs = inputs_of(x, "binary")
    fold = fold_of(inputs)
    learner, trained = RIDGE.prepare(inputs, fold), y[fold.training]
    penalty = learner.penalties[learner.errors((trained - trained.mean())[None]).argmin()]
    expected, _ = plain_ridge(x[fold.training], trained, penalty)
    assert slopes(learner.fit(y), 10) == pytest.approx(expected)


def test_a_response_is_predicted_alike_alone_and_in_a_block():
    rng = np.random.default_rng(0)
    inputs = inputs_of(rng.normal(size=(30, 40)))
    learner, responses = RIDGE.prepare(inputs, fold_of(inputs)), rng.normal(size=(1100, 30))
    predicted, sizes = learner.predict(responses)
    alone = [learner.predict(response[None])[0][0] for response in responses]
    assert_allclose(predicted, alone, atol=1e-12)
    assert np.unique(sizes).size > 4
