"""Likeness against plain linear algebra, SciPy, every permutation and scikit-learn."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.manifold import trustworthiness

from theramark.arrays import unit_rows
from theramark.methods.mechanism.groups import group_p_values
from theramark.methods.mechanism.layout import map_places
from theramark.methods.mechanism.likeness import Likeness, Metric, shuffled_shape
from theramark.methods.mechanism.profiles import Profiles
from theramark.methods.mechanism.wild import tamed, wild_lines


def screen(treatments=200, lines=50, gaps=0.2):
    """Simulated: general sensitivity, and ten groups of skewed treatments. Also the groups."""
    rng, groups = np.random.default_rng(0), np.arange(treatments) % 10
    values = rng.normal(size=lines) + rng.exponential(size=(10, lines))[groups]
    values += rng.normal(0, 0.5, values.shape)
    values[rng.random(values.shape) < gaps] = np.nan
    return values, groups


def prepared(values):
    profiles = Profiles.of(values, np.zeros(len(values), bool))
    return profiles, Metric.of(profiles, profiles.general, len(values))


def likeness_of(sensitivity, metric):
    return Likeness(sensitivity, np.zeros(sensitivity.size, np.int64), metric)


def plainly_standardised(rows):
    scores = stats.zscore(rows, axis=-1, nan_policy="omit").clip(-1.5, 5)
    return stats.zscore(scores, axis=-1, nan_policy="omit")


def test_profiles_are_clipped_z_scores_and_general_sensitivity_fills_their_gaps():
    values, _ = screen(30)
    values[0], values[1, 9:] = 0.1, np.nan
    profiles, _ = prepared(1e4 + values)
    assert profiles.testable.tolist() == [False, False] + [True] * 28
    assert not profiles.values[:2].any()
    expected = pd.DataFrame(plainly_standardised(values[2:]))
    level = plainly_standardised(np.nanmean(stats.zscore(values[2:], 1, nan_policy="omit"), 0))
    slopes = (expected * level).sum(axis=1) / ((expected.notna() * level**2).sum(axis=1) + 1)
    expected = expected.fillna(pd.DataFrame(np.outer(slopes, level)))
    np.testing.assert_allclose(profiles.values[2:], expected, atol=1e-4)


@pytest.mark.parametrize(("treatments", "tolerance"), [(15, 1e-4), (200, 0.05)])
def test_similarity_is_the_correlation_under_the_screens_covariance(treatments, tolerance):
    """With few treatments no pattern is dropped, so it is exact."""
    values, _ = screen(treatments)
    profiles, metric = prepared(values)
    drug = np.nan_to_num(values[0]) + np.random.default_rng(1).normal(size=50)
    x, y = profiles.values.astype(float), plainly_standardised(drug)
    fixed = np.vstack([np.ones(50), profiles.general]).T
    beyond = x - x @ fixed @ np.linalg.pinv(fixed)
    squares, patterns = np.linalg.eigh(beyond.T @ beyond)
    shared = patterns * (squares - 50).clip(0) @ patterns.T
    inverse = np.linalg.inv(np.eye(50) + shared / (treatments + 50))
    inverse -= inverse @ fixed @ np.linalg.solve(fixed.T @ inverse @ fixed, fixed.T @ inverse)
    expected = x @ inverse @ y / np.sqrt(np.vecdot(x @ inverse, x) * (y @ inverse @ y))
    found = likeness_of(drug, metric).matches(profiles.values)
    np.testing.assert_allclose(found.similarity, expected, atol=tolerance)
    degrees = 49 - fixed.shape[1]
    left = np.mean((y - fixed @ np.linalg.lstsq(fixed, y)[0]) ** 2)
    t = found.similarity * np.sqrt(degrees / (1 - found.similarity**2))
    tail = stats.t.sf(t / np.sqrt(1 + degrees * (1 - left) / left / treatments**1.5), degrees)
    assert (found.p_values >= tail * (1 - 1e-4)).all()
    np.testing.assert_allclose(found.p_values[tail > 0.06], tail[tail > 0.06], rtol=1e-4)


@pytest.mark.parametrize("treatments", [1, 3, 9, 10, 20, 40, 100])
def test_a_neighbour_is_about_as_alike_as_by_pearson_in_a_screen_of_any_size(treatments):
    rng = np.random.default_rng(4)
    values = rng.normal(size=(treatments, 120))
    drug = values[0] + 0.7 * rng.normal(size=120)
    values *= np.append(2.5, rng.uniform(0.5, 2.5, treatments - 1))[:, None]
    profiles, metric = prepared(values)
    found = likeness_of(drug, metric).matches(profiles.values)
    assert found.similarity[0] == pytest.approx(stats.pearsonr(drug, values[0])[0], abs=0.08)
    assert found.p_values[0] < 1e-8


def test_general_sensitivity_that_a_few_drugs_show_poorly_is_no_likeness_in_many_lines():
    rng, found = np.random.default_rng(5), []
    for general in rng.normal(size=(40, 400)):
        values = rng.uniform(0.3, 1.2, (12, 1)) * general + rng.normal(size=(12, 400))
        profiles, metric = prepared(values)
        likeness = likeness_of(general + 0.5 * rng.normal(size=400), metric)
        found.append(likeness.matches(profiles.values).p_values.min() <= 0.05 / 12)
    assert np.mean(found) <= 0.05


def test_lines_that_really_respond_to_a_family_of_drugs_are_not_wild():
    values = np.random.default_rng(6).normal(size=(12, 60))
    values[:, :3] += 12
    assert not wild_lines(values).any()
    np.testing.assert_array_equal(tamed(values), values)


def test_the_shape_under_shuffling_is_that_of_every_order():
    rows = np.random.default_rng(0).lognormal(size=(4, 7))
    own, *others = unit_rows(rows - rows.mean(axis=1, keepdims=True))
    sums = np.array(others) @ np.array(list(permutations(own))).T
    expected = stats.skew(sums, axis=1), stats.kurtosis(sums, axis=1)
    np.testing.assert_allclose(shuffled_shape(np.array(others), own), expected)


@pytest.mark.parametrize("null", ["normal", "skewed", "capped", "general"])
def test_chance_gives_small_p_values_no_more_often_than_they_say(null):
    values, groups = screen()
    (profiles, metric), rng = prepared(values), np.random.default_rng(2)
    alone, together = [], []
    for noise in rng.normal(size=(150, 50)):
        general = np.nanmedian(values, axis=0) if null == "general" else 0
        shaped = {"skewed": np.exp(noise), "capped": noise.clip(1), "general": general + noise / 2}
        likeness = likeness_of(shaped.get(null, noise), metric)
        matches = likeness.matches(profiles.values)
        alone.append(matches.p_values)
        together.append(group_p_values(likeness, profiles.values, matches, groups, np.arange(200)))
    for p_values in (alone, together):
        assert np.mean(np.array(p_values) <= 0.01) <= 0.015


def test_members_add_up_but_copies_of_one_do_not():
    rng = np.random.default_rng(3)
    shared = rng.normal(size=200)
    values = rng.normal(size=(100, 200))
    values[:8] += 0.4 * shared
    profiles, metric = prepared(values)
    likeness = likeness_of(shared + rng.normal(size=200), metric)
    alone = likeness.matches(profiles.values)
    groups, members = np.repeat([0, 1], 8), np.append(np.arange(8), np.zeros(8, int))
    distinct, copies = group_p_values(likeness, profiles.values, alone, groups, members)
    assert distinct < alone.p_values[:8].min() / 10
    assert copies == pytest.approx(alone.p_values[0], rel=1e-3)


def test_the_map_keeps_neighbours_together():
    values, _ = screen(100, gaps=0)
    values -= values.mean(axis=0)
    assert trustworthiness(values, map_places(values), metric="cosine") > 0.97
    assert np.isfinite(map_places(np.ones((6, 20)))).all()
