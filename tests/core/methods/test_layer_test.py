"""All data here is simulated."""

from math import comb

import numpy as np
import pytest

from theramark.methods.covariates import Covariates
from theramark.methods.layer_test import LayerTest, Residuals, SumTest
from theramark.methods.preprocessing import Features

KINDS = pytest.mark.parametrize("binary", [False, True])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def simulate(rng, lines=60, binary=False, features=40):
    """Correlated features by lines, and four tissues that differ in them."""
    tissues = rng.permutation(lines) % 4
    values = rng.normal(size=(features, 3)) @ rng.normal(size=(3, lines)) / 2
    values += rng.normal(size=values.shape) + rng.normal(size=(features, 4))[:, tissues] / 2
    return 1.0 * (values > 1.5) if binary else values, tissues


def layer(values, tissues, binary=False):
    features = Features(np.array(values, float, order="C"), np.arange(len(tissues)))
    return LayerTest(features, np.asarray(tissues), binary=binary)


def p_values(values, tissues, responses, binary=False, terms=()):
    terms = np.reshape(terms, (len(terms), len(tissues))).astype(float)
    covariates = Covariates([("", "")] * len(terms), terms, len(terms))
    return layer(values, tissues, binary).p_values(np.atleast_2d(responses), covariates)


def shuffled(values, tissues, count, rng):
    rows = np.tile(values, (count, 1))
    for tissue in np.unique(tissues):
        rows[:, tissues == tissue] = rng.permuted(rows[:, tissues == tissue], axis=1)
    return rows


def residuals_of(response, tissues):
    return Residuals.of(response, tissues, np.empty((0, response.size)))


@pytest.mark.parametrize("lines", [60, 280])
def test_the_sum_agrees_with_plain_shuffling(rng, lines):
    values, tissues = simulate(rng, lines)
    own = residuals_of(rng.gamma(2, size=lines) * np.where(tissues == 0, 4, 1), tissues)
    similarity, scores = (
        layer(values, tissues).similarity,
        shuffled(own.scores, tissues, 20_000, rng),
    )
    plain, test = np.vecdot(scores @ similarity, scores), SumTest(similarity, own)
    assert test.statistics(scores) == pytest.approx(plain - plain.mean(), abs=0.03 * plain.std())
    at = plain.argsort()[[-10_000, -1_000, -200]]
    assert test.p_values(test.statistics(scores[at])) == pytest.approx([0.5, 0.05, 0.01], rel=0.25)


@pytest.mark.parametrize(("binary", "carriers"), [(False, 0), (True, 4), (True, 25)])
def test_one_feature_agrees_with_plain_shuffling(rng, binary, carriers):
    values, tissues = simulate(rng, features=1)
    values = 1.0 * (values.argsort() < carriers) if binary else values
    own = residuals_of(rng.gamma(2, size=60), tissues)
    scores = shuffled(own.scores, tissues, 40_000, rng)
    at = (scores @ values[0]).argsort()[[200, 1_000, -1_000, -200]]
    test = layer(values, tissues, binary).feature_test(own)
    found = test.p_values(np.array([0]), scores[at])[:, 0]
    assert found == pytest.approx([0.01, 0.05, 0.05, 0.01], rel=0.35)


@KINDS
@pytest.mark.parametrize("case", ["capped", "wide tissue", "gaps", "covariates"])
def test_p_is_seldom_small_when_the_layer_tells_nothing(rng, binary, case):
    values, tissues = simulate(rng, binary=binary)
    responses, terms = rng.gamma(2, size=(300, 60)) + tissues / 2, ()
    if case == "capped":
        responses = responses.clip(min=4)
    elif case == "wide tissue":
        responses *= np.where(tissues == 0, 4, 1)
        values *= np.where(tissues == 0, 1 if binary else 4, 1)
    elif case == "gaps":
        for array in (values, responses):
            array[rng.random(array.shape) < 0.2] = np.nan
    else:
        terms = [values[:10].sum(axis=0), values[10] > 0]
        responses += terms[0] + 3 * terms[1]
        assert np.median(p_values(values, tissues, responses[:5], binary)) < 0.01
    found = p_values(values, tissues, responses, binary, terms)
    assert 0.005 < (found < 0.05).mean() < 0.085
    assert found.min() > 1e-4


def test_near_twins_that_both_respond_are_no_pattern(rng):
    values, response = rng.normal(size=(500, 100)), 1.0 * (np.arange(100) < 3)
    values[:, 1] = values[:, 0]
    # They are among the three that respond in 1 shuffle of 1,650.
    assert p_values(values, np.zeros(100, int), response) > 1 / 1650


def test_many_weak_features_are_found(rng):
    values, tissues = simulate(rng, 200)
    signal = rng.normal(size=(20, 40)) @ values
    responses = signal / signal.std() + 1.5 * rng.normal(size=signal.shape)
    assert (p_values(values, tissues, responses) < 0.01).mean() >= 0.8


@KINDS
def test_one_marker_among_many_is_found_far_below_any_number_of_shuffles(rng, binary):
    values, tissues = simulate(rng, 300, binary, features=1000)
    responses = values[:5] / values[:5].std(axis=1, keepdims=True) + rng.normal(size=(5, 300))
    assert p_values(values, tissues, responses, binary).max() < 1e-8


def test_three_carriers_that_respond_most_have_the_exact_p():
    carriers = np.arange(100) < 3
    found = p_values([carriers], np.zeros(100, int), np.arange(100.0), binary=True)
    assert found == pytest.approx(2 / comb(100, 3))


def test_mutations_too_rare_to_be_found_do_not_count_against_another(rng):
    values = rng.random((200, 40)).argsort(axis=1) < 3
    values[0] = np.arange(40) < 8
    found = p_values(values, np.zeros(40, int), np.arange(40.0), binary=True)
    assert found == pytest.approx(2 / comb(40, 8))


@KINDS
@pytest.mark.parametrize("lines", [40, 300])
@pytest.mark.parametrize("covariates", [0, 2])
def test_order_units_signs_and_names_change_nothing(rng, binary, lines, covariates):
    values, tissues = simulate(rng, lines, binary)
    responses = (values[:4] + rng.normal(size=(4, lines))).round(1)
    responses[rng.random(responses.shape) < 0.1] = np.nan
    terms, order = rng.normal(size=(covariates, lines)), rng.permutation(lines)
    expected = p_values(values, tissues, responses, binary, terms)
    assert expected.min() < 0.2
    changed = {
        "lines": (values[:, order], tissues[order], responses[:, order], terms[:, order]),
        "features": (values[::-1], tissues, responses, terms),
        "their units": (1 - values if binary else 7 - 1e3 * values, tissues, responses, terms),
        "the response's units": (values, tissues, 1e-9 * (responses + 50), terms),
        "its sign": (values, tissues, -responses, terms),
        "tissues' names": (values, 90 - 7 * tissues, responses, terms),
        "covariates' units": (values, tissues, responses, -1e200 * (terms + 1e3)),
    }
    for name, (*data, own) in changed.items():
        assert p_values(*data, binary, own) == pytest.approx(expected, rel=2e-3, abs=0), name
    alone = p_values(values, tissues, responses[2], binary, terms)
    assert alone == pytest.approx(expected[2], rel=1e-6, abs=0)


@KINDS
def test_a_covariate_that_adds_nothing_to_tissue_changes_nothing(rng, binary):
    values, tissues = simulate(rng, binary=binary)
    responses = 2 * values[:3] + rng.normal(size=(3, 60))
    expected = p_values(values, tissues, responses, binary)
    for terms in ([np.full(60, 0.1)], [0.3 * tissues], np.eye(4)[:, tissues]):
        found = p_values(values, tissues, responses, binary, terms)
        assert found == pytest.approx(expected, rel=1e-6, abs=0)


@KINDS
def test_a_perfect_marker_in_12_lines_is_found_and_no_surer_than_shuffles_allow(binary):
    marker = np.arange(12.0) % 2
    found = p_values([marker], np.zeros(12, int), marker, binary)
    assert found == pytest.approx(2 / comb(12, 6))


@KINDS
@pytest.mark.parametrize("covariates", [0, 1])
def test_a_response_that_varies_in_one_line_gives_no_small_p(rng, binary, covariates):
    values, tissues = simulate(rng, binary=binary)
    values[:20] = values[:20] if binary else np.eye(20, 60)
    found = p_values(values, tissues, np.eye(20, 60), binary, rng.normal(size=(covariates, 60)))
    assert found.min() > 1 / 15


@pytest.mark.parametrize("lines", [30, 300])
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_a_layer_of_one_feature(rng, lines, gaps):
    values, tissues = simulate(rng, lines, features=1)
    responses = np.vstack([values, rng.normal(size=(5, lines))])
    values[rng.random(values.shape) < gaps] = np.nan
    found = p_values(values, tissues, responses)
    assert found[0] < 1e-3
    assert found[1:].min() > 0.01


@KINDS
def test_what_cannot_be_tested_has_no_p(rng, binary):
    values, tissues = simulate(rng, binary=binary)
    response = rng.normal(size=60)
    few = np.where(np.arange(60) < 4, response, np.nan)
    flat = [np.full(60, np.nan), np.full(60, 0.1), 1e9 + 0.1 * tissues, few]
    assert np.isnan(p_values(values, tissues, flat, binary)).all()
    assert np.isnan(p_values(values, tissues, response, binary, [3 * response]))
    assert np.isnan(p_values(values, np.arange(60), response, binary))
    assert np.isnan(p_values([tissues == 0], tissues, response, binary))


@KINDS
def test_a_feature_that_is_adjusted_for_tells_nothing(rng, binary):
    values, tissues = simulate(rng, binary=binary, features=1)
    responses = 5 * values + rng.normal(size=(20, 60))
    assert p_values(values, tissues, responses, binary, values).min() > 0.001
