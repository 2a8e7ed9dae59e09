import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from theramark.methods.pooling import (
    at_spread,
    error_covariance,
    influence_on_correlation,
    pooled,
)

METAFOR = json.loads(Path(__file__).with_name("metafor_answers.json").read_text())


def given_to_r(answer):
    return np.array(answer["z"]), np.reshape(answer["covariance"], (len(answer["z"]), -1))


@pytest.mark.parametrize("answer", METAFOR)
def test_it_pools_as_metafor_does(answer):
    z, covariance = given_to_r(answer)
    ours = np.array([at_spread(z, covariance, spread) for spread in answer["spreads"]])
    theirs = np.reshape(answer["fits"], (-1, 3))
    np.testing.assert_allclose(ours[:, :2], theirs[:, :2], rtol=1e-8)
    # A likelihood is known up to a constant.
    np.testing.assert_allclose(np.diff(ours[:, 2]), np.diff(theirs[:, 2]), atol=1e-7)
    np.testing.assert_allclose(pooled(z, covariance), answer["averaged"], atol=1e-5)


def test_with_many_screens_it_is_metafors_usual_answer():
    np.testing.assert_allclose(pooled(*given_to_r(METAFOR[-1])), METAFOR[-1]["reml"], atol=0.01)


def test_one_screen_keeps_its_interval():
    found = pooled(np.array([0.3]), np.array([[0.01]]))
    np.testing.assert_allclose(found, [0.3, 0.3 - 0.196, 0.3 + 0.196], atol=1e-5)


@given(st.integers(0, 1000), st.integers(2, 6))
def test_the_estimate_lies_among_the_screens_whatever_their_order_and_sign(seed, screens):
    rng = np.random.default_rng(seed)
    influences = rng.normal(size=20) + rng.uniform(0, 0.5) * rng.normal(size=(screens, 20))
    covariance = error_covariance(influences, rng.uniform(0.03, 0.3, screens))
    z = rng.normal(0, 0.5, screens)
    effect, low, high = pooled(z, covariance)
    assert z.min() - 1e-9 <= effect <= z.max() + 1e-9
    mirrored = pooled(-z[::-1], covariance[::-1, ::-1])
    np.testing.assert_allclose(mirrored, [-effect, -high, -low], atol=1e-7)


def overlapping_screens(rng, screens, spread):
    """Each has 80 of 100 lines, and most of what the feature leaves is the line's own."""
    x, own = rng.normal(size=(2, 100))
    z, influences = np.empty(screens), np.zeros((screens, 100))
    for screen, r in enumerate(np.tanh(rng.normal(0.3, spread, screens))):
        y = r * x + np.sqrt(1 - r * r) * (0.9 * own + np.sqrt(0.19) * rng.normal(size=100))
        lines = rng.permutation(100)[:80]
        centred = x[lines] - x[lines].mean(), y[lines] - y[lines].mean()
        z[screen] = np.arctanh(np.corrcoef(*centred)[0, 1])
        influences[screen, lines] = influence_on_correlation(*centred)
    return z, error_covariance(influences, np.full(screens, 77**-0.5))


def test_the_covariance_is_that_of_repeated_simulations():
    rng = np.random.default_rng(0)
    z, covariances = zip(*(overlapping_screens(rng, 2, 0) for _ in range(1500)), strict=True)
    np.testing.assert_allclose(np.mean(covariances, axis=0), np.cov(np.transpose(z)), rtol=0.1)


@pytest.mark.parametrize("spread", [0, 0.1])
def test_the_interval_covers_although_screens_overlap(spread):
    rng = np.random.default_rng(1)
    drawn = [overlapping_screens(rng, 5, spread) for _ in range(120)]
    covered = [low <= 0.3 <= high for _, low, high in (pooled(*screens) for screens in drawn)]
    assert np.mean(covered) >= 0.92
