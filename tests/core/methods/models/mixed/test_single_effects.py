"""The sum of single effects against R's susieR, a plain version, and its own promises."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from theramark.methods.models.mixed.single_effects import (
    FOR_NAMING,
    FOR_PREDICTING,
    LEAST_CORRELATION,
    Prior,
    SingleEffects,
)

SUSIE = json.loads(Path(__file__).with_name("susie_answers.json").read_text())
SEEDS, PRIORS = st.integers(0, 10_000), st.sampled_from([FOR_NAMING, FOR_PREDICTING])


def fit(x, y, prior=FOR_NAMING, weights=None, unlisted=0.0):
    weights = np.full(x.shape[1], 1 / x.shape[1]) if weights is None else weights
    return SingleEffects.of(x.T @ x, x.T @ y, y @ y, y.size, weights, prior, unlisted)


def sets_of(effects):
    return sorted(members.tolist() for members in effects.credible_sets())


def simulated(seed, effects=(0.6, -0.5), lines=80, features=40, alike=0.9):
    """Features come in blocks of four, and the first blocks have a marker each."""
    rng = np.random.default_rng(seed)
    x = alike**0.5 * rng.normal(size=(lines, features // 4)).repeat(4, axis=1)
    x += (1 - alike) ** 0.5 * rng.normal(size=x.shape)
    planted = 4 * np.arange(len(effects)) + rng.integers(4, size=len(effects))
    return x, x[:, planted] @ np.array(effects) + 0.8 * rng.normal(size=lines), planted


def plain(x, y, weights, prior, effects, unlisted):
    """Wang et al.'s algorithm on the lines themselves. Returns each effect's chances and means."""
    lengths, variances = np.square(x).sum(axis=0), np.array(prior.variances)[:, None]
    (chances, means, squares), noise = np.zeros((3, effects, x.shape[1])), 1.0
    log_weights = np.log(np.minimum(weights, prior.most_for_a_feature) / variances.size)
    for _ in range(150):
        for effect in range(effects):
            slopes = x.T @ (y - x @ (means.sum(axis=0) - means[effect])) / lengths
            errors = noise / lengths
            logs = log_weights + norm.logpdf(slopes, scale=np.sqrt(errors + variances))
            logs -= norm.logpdf(slopes, scale=np.sqrt(errors))
            shares = np.exp(logs - logsumexp([*logs.flat, np.log(prior.absent + unlisted)]))
            kept = variances / (variances + errors)
            chances[effect], means[effect] = shares.sum(0), (shares * kept * slopes).sum(0)
            squares[effect] = (shares * (np.square(kept * slopes) + kept * errors)).sum(0)
        spread = squares.sum(axis=0) @ lengths - np.square(means @ x.T).sum()
        noise = (np.square(y - x @ means.sum(axis=0)).sum() + spread) / y.size
    return chances, means


@pytest.mark.parametrize("name", SUSIE)
def test_with_the_same_settings_inclusion_coefficients_and_sets_are_susiers(name):
    case, susie = SUSIE[name], SUSIE[name]["matched"]
    prior = Prior((0.1,), *case["absent"], *case["effects"])
    ours = fit(np.array(case["x"]).T, np.array(case["y"]), prior, np.array(case["weights"]))
    np.testing.assert_allclose(ours.inclusion, susie["inclusion"], atol=1e-4)
    np.testing.assert_allclose(ours.coefficients, susie["coefficients"], atol=2e-5)
    assert sets_of(ours) == sorted(susie["sets"])


@pytest.mark.parametrize("name", SUSIE)
def test_with_the_defaults_of_each_the_sets_are_susiers(name):
    case, susie = SUSIE[name], SUSIE[name]["defaults"]
    ours = fit(np.array(case["x"]).T, np.array(case["y"]))
    assert sets_of(ours) == sorted(susie["sets"])
    assert bool(susie["sets"]) == (name != "noise")
    for members in susie["sets"]:
        theirs = np.take(susie["inclusion"], members)
        np.testing.assert_allclose(ours.inclusion[members], theirs, atol=0.1)


@pytest.mark.parametrize("prior", [FOR_NAMING, FOR_PREDICTING])
@pytest.mark.parametrize("effects", [(), (0.6, -0.5)])
def test_a_mixture_of_prior_variances_is_the_plain_versions(prior, effects):
    x, y, _ = simulated(0, effects)
    weights = softmax(np.random.default_rng(0).normal(size=40))
    ours = fit(x, y, prior, weights, unlisted=0.3)
    chances, means = plain(x, y, weights, prior, len(ours.chances), unlisted=0.3)
    np.testing.assert_allclose(ours.inclusion, 1 - np.prod(1 - chances, axis=0), atol=1e-4)
    np.testing.assert_allclose(ours.coefficients, means.sum(axis=0), atol=2e-5)


@pytest.mark.parametrize("count", [1, 3, 7])
def test_effects_are_added_until_each_marker_has_its_own(count):
    x, y, planted = simulated(1, [0.5] * count, lines=400, alike=0.3)
    ours = fit(x, y)
    assert sets_of(ours) == planted[:, None].tolist()
    assert count < len(ours.chances) < FOR_NAMING.effects
    np.testing.assert_allclose(ours.effects[planted], 0.5, atol=0.13)


def test_a_marker_far_larger_than_the_prior_expects_has_one_set():
    x, y, planted = simulated(2, [5.0], lines=2000)
    assert sets_of(fit(x, y)) == [planted.tolist()]


@given(SEEDS, PRIORS)
def test_the_order_and_signs_of_features_change_nothing(seed, prior):
    x, y, _ = simulated(seed)
    rng = np.random.default_rng(seed)
    order, signs = rng.permutation(40), rng.choice([-1, 1], 40)
    one, other = fit(x, y, prior), fit(x[:, order] * signs, y, prior)
    np.testing.assert_allclose(other.inclusion, one.inclusion[order], atol=1e-4)
    np.testing.assert_allclose(other.coefficients, one.coefficients[order] * signs, atol=1e-4)
    assert sorted(sorted(order[members]) for members in sets_of(other)) == sets_of(one)


@given(SEEDS, st.integers(2, 200))
def test_copies_of_a_feature_share_its_chance_and_its_set(seed, copies):
    x, y, planted = simulated(seed, [1.0], alike=0.3)
    repeats = np.where(np.arange(40) == planted[0], copies, 1)
    one = fit(x, y)
    other = fit(x.repeat(repeats, axis=1), y, weights=(1 / (40 * repeats)).repeat(repeats))
    np.testing.assert_allclose(other.chances, (one.chances / repeats).repeat(repeats, 1), atol=1e-4)
    assert list(range(planted[0], planted[0] + copies)) in sets_of(other)


@given(SEEDS, PRIORS, st.integers(5, 80), st.floats(0, 0.999))
def test_chances_are_chances_and_sets_are_pure_and_apart(seed, prior, lines, alike):
    x, y, _ = simulated(seed, lines=lines, alike=alike)
    x[:, -1] = 0
    ours = fit(x, y, prior)
    assert (ours.chances >= 0).all()
    assert (ours.chances.sum(axis=1) <= 1 + 1e-12).all()
    assert np.isfinite(ours.effects).all()
    members = [place for each in sets_of(ours) for place in each]
    assert len(members) == len(set(members))
    for each in sets_of(ours):
        units = x[:, each] / np.linalg.norm(x[:, each], axis=0)
        assert np.abs(units.T @ units).min() >= LEAST_CORRELATION


def test_sets_cover_planted_markers_and_noise_seldom_has_one():
    cases = [simulated(seed, (0.4, -0.5), alike=0.95) for seed in range(400)]
    covers = [np.isin(s, planted).any() for x, y, planted in cases for s in sets_of(fit(x, y))]
    assert len(covers) > 500
    assert np.mean(covers) >= 0.95
    assert np.mean([bool(sets_of(fit(*simulated(seed, ())[:2]))) for seed in range(400)]) < 0.03


def test_a_layer_of_one_feature_is_no_marker_for_want_of_rivals():
    noise = [simulated(seed, (), lines=20) for seed in range(200)]
    fits = [fit(x[:, :1], y) for x, y, _ in noise]
    assert np.mean([each.inclusion for each in fits]) < 0.3
    assert np.mean([bool(sets_of(each)) for each in fits]) < 0.02
    x, y, planted = simulated(0, [0.6])
    assert sets_of(fit(x[:, planted], y)) == [[0]]


def test_no_features_give_no_sets():
    assert sets_of(fit(np.empty((9, 0)), np.ones(9), weights=np.empty(0))) == []
