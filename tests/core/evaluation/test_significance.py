"""p-values, their correction for many tests, and when there were too few shuffles to tell."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from theramark.evaluation.significance import (
    ENOUGH_HITS,
    Families,
    permutation_p_values,
    too_few_shuffles,
)
from theramark.methods.significance import passes


def families(count, size):
    return Families(np.repeat(np.arange(count), size), dict.fromkeys(range(count), size))


def corrected(p_values):
    """Of families by tests."""
    grouped = families(*p_values.shape)
    return grouped.corrected(grouped.q_values(p_values.ravel())).reshape(p_values.shape)


def test_p_values_follow_their_formulas():
    p_values = permutation_p_values(
        observed=[0.5, 0.5, -0.1, 0.0],
        hits=[0, 20, 0, 0],
        shuffles=[999, 80, 999, 999],
        stopped=[False, True, False, False],
    )
    assert p_values.tolist() == [0.001, 0.25, 0.5, 0.5]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_one_family_or_families_of_one_give_benjamini_hochberg(p_values):
    for shape in ((1, -1), (-1, 1)):
        found = corrected(np.reshape(p_values, shape)).ravel()
        np.testing.assert_allclose(found, false_discovery_control(p_values), atol=1e-14)


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 8))
def test_what_passes_is_what_benjamini_and_bogomolov_select(seed, count, size):
    p_values = np.random.default_rng(seed).random((count, size)) ** 5
    q_values = false_discovery_control(p_values, axis=1)
    selected = false_discovery_control(q_values.min(axis=1)) <= 0.05
    expected = selected[:, None] & (q_values <= 0.05 * selected.mean())
    np.testing.assert_array_equal(passes(corrected(p_values)), expected)


def test_a_family_whose_tests_all_failed_still_counts():
    assert Families(["a"], {"a": 1, "b": 3}).corrected(np.array([0.02])).item() == 0.04


def adaptive_p_values(tails, grouped, rng):
    """Early stopping and raised caps, for tests whose shuffles hit with the chances `tails`."""
    hit_times = np.cumsum(rng.geometric(tails[:, None], (tails.size, ENOUGH_HITS)), axis=1)
    caps = np.full(tails.size, 49)
    while True:
        hits = (hit_times <= caps[:, None]).sum(axis=1)
        shuffles = np.minimum(caps, hit_times[:, -1])
        p_values = permutation_p_values(np.ones(tails.size), hits, shuffles, hits == ENOUGH_HITS)
        raised = grouped.raised_caps(p_values, hits, caps)
        if (raised == caps).all():
            return p_values
        caps = raised


def test_p_values_stay_valid_under_early_stopping_and_raised_caps():
    rng, grouped = np.random.default_rng(0), families(2, 50)
    p_values = np.array([adaptive_p_values(rng.random(100), grouped, rng) for _ in range(2000)])
    for level in (0.0005, 0.002, 0.01, 0.02, 0.04, 0.2, 0.5):
        error = np.sqrt(level / p_values.size)
        assert 0.7 * level < np.mean(p_values <= level) < level + 3 * error
    headlines = [passes(corrected(run.reshape(2, 50))).any() for run in p_values]
    assert 0.015 < np.mean(headlines) < 0.06


@pytest.mark.parametrize("layers", [1, 8])
def test_one_true_effect_among_545_drugs_passes(layers):
    rng = np.random.default_rng(0)
    tails = np.r_[1e-12, rng.random(545 * layers - 1)]
    p_values = adaptive_p_values(tails, families(layers, 545), rng)
    assert np.flatnonzero(passes(corrected(p_values.reshape(layers, -1)))).tolist() == [0]


@pytest.mark.parametrize(
    ("score", "p", "q", "most", "expected"),
    [
        (0.4, 1 / 40, 0.2, 39, True),
        (0.4, 1 / 40, 0.05, 39, False),
        (0.4, 3 / 40, 0.2, 39, False),
        (0.4, 3 / 10, 0.3, 9, True),
        (-0.1, 5 / 10, 0.5, 9, False),
        (0.4, 2 / 20, 0.1, 19, False),
    ],
)
def test_too_few_shuffles(score, p, q, most, expected):
    assert too_few_shuffles(score, p, q, most) == expected
