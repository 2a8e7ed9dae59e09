from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, spearmanr

from theramark.methods.folds import nested_folds
from theramark.methods.permutation import ENOUGH_HITS, Shuffler, draw_null
from theramark.methods.scores import spearman, spearman_interval
from theramark.methods.significance import benjamini_hochberg, permutation_p_values, raised_caps

patient_lists = st.lists(st.integers(0, 25), min_size=12, max_size=50).filter(
    lambda patients: len(set(patients)) > 5
)


@given(patient_lists, st.integers(3, 20))
def test_a_patient_stays_in_one_outer_and_one_inner_fold(patients, count):
    patients = np.array(patients)
    folds = nested_folds(patients, count, np.random.default_rng(0))
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(patients.size))
    for fold in folds:
        parts = [fold.held_out, *(fold.training[a:b] for a, b in pairwise(fold.bounds))]
        assert sum(map(len, parts)) == patients.size
        assert all(map(len, parts))
        assert sum(len(set(patients[part])) for part in parts) == len(set(patients))


@given(patient_lists, st.integers(1, 3))
def test_shuffles_move_whole_patients_within_tissue(patients, tissue_count):
    patients, rng = np.array(patients), np.random.default_rng(0)
    tissues = rng.integers(tissue_count, size=patients.size)
    for order in Shuffler(patients, tissues).draw(5, rng):
        assert sorted(order) == list(range(patients.size))
        assert (tissues[order] == tissues).all()
        assert len(set(zip(patients, patients[order], strict=True))) == len(set(patients))


def test_every_exchange_is_equally_likely():
    shuffler = Shuffler(np.array([0, 0, 1, 1, 2, 3, 4]), np.zeros(7, int))
    _, counts = np.unique(
        shuffler.draw(12_000, np.random.default_rng(0)), axis=0, return_counts=True
    )
    assert counts == pytest.approx(np.full(2 * 6, 1000), rel=0.12)


def test_skipping_shuffles_continues_the_same_stream():
    shuffler, rng = Shuffler(np.arange(9) // 2, np.zeros(9, int)), np.random.default_rng(0)
    shuffler.skip(7, rng)
    whole = shuffler.draw(12, np.random.default_rng(0))
    np.testing.assert_array_equal(shuffler.draw(5, rng), whole[7:])


def test_early_stop_ends_exactly_at_the_last_hit_wanted():
    scores = np.random.default_rng(0).random(5000)
    null = draw_null(np.random.default_rng(0).random, 0.98, 5000, ENOUGH_HITS)
    np.testing.assert_array_equal(
        null, scores[: np.flatnonzero(scores >= 0.98)[ENOUGH_HITS - 1] + 1]
    )


def test_ties_but_for_rounding_count_against_the_real_data():
    assert draw_null(lambda count: np.full(count, 0.3), 0.1 + 0.2, 999, 20).size == 20


def test_p_values_follow_their_formulas():
    p_values = permutation_p_values(
        observed=np.array([0.5, 0.5, -0.1, 0.0]),
        hits=np.array([0, 20, 0, 0]),
        shuffles=np.array([999, 80, 999, 999]),
        stopped=np.array([False, True, False, False]),
    )
    assert p_values.tolist() == [0.001, 0.25, 0.5, 0.5]


def adaptive_p_values(tails, rng):
    """Early stopping and raised caps, for tests whose shuffles hit with the chances `tails`."""
    hit_times = np.cumsum(rng.geometric(tails[:, None], (tails.size, ENOUGH_HITS)), axis=1)
    caps = np.full(tails.size, 49)
    while True:
        hits = (hit_times <= caps[:, None]).sum(axis=1)
        shuffles = np.minimum(caps, hit_times[:, -1])
        p_values = permutation_p_values(np.ones(tails.size), hits, shuffles, hits == ENOUGH_HITS)
        raised = raised_caps(p_values, hits, caps, 0.05)
        if (raised == caps).all():
            return p_values
        caps = raised


def test_p_values_stay_valid_under_early_stopping_and_raised_caps():
    rng = np.random.default_rng(0)
    p_values = np.array([adaptive_p_values(rng.random(100), rng) for _ in range(2000)])
    for level in (0.0005, 0.002, 0.01, 0.02, 0.04, 0.2, 0.5):
        error = np.sqrt(level / p_values.size)
        assert 0.7 * level < np.mean(p_values <= level) < level + 3 * error


def test_one_true_hit_among_545_passes():
    rng = np.random.default_rng(0)
    q_values = benjamini_hochberg(adaptive_p_values(np.r_[1e-9, rng.random(544)], rng))
    assert np.flatnonzero(q_values < 0.05).tolist() == [0]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_match_scipy(p_values):
    expected = false_discovery_control(p_values)
    np.testing.assert_allclose(benjamini_hochberg(np.array(p_values)), expected, atol=1e-15)


@given(st.integers(20, 60), st.integers(2, 40))
def test_spearman_matches_scipy_with_ties_blurred_by_rounding(lines, levels):
    rng = np.random.default_rng(lines)
    response, predicted = np.split(rng.integers(levels, size=(4, lines)).astype(float), [1])
    orders = np.array([rng.permutation(lines) for _ in predicted])
    expected = [
        spearmanr(p, response[0, o]).statistic for p, o in zip(predicted, orders, strict=True)
    ]
    blurred = predicted + 1e-14 * rng.normal(size=predicted.shape)
    np.testing.assert_allclose(spearman(blurred, response[0], orders), expected, atol=1e-12)


def test_responses_that_span_many_orders_of_magnitude_keep_their_ranks():
    logs = np.linspace(-20, 15, 40)
    predicted = logs + np.random.default_rng(0).normal(size=40)
    score = spearman(predicted[None], np.exp(logs), np.arange(40)[None])
    assert score == pytest.approx(spearmanr(predicted, logs).statistic)


def test_constant_predictions_score_zero():
    assert spearman(np.ones((1, 5)), np.arange(5.0), np.arange(5)[None]) == 0


def test_interval_matches_a_plain_resampling_of_patients():
    rng = np.random.default_rng(0)
    patients = np.arange(45) % 30
    response = rng.normal(size=45).round(1)
    predicted = response + rng.normal(size=(2, 45)).round(1)
    scores = []
    for drawn in np.random.default_rng(1).integers(30, size=(400, 30)):
        lines = np.concatenate([np.flatnonzero(patients == patient) for patient in drawn])
        scores += [spearmanr(p[lines].round(9), response[lines]).statistic for p in predicted]
    expected = np.quantile(np.reshape(scores, (400, 2)).mean(axis=1), [0.025, 0.975])
    interval = spearman_interval(predicted, response, patients, np.random.default_rng(1))
    np.testing.assert_allclose(interval, expected)


@pytest.mark.parametrize("limit", [0.01, 0.05, 0.1])
def test_a_q_value_that_is_exactly_at_a_limit_meets_it(limit):
    for tests in range(1, 200):
        assert (benjamini_hochberg(np.full(tests, limit)) == limit).all()
