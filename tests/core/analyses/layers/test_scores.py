from functools import cache, partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from sklearn.cross_decomposition import PLSRegression

from tests.core.analyses.layers.runs import screen
from theramark.methods.fold_scores import margin, spearman_within_folds, variance_explained
from theramark.methods.folds import Fold, hold_out, nested_folds
from theramark.methods.held_out import LEAST_MEASURED, near_cohorts, predict_fold, weighted_by_error
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.pls.model import PLS


def plain_scores(y, predicted, repeats, patients, without=None):
    ranks = stats.rankdata(y, nan_policy="omit")
    right = gaps = sse = sst = 0
    for folds, p in zip(repeats, predicted, strict=True):
        for fold in folds:
            lines = [i for i in fold.held_out if patients[i] != without and np.isfinite(y[i])]
            sse += ((y[lines] - p[lines]) ** 2).sum()
            sst += ((y[lines] - np.nanmean(y[fold.training])) ** 2).sum()
            for i, j in combinations(lines, 2):
                if patients[i] != patients[j]:
                    right += (ranks[i] - ranks[j]) * np.sign(p[i] - p[j])
                    gaps += abs(ranks[i] - ranks[j])
    return right / gaps, 1 - sse / sst


def test_scores_and_shifts_are_those_of_leaving_each_patient_out():
    rng, patients = np.random.default_rng(0), np.arange(24) * 2 // 3
    y = rng.integers(9, size=(2, 24)).astype(float)
    y[0, [3, 7]] = np.nan
    predicted = rng.integers(5, size=(2, 2, 24)).astype(float)
    repeats = [nested_folds(patients, 3, rng) for _ in range(2)]
    for which, score in enumerate((spearman_within_folds, variance_explained)):
        found = score(y, predicted, repeats, patients)
        for drug in range(2):
            whole, *left = (
                plain_scores(y[drug], predicted[:, drug], repeats, patients, patient)[which]
                for patient in [None, *range(16)]
            )
            assert found.values[drug] == pytest.approx(whole)
            np.testing.assert_allclose(found.shifts[drug], np.array(left) - whole, atol=1e-12)


def test_one_fold_gives_spearmans_correlation():
    y, noise = np.random.default_rng(0).normal(size=(2, 1, 30))
    everything = [[Fold(np.arange(0), np.arange(1), np.arange(30))]]
    found = spearman_within_folds(y, (y + noise)[None], everything, np.arange(30))
    assert found.values[0] == pytest.approx(stats.spearmanr(y[0], (y + noise)[0]).statistic)


def test_predicting_the_mean_scores_zero_where_pooling_is_negative():
    rng = np.random.default_rng(0)
    y, predicted, folds = (
        rng.normal(size=(1, 60)),
        np.empty((1, 1, 60)),
        nested_folds(np.arange(60), 10, rng),
    )
    for fold in folds:
        predicted[..., fold.held_out] = y[0, fold.training].mean() + 1e-15 * y[0, fold.held_out]
    assert stats.spearmanr(y[0], predicted[0, 0]).statistic < -0.15
    for score in (spearman_within_folds, variance_explained):
        assert score(y, predicted, [folds], np.arange(60)).values[0] == pytest.approx(0)


def test_intervals_cover_no_difference_though_drugs_and_repeats_are_copies():
    """Neither layer predicts, which is where an interval without the allowance fails."""
    missed, naive, patients = 0, 0, np.arange(60)
    for seed in range(150):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(2, 60, 4)), np.tile(rng.normal(size=60), (3, 1))
        folds, predicted = nested_folds(patients, 5, rng), np.empty((2, 2, 3, 60))
        for fold in folds:
            slopes = (y[0, fold.training] - y[0, fold.training].mean()) @ x[:, fold.training]
            guesses = np.einsum("slf,sf->sl", x[:, fold.held_out], slopes)
            predicted[..., fold.held_out] = guesses[:, None, None]
        one, other = (spearman_within_folds(y, p, [folds] * 2, patients) for p in predicted)
        gain = abs(one.values.mean() - other.values.mean())
        half = margin((one.shifts - other.shifts).mean(axis=0), 60, 0.05)
        missed, naive = missed + (gain > half), naive + (gain > half / np.sqrt(2))
    assert 1 <= missed <= 10 < naive


@given(arrays(bool, (8, 20), elements=st.sampled_from([True] * 5 + [False]), fill=st.nothing()))
def test_every_drug_keeps_its_lines_and_has_most_of_its_cohorts(measured):
    cohorts = near_cohorts(measured)
    assert sorted(np.concatenate([drugs for drugs, _ in cohorts])) == list(range(8))
    for drugs, lines in cohorts:
        np.testing.assert_array_equal(measured[drugs].any(axis=0), lines)
        assert (measured[drugs].sum(axis=1) >= LEAST_MEASURED * lines.sum()).all()


def without_gaps(fold, measured):
    """The fold with the same inner folds, less the lines that are not measured."""
    kept = measured[fold.training]
    bounds = np.unique(np.append(0, np.cumsum(kept))[fold.bounds])
    return Fold(fold.training[kept], bounds, fold.held_out)


@pytest.mark.parametrize(("model", "layer"), [("tree", "mut"), ("tree", "rppa"), ("tissue", "rna")])
def test_a_missing_response_is_left_out_of_training(model, layer):
    panel, model = screen(120, drugs=5, tissue=2, gaps=0.13), MODELS[model]
    carriers = panel.layers["mut"].values["G0"].to_numpy()
    inputs, y = Inputs.of(panel, [layer]), panel.response.to_numpy().T + 4 * carriers
    fold = hold_out(inputs.patients, np.arange(20), np.random.default_rng(0))
    expected = [
        model.prepare(inputs, without_gaps(fold, np.isfinite(row))).predict(row[None].copy())[0][0]
        for row in y
    ]
    np.testing.assert_allclose(predict_fold(model, inputs, fold, y, lambda: None), expected)


@pytest.mark.parametrize(("lines", "features"), [(120, 3), (120, 30), (30, 60), (16, 200)])
def test_pls_around_gaps_is_scikit_learns_on_the_measured_lines(lines, features):
    panel = screen(lines, drugs=3, gaps=0.1, features=features)
    values = panel.layers["rppa"].values
    values += 3 * values.to_numpy()[:, -1:]
    inputs, y = Inputs.of(panel, ["rppa"]), panel.response.to_numpy().T.copy()
    fold = hold_out(inputs.patients, np.arange(4), np.random.default_rng(0))
    x = values.to_numpy() / values.iloc[fold.training].std().to_numpy()

    def guess(response, size, training, tested):
        return (
            PLSRegression(size, scale=False).fit(x[training], response[training]).predict(x[tested])
        )

    def inner_error(response, size, own):
        return sum(
            (
                (guess(response, size, np.setdiff1d(own.training, part), part) - response[part])
                ** 2
            ).sum()
            for part in np.split(own.training, own.bounds[1:-1])
        )

    for response, found in zip(y, predict_fold(PLS, inputs, fold, y, lambda: None), strict=True):
        own, size = without_gaps(fold, np.isfinite(response)), 1
        error = cache(partial(inner_error, response, own=own))
        while size < min(10, features, own.training.size - 3) and error(size + 1) < error(size):
            size += 1
        np.testing.assert_allclose(found, guess(response, size, own.training, own.held_out), 1e-7)


def test_late_integration_weighs_by_inverse_error():
    predictions = [np.full((2, 1), 1.0), np.full((2, 1), 5.0)]
    found = weighted_by_error(predictions, [np.array([1.0, 0]), np.array([3.0, 0])])
    np.testing.assert_allclose(found[:, 0], [2, 3])
