"""Choosing lines against brute force, and simulated power against its formula."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct

from theramark.methods.line_choice.contrast import contrasting_lines, marker_scores
from theramark.methods.line_choice.power import Trial, detectable_effect, simulated_power
from theramark.methods.line_choice.spanning import (
    MEAN_VARIANCE,
    NOISE,
    line_kernel,
    map_of,
    spanning_order,
)


def test_the_kernel_is_that_of_standardised_features_whatever_their_gaps_and_units():
    rng = np.random.default_rng(0)
    values = rng.normal(5, 1, (30, 600)) * rng.uniform(0.01, 100, 600)
    values[rng.random(values.shape) < 0.1] = np.nan
    values[:, 0], values[:, 1], values[3, 2] = 0.1, np.nan, 1e9
    rows = np.array([*range(29, 4, -1), 3, -1])
    table = pd.DataFrame(values[:, 2:]).reindex(rows)
    scores = ((table - table.mean()) / table.std(ddof=0)).clip(-4, 4).fillna(0).to_numpy()
    expected = scores @ scores.T
    kernel = line_kernel(values, rows)
    np.testing.assert_allclose(kernel, expected * 26 / expected.trace(), atol=1e-10)


def test_the_map_is_the_principal_components():
    values = stats.zscore(np.random.default_rng(0).normal(size=(15, 6)))
    places = map_of(line_kernel(values, np.arange(15)))
    expected = PCA(2).fit_transform(values) / np.sqrt(6)
    np.testing.assert_allclose(np.abs(places), np.abs(expected), atol=1e-10)


def variances_given(points, lines):
    """Each line's posterior variance. The points have length 1, so products are correlations."""
    if not lines:
        return np.full(len(points), 1 + MEAN_VARIANCE)
    kernel = DotProduct(np.sqrt(MEAN_VARIANCE))
    process = GaussianProcessRegressor(kernel, alpha=NOISE, optimizer=None)
    return process.fit(points[lines], np.zeros(len(lines))).predict(points, True)[1] ** 2


@pytest.mark.parametrize("seed", range(3))
def test_each_line_lowers_the_variance_of_the_others_most(seed):
    points = np.random.default_rng(seed).normal(size=(9, 4))
    candidates = np.arange(9) != 4
    order = spanning_order(points @ points.T, 5, candidates, np.arange(9), included=[7])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    expected = [7]
    while len(expected) < 5:
        before = variances_given(points, expected)
        gains = {
            line: np.delete(before - variances_given(points, lines), lines).sum()
            for line in set(np.flatnonzero(candidates)) - set(expected)
            for lines in [[*expected, line]]
        }
        expected.append(max(gains, key=gains.get))
    assert order == expected


def test_the_greedy_lines_are_near_the_best_of_all_sets():
    rng = np.random.default_rng(0)
    points = np.eye(3).repeat(3, axis=0) + rng.normal(0, 0.2, (9, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    order = spanning_order(points @ points.T, 3, np.ones(9, bool), np.arange(9))
    left = {
        lines: variances_given(points, list(lines)).sum() for lines in combinations(range(9), 3)
    }
    assert sorted(line // 3 for line in order) == [0, 1, 2]
    assert left[tuple(sorted(order))] <= 1.1 * min(left.values())


def test_a_patient_gives_a_second_line_only_when_no_other_is_left():
    points = np.random.default_rng(0).normal(size=(12, 5))
    patients = np.array([0] * 9 + [1, 2, 3])
    order = spanning_order(points @ points.T, 20, np.ones(12, bool), patients)
    assert sorted(patients[order[:4]]) == [0, 1, 2, 3]
    assert sorted(order) == list(range(12))


def least_slope(scores, tissues, lines):
    x, groups = scores[lines], tissues[lines]
    dummies = np.equal.outer(groups, np.unique(groups)).astype(float)
    squares = ((x - dummies @ np.linalg.lstsq(dummies, x)[0]) ** 2).sum()
    degrees = len(lines) - dummies.shape[1] - 1
    return np.inf if squares < 1e-9 or degrees < 1 else REACH[degrees] / np.sqrt(squares)


REACH = {degrees: stats.t.ppf([0.975, 0.8], degrees).sum() for degrees in range(1, 9)}


@pytest.mark.parametrize("seed", range(8))
def test_the_lines_for_a_marker_are_the_best_of_all_sets(seed):
    rng = np.random.default_rng(seed)
    tissues, places = rng.integers(3, size=11), np.arange(11)
    scores = 1.0 * (rng.random(11) < 0.4) if seed % 2 else rng.normal(size=11) + tissues
    candidates, included, counts = places != 10, places < seed % 3, [5, 6, 8]
    designs = contrasting_lines(scores, tissues, counts, candidates, included, rng.random(11))
    given, free = places[included].tolist(), places[candidates & ~included]
    for count, lines in zip(counts, designs, strict=True):
        sets = combinations(free, count - len(given))
        best = min(least_slope(scores, tissues, [*given, *others]) for others in sets)
        assert len(set(lines)) == count
        assert set(given) <= set(lines) <= set(range(10))
        assert least_slope(scores, tissues, lines) == pytest.approx(best)


def test_of_equal_lines_the_least_odd_are_taken():
    scores, every = np.array([0.0, 1] * 4), np.ones(8, bool)
    odd = np.array([3.0, 0, 0, 3, 1, 2, 2, 1])
    (lines,) = contrasting_lines(scores, np.zeros(8, np.int64), [4], every, ~every, odd)
    assert sorted(lines) == [1, 2, 4, 7]


def test_a_wild_value_scores_as_the_highest_value_does():
    values = np.array([0.3, np.nan, 2.0, -1.0, 0.5])
    scores = marker_scores(values)
    np.testing.assert_array_equal(scores, marker_scores(np.where(values == 2, 1e12, values)))
    np.testing.assert_array_equal(np.argsort(scores), np.argsort(values))


def test_power_is_at_most_a_t_tests_and_not_far_below_it():
    trial, slopes = Trial(np.arange(40) % 2 * 1.0, np.arange(40) // 20), np.array([0, 0.6, 1, 1.6])
    found = simulated_power([trial], slopes, 100, np.random.default_rng(0))
    for power, limit in zip(found, (0.05, 0.0005), strict=True):
        formula = stats.nct.sf(stats.t.isf(limit / 2, 37), 37, slopes * np.sqrt(10))
        assert (formula - 0.07 < power).all()
        assert (power < formula + 0.03).all()


def test_the_detectable_effect_is_where_the_curve_first_reaches_four_in_five():
    effects = np.array([1.0, 2, 3])
    assert detectable_effect(effects, np.array([0.1, 0.7, 0.9])) == pytest.approx(2.5)
    assert detectable_effect(effects, np.array([0.9, 1, 1])) == 1
    assert np.isnan(detectable_effect(effects, np.array([0.1, 0.2, 0.79])))
