"""Forward selection against a slow plain version built on scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from theramark.evaluation.splits import hold_out
from theramark.methods.preprocessing import Standardised
from theramark.methods.signatures import (
    PENALTIES,
    fit_signatures,
    select_forward,
    smallest_near_best,
    stand_ins,
)


def plain_path(x, y, penalties, most):
    """Tries every feature at every step. `x` is lines by features."""
    x, y, chosen = x - x.mean(axis=0), y - y.mean(), []

    def loss(features):
        rows = np.vstack([x[:, features], np.diag(np.sqrt(penalties[features]))])
        return np.linalg.lstsq(rows, np.append(y, np.zeros(len(features))))[1].item()

    for _ in range(most):
        left = [j for j in range(x.shape[1]) if j not in chosen]
        chosen.append(min(left, key=lambda j: loss([*chosen, j])))
    return chosen


def correlated(seed, lines, features):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(lines, features)) + rng.normal(size=(lines, 1))
    return x, x[:, 0] - x[:, -1] / 2 + rng.normal(size=lines), rng


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(8, 30), st.integers(1, 14))
def test_paths_are_those_of_trying_every_feature(seed, lines, features):
    x, y, rng = correlated(seed, lines, features)
    subsets = np.arange(lines) % 3 != np.array([[0], [3]])
    penalties = rng.uniform(0.1, 9, (2, features))
    paths = select_forward(x.T, y, subsets, penalties, 5)
    for row, (inside, penalty) in enumerate(zip(subsets, penalties, strict=True)):
        order = plain_path(x[inside], y[inside], penalty, min(5, features))
        assert paths.order[row].tolist() == order
        scaled = (x / np.sqrt(penalty))[:, order[:3]]
        expected = Ridge(1).fit(scaled[inside], y[inside]).predict(scaled)
        np.testing.assert_allclose(paths.predict(x.T, 3)[row], expected)


def test_each_size_gets_the_penalty_that_plain_inner_folds_choose():
    x, y, rng = correlated(3, 30, 6)
    x -= x.mean(axis=0)
    fold = hold_out(np.arange(30), np.empty(0, int), rng)
    features = Standardised(np.arange(6), np.zeros(6), np.ones(6), x[fold.training].T)
    found = fit_signatures(features, np.zeros(6, bool), fold, y, [1, 4])
    inner = np.empty(30, int)
    inner[fold.training] = np.arange(30) // 3 % 5

    def predictions(inside, share, size):
        penalty = share * inside.sum()
        order = plain_path(x[inside], y[inside], np.full(6, penalty), size)
        return Ridge(penalty).fit(x[inside][:, order], y[inside]).predict(x[:, order])

    for size, model, r2 in zip([1, 4], found.models, found.inner_r2, strict=True):
        scores = {
            share: r2_score(
                y, np.choose(inner, [predictions(inner != i, share, size) for i in range(5)])
            )
            for share in PENALTIES
        }
        assert r2 == pytest.approx(max(scores.values()))
        expected = predictions(inner >= 0, max(scores, key=scores.get), size)
        np.testing.assert_allclose(model.predict(x[:, model.kept], inner), expected)


def test_the_rule_takes_the_first_size_near_the_best():
    assert smallest_near_best(np.array([0.1, 0.35, 0.37, 0.4, 0.3]), 0.9) == 2
    assert smallest_near_best(np.array([-0.3, -0.1]), 0.9) == 0


def test_stand_ins_are_the_closest_by_pearson():
    x, _, _ = correlated(0, 50, 12)
    x[:, 1:9] = x[:, :1] * np.resize([1, -1], 8) + np.linspace(0.1, 0.8, 8) * x[:, 1:9]
    ((marker, close, correlations),) = stand_ins(x.T, np.array([0]))
    plain = np.corrcoef(x.T)[0]
    assert [marker, *close] == np.argsort(-np.abs(plain))[:6].tolist()
    np.testing.assert_allclose(correlations, plain[close])
