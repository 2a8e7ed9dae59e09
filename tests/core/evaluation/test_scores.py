"""The scores against their definitions, and their intervals against planted truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import r2_score

from tests.core.analyses.predict.simulated import planted, two_tissues
from tests.core.evaluation.plain import cohort_of, scores_from
from theramark.evaluation import scores
from theramark.evaluation.prediction import cross_predict
from theramark.evaluation.scores import SCORES, Score
from theramark.evaluation.splits import NO_FOLD, GivenFolds, PatientFolds
from theramark.methods.models.catalogue import MODELS
from theramark.methods.ranks import spearman

FOLDS = PatientFolds(4, 2, 0)


def held_out(model, seed=0, **samples):
    x, y = planted(drugs=2)
    y[np.random.default_rng(seed).random(y.shape) < 0.2] = np.nan
    cohort = cohort_of(x, y.round(1), tissue=two_tissues(), **samples)
    return cross_predict(MODELS[model], cohort, FOLDS)


@pytest.mark.parametrize("model", ["pls", "tree", "tissue", "pls2"])
def test_each_score_follows_from_the_predictions(model):
    held = held_out(model)
    for row, (_, rows) in enumerate(pd.DataFrame(held.columns()).groupby("drug")):
        expected = scores_from(rows)
        expected["r2"] = r2_score(rows["observed"], rows["predicted"])
        found = {name: score(held).values[row] for name, score in SCORES.items()}
        assert found == pytest.approx(expected.to_dict(), abs=1e-9)


def test_concordance_counts_pairs_within_folds_and_ties_as_half():
    held = held_out("tree")
    right = pairs = 0
    for _, fold in pd.DataFrame(held.columns()).query("drug == 'd0'").groupby(["repeat", "fold"]):
        observed, predicted = fold[["observed", "predicted"]].to_numpy().T
        ahead = np.subtract.outer(predicted, predicted)[np.greater.outer(observed, observed)]
        right, pairs = right + (ahead > 0).sum() + (ahead == 0).sum() / 2, pairs + ahead.size
    assert scores.concordance(held)[0] == pytest.approx(right / pairs)


def test_a_model_that_knows_nothing_scores_zero_but_for_the_pooled_score():
    x, y = planted(drugs=40)
    held = cross_predict(MODELS["pls"], cohort_of(np.ones_like(x), y), FOLDS)
    assert not scores.spearman_within_folds(held).values.any()
    assert not scores.pve(held).values.any()
    assert scores.spearman(held).values.mean() < -0.15


@pytest.mark.parametrize("name", ["spearman_within_folds", "pve"])
def test_a_shift_is_the_change_on_leaving_a_patient_out(name):
    held = held_out("pls", patient=np.arange(48) // 3)
    score = SCORES[name](held)
    for column, patient in enumerate(score.groups):
        fold_of = np.where(held.groups == patient, NO_FOLD, held.fold_of)
        without = SCORES[name](replace(held, fold_of=fold_of)).values
        np.testing.assert_allclose(score.shifts[:, column], without - score.values, atol=1e-12)


def test_the_pooled_scores_shifts_are_near_those_of_ranking_again():
    held = cross_predict(MODELS["pls"], cohort_of(*planted(lines=120, drugs=2)), FOLDS)
    score = scores.spearman(held)
    for row in range(2):
        kept = [np.arange(120) != line for line in range(120)]
        again = [spearman(held.predicted[row][:, k], held.observed[row, k]).mean() for k in kept]
        assert score.shifts[row].std() == pytest.approx(np.std(again), rel=0.15)


@pytest.mark.parametrize("lines", [24, 96])
@pytest.mark.parametrize("name", ["spearman_within_folds", "pve"])
def test_intervals_on_noise_seldom_lie_above_zero(name, lines):
    x, y = np.split(np.random.default_rng(lines).normal(size=(lines, 320)), [20], axis=1)
    low, _ = SCORES[name](cross_predict(MODELS["pls"], cohort_of(x, y), FOLDS)).interval()
    assert (low > 0).mean() < 0.045


def test_the_mean_of_pve_pools_the_drugs():
    held = held_out("pls")
    errors, totals = scores.squared_errors(held)
    assert scores.pve(held).mean().values.item() == pytest.approx(1 - errors.sum() / totals.sum())


def test_a_model_does_not_differ_from_itself():
    score = scores.pve(held_out("pls"))
    assert np.abs((score - score).mean().interval()).max() == 0


def test_stacked_scores_share_the_patients_that_they_have_in_common():
    one = Score(np.array([0.2]), np.ones(1), np.array([[0.1, -0.1]]), np.array([3, 5]))
    other = Score(np.array([0.4]), np.ones(1), np.array([[0.3, -0.3]]), np.array([5, 9]))
    mean = Score.stack([one, other]).mean()
    assert mean.values.item() == pytest.approx(0.3)
    np.testing.assert_allclose(mean.shifts, [[0.05, 0.1, -0.15]])


def test_given_folds_are_left_out_whole():
    cohort = cohort_of(*planted(), batch=np.arange(48) % 6)
    held = cross_predict(MODELS["pls"], cohort, GivenFolds.by_column(cohort.panel, "batch", 1, 0))
    assert scores.pve(held).shifts.shape == (3, 6)


def test_folds_of_one_line_have_no_score_within_them():
    cohort = cohort_of(*planted(lines=12), own=np.arange(12))
    held = cross_predict(MODELS["pls"], cohort, GivenFolds.by_column(cohort.panel, "own", 1, 0))
    assert np.isnan(scores.spearman_within_folds(held).values).all()
    assert np.isfinite(scores.spearman(held).interval()).all()


@given(st.integers(20, 60), st.integers(2, 40))
def test_spearman_matches_scipy_with_gaps_and_with_ties_blurred_by_rounding(lines, levels):
    rng = np.random.default_rng(lines)
    one, other = 1.0 + rng.integers(levels, size=(2, lines))
    expected = spearmanr(one[3:], other[3:]).statistic
    one[:3] = other[:3] = np.nan
    assert spearman(one + 1e-14 * rng.normal(size=lines), other) == pytest.approx(expected)


def test_responses_that_span_many_orders_of_magnitude_keep_their_ranks():
    logs = np.linspace(-20, 15, 40)
    predicted = logs + np.random.default_rng(0).normal(size=40)
    assert spearman(predicted, np.exp(logs)) == pytest.approx(spearmanr(predicted, logs).statistic)
    assert spearman(np.ones(40), logs) == 0
