from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.evaluation.plain import nested_folds
from tests.core.methods.models.pls.plain_pls import predict_fold
from theramark.methods.models.pls import rotated as pls
from theramark.methods.models.pls.rotated import PlsFold
from theramark.methods.preprocessing import Features


def features_of(x):
    return Features(np.ascontiguousarray(x.T), np.arange(len(x)))


def assert_matches_plain(x, responses, fold):
    predicted, components = PlsFold.prepare(features_of(x), fold).predict(responses)
    plain = [predict_fold(x, y, fold) for y in responses]
    assert components.tolist() == [count for _, count in plain]
    np.testing.assert_allclose(predicted, [values for values, _ in plain], rtol=0, atol=1e-7)
    return components


def with_spectrum(rng, lines, features, sizes):
    return rng.normal(size=(lines, len(sizes))) * sizes @ rng.normal(size=(len(sizes), features))


def with_gaps(rng, lines):
    x = rng.normal(size=(lines, 30))
    x[rng.random(x.shape) < np.linspace(0, 0.9, 30)] = np.nan
    x[:, :2] = 0.1
    return x


MATRICES = {
    "wide": lambda rng, n: rng.normal(size=(n, 1100)),
    "tall": lambda rng, n: rng.normal(size=(n, 12)),
    "one feature": lambda rng, n: rng.normal(size=(n, 1)),
    "rank three": lambda rng, n: with_spectrum(rng, n, 200, [1, 1, 1]),
    "dominant eigenvalue": lambda rng, n: with_spectrum(rng, n, 200, [300, *np.ones(60)]),
    "steep spectrum": lambda rng, n: with_spectrum(rng, n, 200, 0.6 ** np.arange(20)),
    "duplicated lines": lambda rng, n: rng.normal(size=(6, 200))[np.arange(n) % 6],
    "duplicated features": lambda rng, n: np.tile(rng.normal(size=(n, 4)), 5),
    "rare mutations": lambda rng, n: (rng.random((n, 25)) < 0.03).astype(float),
    "far from zero": lambda rng, n: 1e6 + rng.normal(size=(n, 20)),
    "gaps and constants": with_gaps,
}


@pytest.mark.parametrize("lines", [46, 130])
@pytest.mark.parametrize("kind", MATRICES)
def test_fast_path_matches_plain_nested_cross_validation(kind, lines):
    rng = np.random.default_rng(1)
    x = MATRICES[kind](rng, lines)
    signal = np.nan_to_num(x - x[0]) @ rng.normal(size=x.shape[1])
    noise = rng.normal(size=(4, lines))
    responses = 5 + signal / signal.std() + noise * [[0.01], [0.3], [3], [3]]
    assert_matches_plain(x, responses, nested_folds(np.arange(lines), 10, rng)[0])


@pytest.mark.parametrize("lines", [50, 130])
def test_ten_components_do_not_drift_under_a_dominant_eigenvalue(lines):
    rng = np.random.default_rng(2)
    factors = rng.normal(size=(lines, 14))
    x = factors * [100, *(0.7 ** np.arange(13))] @ (1 + 0.3 * rng.normal(size=(14, 300)))
    responses = rng.normal(size=(4, 14)) @ factors.T
    components = assert_matches_plain(x, responses, nested_folds(np.arange(lines), 10, rng)[0])
    assert components.max() == 10


@pytest.mark.parametrize("narrow", [0, 99], ids=["BLAS kernel", "narrow kernel"])
@given(st.integers(6, 40), st.integers(1, 50), st.integers(3, 10), st.integers(0, 99))
def test_any_shape_matches_plain(narrow, lines, features, folds, seed):
    rng = np.random.default_rng(seed)
    patients = np.r_[np.arange(lines), rng.integers(lines, size=seed % 7)]
    x, responses = rng.normal(size=(patients.size, features)), rng.normal(size=(2, patients.size))
    with patch.object(pls, "_NARROW", narrow):
        assert_matches_plain(x, responses, nested_folds(patients, folds, rng)[0])


@pytest.mark.parametrize("lines", [30, 130])
def test_a_response_is_not_changed_by_the_others_in_its_block(lines):
    rng = np.random.default_rng(3)
    x, responses = with_spectrum(rng, lines, 40, np.ones(30)), rng.normal(size=(300, lines))
    model = PlsFold.prepare(features_of(x), nested_folds(np.arange(lines), 10, rng)[0])
    predicted, components = model.predict(responses)
    alone = [model.predict(response[None]) for response in responses]
    assert len(set(components)) > 2
    np.testing.assert_array_equal(components, [count[0] for _, count in alone])
    np.testing.assert_allclose(predicted, [values[0] for values, _ in alone], atol=1e-10)


@pytest.mark.parametrize("flat", ["features", "response"])
def test_nothing_to_learn_predicts_the_training_mean(flat):
    rng = np.random.default_rng(4)
    x = np.ones((20, 5)) if flat == "features" else rng.normal(size=(20, 5))
    y = np.full(20, 0.1) if flat == "response" else rng.normal(size=20)
    fold = nested_folds(np.arange(20), 10, rng)[0]
    predicted, _ = PlsFold.prepare(features_of(x), fold).predict(y[None])
    np.testing.assert_allclose(predicted, y[fold.training].mean())
