"""The path solver against the conditions for an optimum, and its groups against planted truth."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.core.methods.models.penalised.arrays import fold_of, inputs_of, slopes
from tests.core.methods.models.planted import fit_drugs, predict_drugs, quietly
from theramark.methods.folds import Fold
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.penalised import path
from theramark.methods.models.penalised.elastic_net import target_groups
from theramark.methods.models.penalised.path import Design, Problem, Tuning


def simulate(lines, features, drugs, gaps, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(lines, features)) + rng.normal(size=(lines, 1))
    y = x[:, 0] * rng.normal(size=(drugs, 1)) + rng.normal(size=(drugs, lines))
    y[1:, :-3][rng.random((drugs - 1, lines - 3)) < gaps] = np.nan
    return x, y


def plain_fit(x, y, alpha, penalty):
    """Proximal gradient descent on the measured responses. Gives weights and intercepts."""
    centre, scale = x.mean(axis=0), x.std(axis=0)
    z = np.column_stack([np.ones(len(x)), (x - centre) / scale])
    step, weights = len(x) / np.linalg.norm(z, 2) ** 2, np.zeros((len(y), z.shape[1]))
    for _ in range(1000):
        weights += step * np.nan_to_num(y - weights @ z.T) @ z / len(x)
        norms = np.maximum(np.linalg.norm(weights[:, 1:], axis=0), 1e-300)
        weights[:, 1:] *= np.maximum(1 - step * alpha * penalty / norms, 0)
        weights[:, 1:] /= 1 + step * (1 - alpha) * penalty
    return weights[:, 1:] / scale, weights[:, 0] - weights[:, 1:] @ (centre / scale)


@given(
    shape=st.tuples(st.integers(15, 60), st.integers(1, 90), st.integers(1, 5)),
    gaps=st.sampled_from([0, 0.2, 0.7]),
    alpha=st.sampled_from([1, 0.5, 0.1]),
    step=st.integers(1, 60),
    seed=st.integers(0, 99),
)
def test_a_solution_is_optimal_for_the_measured_responses(shape, gaps, alpha, step, seed):
    x, y = simulate(*shape, gaps, seed)
    inputs = inputs_of(x)
    fold = fold_of(inputs)
    x, y = x[fold.training], y[:, fold.training]
    problem = Problem.of(Design.of(inputs, fold), y, quietly)
    solution = problem.solve(Tuning(alpha, problem.tune(alpha).penalties, -np.eye(100)[step] + 1))
    models, spreads = solution.fitted(), np.nanstd(y, axis=1, keepdims=True)
    fitted = np.array([m.predict(x[:, m.kept], np.zeros(len(x), int)) for m in models])
    residuals = np.nan_to_num(y - fitted) / spreads
    weights = np.array([slopes(m, x.shape[1]) for m in models]) * x.std(axis=0) / spreads
    pulls = residuals @ (x / x.std(axis=0)) / len(x) - (1 - alpha) * solution.penalty * weights
    norms, lasso = np.linalg.norm(weights, axis=0), alpha * solution.penalty
    assert_allclose(residuals.mean(axis=1), 0, atol=1e-5)
    assert_allclose(
        pulls[:, norms > 0], lasso * weights[:, norms > 0] / norms[norms > 0], atol=1e-4
    )
    assert (np.linalg.norm(pulls[:, norms == 0], axis=0) < lasso + 1e-4).all()


@pytest.mark.parametrize("rows", [256, 9])
def test_inner_errors_with_gaps_are_those_of_plain_refitting(monkeypatch, rows):
    monkeypatch.setattr(path, "_ROWS", rows)
    x, y = simulate(45, 6, 3, gaps=0.3)
    inputs = inputs_of(x)
    fold = fold_of(inputs)
    x, y = x[fold.training], y[:, fold.training]
    tuning = Problem.of(Design.of(inputs, fold), y, quietly).tune(0.5)
    y = (y - np.nanmean(y, axis=1, keepdims=True)) / np.nanstd(y, axis=1, keepdims=True)
    expected = 0
    for out in np.split(np.arange(len(x)), fold.bounds[1:-1]):
        kept = np.delete(x, out, 0), np.delete(y, out, 1)
        weights, intercepts = plain_fit(*kept, 0.5, tuning.penalties[20])
        expected += np.nansum((y[:, out] - intercepts[:, None] - weights @ x[out].T) ** 2)
    assert tuning.errors[20] == pytest.approx(expected, rel=1e-3)


def test_a_drug_measured_on_unusual_lines_keeps_its_slope():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 5))
    y = 2 * x[:, 0] + 0.2 * rng.normal(size=(2, 200))
    y[1, x[:, 0] < 0] = np.nan
    inputs = inputs_of(x)
    models = fit_drugs(MODELS["group-lasso"], inputs, fold_of(inputs), y)
    assert [slopes(model, 5)[0] for model in models] == pytest.approx([2, 2], abs=0.1)


def test_the_order_of_drugs_changes_nothing():
    x, y = simulate(50, 30, 5, gaps=0.2)
    inputs = inputs_of(x)
    forward, backward = (
        predict_drugs(MODELS["group-lasso"], inputs, fold_of(inputs), responses)
        for responses in (y, y[::-1])
    )
    assert (forward == backward[::-1]).all()


def test_groups_join_drugs_through_shared_targets():
    groups = target_groups([{"a"}, set(), {"b"}, {"c"}, {"a", "b"}, set()])
    assert [group.tolist() for group in groups] == [[0, 2, 4], [1], [3], [5]]


def test_drugs_of_one_target_share_markers_and_a_drug_alone_gets_the_lasso():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 40))
    y = x[:, [0, 5, 0, 9]].T + 0.5 * rng.normal(size=(4, 80))
    inputs = replace(inputs_of(x), targets=[{"mek"}, {"egfr"}, {"mek"}, set()])
    fold = fold_of(inputs)
    models = fit_drugs(MODELS["group-lasso-targets"], inputs, fold, y)
    assert [model.kept[np.abs(model.weights).argmax()] for model in models] == [0, 5, 0, 9]
    assert models[0].kept.tolist() == models[2].kept.tolist() != models[1].kept.tolist()
    alone = fit_drugs(MODELS["lasso"], inputs, fold, y[[3]])[0]
    assert_allclose(slopes(models[3], 40), slopes(alone, 40))


def test_a_path_ends_when_a_fit_has_no_room_for_more_features(monkeypatch):
    x, y = simulate(60, 80, 2, gaps=0)
    inputs = inputs_of(x)
    fold = fold_of(inputs)
    problem = Problem.of(Design.of(inputs, fold), y[:, fold.training], quietly)
    whole = problem.tune(1).errors
    monkeypatch.setattr(path, "_SLOT_BYTES", 16 * 2 * 10 * 12)
    short = problem.tune(1).errors
    assert 2 < short.size < whole.size
    assert_allclose(short[:-1], whole[: short.size - 1], rtol=1e-3)


def test_one_patients_lines_leave_nothing_to_tune_on():
    x, y = simulate(12, 4, 1, gaps=0)
    fold = Fold(np.arange(2, 12), np.array([0, 10]), np.arange(2))
    for name in ("lasso", "elastic-net", "ridge"):
        predicted = predict_drugs(MODELS[name], inputs_of(x), fold, y)
        assert_allclose(predicted, y[0, 2:].mean(), atol=0.1)
