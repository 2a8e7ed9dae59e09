from itertools import combinations, product

import numpy as np
import pytest
from scipy import integrate, stats

from theramark.methods.tails import DrawnSums, QuadraticForm


def imhof(weights):
    """The chance that the weighted sum of squared normal values is above 0 (Imhof 1961)."""

    def integrand(u):
        size = np.exp(-np.log1p((weights * u) ** 2).sum() / 4)
        return np.sin(np.arctan(weights * u).sum() / 2) * size / u

    return 0.5 + integrate.quad(integrand, 0, np.inf, epsabs=1e-12, limit=500)[0] / np.pi


def with_eigenvalues(weights):
    turn = stats.ortho_group.rvs(weights.size, random_state=0)
    return turn * weights @ turn.T


@pytest.mark.parametrize("size", [30, 300])
@pytest.mark.parametrize("decay", [0.02, 0.2, 1])
def test_a_quadratic_forms_tail_is_near_the_exact_one(size, decay):
    weights = np.exp(-decay * np.arange(size))
    weights = (weights - weights.mean()) / weights.std()
    values = np.sqrt(2 * size) * np.array([-1, 0.5, 2, 4, 6])
    exact = np.array([imhof(weights - value / size) for value in values])
    found = QuadraticForm(with_eigenvalues(weights), size).chance_above(values)
    ratios = (found / exact.clip(1e-12))[exact > 1e-8]
    assert ratios.size >= 4
    assert ratios.min() > 0.9
    assert ratios.max() < 1.6


@pytest.mark.parametrize("size", [20, 400])
@pytest.mark.parametrize("rank", [1, 2, 5])
def test_a_projections_far_tail_is_the_beta_distributions(size, rank):
    shares = stats.beta.isf([0.3, 1e-3, 1e-10, 1e-30], rank / 2, (size - rank) / 2)
    form = QuadraticForm(with_eigenvalues((np.arange(size) < rank) - rank / size), size)
    found = form.chance_above(size * shares - rank)
    assert np.log10(found) == pytest.approx([np.log10(0.3), -3, -10, -30], rel=0.03, abs=0.05)


def test_a_quadratic_form_at_the_ends_of_its_range():
    form = QuadraticForm(np.diag([3.0, 0, -1, -2]), 4)
    assert form.chance_above(np.array([-9.0, -8, 12, 13])) == pytest.approx([1, 1, 0, 0])


@pytest.mark.parametrize("drawn", [(1, 0, 0), (2, 1, 0), (3, 2, 1), (0, 3, 2), (0, 0, 0)])
def test_drawn_sums_are_those_of_counting_every_draw(drawn):
    groups = [np.array(g) for g in ([-4, -1, 0, 0, 3, 3, 3, 3], [5, -5, 1, 2, 2], [7, 7])]
    draws = product(*(combinations(g, count) for g, count in zip(groups, drawn, strict=True)))
    sums = np.array([sum(map(sum, draw)) for draw in draws])
    tails = np.array([min((sums >= one).mean(), (sums <= one).mean()) for one in sums])
    null, expected = DrawnSums(groups, 3), (2 * tails).clip(max=1)
    assert null.p_values(np.array(drawn), sums) == pytest.approx(expected)
    assert null.least_p_values(np.array([drawn])) == pytest.approx([expected.min()])
