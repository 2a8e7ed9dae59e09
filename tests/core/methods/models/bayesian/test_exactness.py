"""Each model's inference against its definition."""

from itertools import product

import numpy as np
from scipy.special import softmax

from tests.core.methods.models.bayesian.tiny import (
    FEATURES,
    LAYER_OF,
    OBSERVED,
    TINY,
    bounded,
    geweke_scores,
)
from theramark.methods.lacrosse import prior
from theramark.methods.models.bayesian import factor_analysis, kbmtl, mvlr, spike_slab

STRENGTH = 0.8


def draw_noise(chain, count):
    chain.noise_rate = chain.rng.exponential()
    return chain.rng.exponential(1 / chain.noise_rate, count)


def noise_of(chain):
    return chain.rng.normal(size=(chain.noise.size, 7)) / np.sqrt(chain.noise)[:, None]


def test_linked_spike_and_slab_matches_enumeration():
    chain = spike_slab.Chain(TINY, np.random.default_rng(0))
    chain.link(STRENGTH)
    chain.chance, chain.slab = np.array([0.2, 0.3]), np.array([1.5, 0.5])
    chain.noise = np.array([2.0, 1.0, 3.0])
    patterns, logs = np.array(list(product([0, 1], repeat=5))), np.empty((3, 32))
    for drug, (index, on) in product(range(3), enumerate(patterns)):
        x, y = FEATURES[:, OBSERVED[drug]], TINY.responses[drug, OBSERVED[drug]]
        covariance = (x.T * on * chain.slab[LAYER_OF]) @ x + np.eye(y.size) / chain.noise[drug]
        fit = y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(covariance)[1]
        odds = np.log(chain.chance / (1 - chain.chance))[LAYER_OF]
        logs[drug, index] = -fit / 2 + on @ odds + STRENGTH * on[0] * on[3]
    pair = softmax(logs[0][:, None] + logs[1] + STRENGTH * patterns @ patterns.T)
    exact = np.array([pair.sum(axis=1), pair.sum(axis=0), softmax(logs[2])]) @ patterns
    total, sweeps = 0, 12_000
    for _ in range(sweeps):
        chain.update_weights()
        total += chain.weights != 0
    np.testing.assert_allclose(total / sweeps, exact, atol=0.02)


def test_spike_and_slab_passes_geweke():
    def draw_from_prior(chain):
        rng = chain.rng
        chain.chance = rng.beta(1, 1 + np.array([3, 2]) / prior.MARKERS_PER_LAYER)
        chain.slab = prior.SLAB_RATE / rng.gamma(prior.SLAB_SHAPE, size=2)
        on = rng.random((3, 5)) < chain.chance[LAYER_OF]
        chain.weights = on * rng.normal(0, np.sqrt(chain.slab[LAYER_OF]), (3, 5))
        chain.noise = draw_noise(chain, 3)

    def draw_data(chain):
        chain.left = noise_of(chain)

    def statistics(c):
        sizes = bounded(10 * c.weights**2, c.noise, c.noise_rate, *10 * c.slab)
        return [*sizes, *c.chance, *(c.weights != 0).sum(axis=0)]

    chain = spike_slab.Chain(TINY, np.random.default_rng(0))
    scores = geweke_scores(chain, draw_from_prior, draw_data, statistics, chains=600, steps=5)
    assert np.abs(scores).max() < 3.5


def test_linked_factor_analysis_passes_geweke():
    def draw_pattern(rng):
        """A dish of the Indian buffet has m of the rows with a chance in proportion to 1/m."""
        chances = 1 / np.arange(1, 9)
        while True:
            on = rng.permutation(8) <= rng.choice(8, p=chances / chances.sum())
            if rng.random() < np.exp(STRENGTH * (1.0 * on[0] * on[1] + 1.0 * on[3] * on[6] - 2)):
                return on

    def draw_from_prior(chain):
        rng = chain.rng
        chain.slab = rng.exponential(1 / factor_analysis.LOADING_RATE, 2)
        on = np.array([draw_pattern(rng), draw_pattern(rng)])
        chain.loadings = on * rng.normal(size=(2, 8)) / np.sqrt(chain.slab)[:, None]
        chain.activity = rng.normal(size=(2, 7))
        chain.noise[:6] = draw_noise(chain, 6)

    def draw_data(chain):
        chain.data[:] = chain.loadings.T @ chain.activity + noise_of(chain)
        chain.data[:3][~OBSERVED] = 99

    def statistics(c):
        on, gappy = c.loadings != 0, c.activity[:, [0, 3]]
        sizes = bounded(c.loadings**2, c.activity**2, gappy**2, c.slab, c.noise, c.noise_rate)
        return [*sizes, on.sum(), (on[:, 0] & on[:, 1]).sum(), (on[:, 3] & on[:, 6]).sum()]

    chain = factor_analysis.Chain(TINY, STRENGTH, np.random.default_rng(0))
    scores = geweke_scores(chain, draw_from_prior, draw_data, statistics, chains=600, steps=5)
    assert np.abs(scores).max() < 3.5


def test_factor_analysis_predicts_by_the_joint_normals_conditional_mean():
    chain = factor_analysis.Chain(TINY, 0, np.random.default_rng(0))
    chain.sweep()
    covariance = chain.loadings.T @ chain.loadings + np.diag(1 / chain.noise)
    expected = covariance[:3, 3:] @ np.linalg.inv(covariance[3:, 3:])
    np.testing.assert_allclose(chain.regression(), expected, atol=1e-12)


def test_mvlr_passes_geweke():
    def draw_from_prior(chain):
        rng = chain.rng
        chain.scales = rng.exponential(1 / chain.scale_rate, 2)
        chain.variances = mvlr.draw_variances(rng, 5)
        chain.coefficients = rng.normal(0, chain.scales[LAYER_OF] * np.sqrt(chain.variances))
        chain.shares, chain.noise = rng.exponential(size=3), draw_noise(chain, 3)

    def draw_data(chain):
        score = chain.rng.normal(chain.coefficients @ FEATURES)
        chain.responses = OBSERVED * (np.outer(chain.shares, score) + noise_of(chain))

    def statistics(c):
        sizes = np.abs(c.coefficients), np.sqrt(c.variances), *c.scale_rate * c.scales
        return bounded(*sizes, *c.shares, c.noise, c.noise_rate)

    chain = mvlr.Chain(TINY, np.random.default_rng(0))
    scores = geweke_scores(chain, draw_from_prior, draw_data, statistics, chains=500, steps=5)
    assert np.abs(scores).max() < 3.5


def lower_bound(q, kernel):
    """KBMTL's evidence lower bound up to a constant, term by term and outside the eigenbasis."""
    lines, total = len(kernel), 0.0
    for r, precision in enumerate(q.precision):
        mean, spread = q.axes @ q.projection[:, r], (q.axes * q.projection_spread[:, r]) @ q.axes.T
        miss = np.sum((q.hidden[:, r] - kernel @ mean) ** 2) + q.hidden_spread[:, r, r].sum()
        total -= (miss + np.trace(kernel @ spread @ kernel)) / kbmtl.HIDDEN_VARIANCE
        total += lines * np.log(precision) - precision * (mean @ mean + np.trace(spread))
        total += np.linalg.slogdet(spread)[1]
    for drug, (w, spread) in enumerate(zip(q.weights, q.weights_spread, strict=True)):
        noise = q.noise[drug]
        total += (
            np.linalg.slogdet(spread)[1] - w @ w - np.trace(spread) + 2 * (np.log(noise) - noise)
        )
        for n in np.flatnonzero(q.observed[drug]):
            h, other = q.hidden[n], q.hidden_spread[n]
            miss = (q.responses[drug, n] - w @ h) ** 2 + w @ other @ w + h @ spread @ h
            total += np.log(noise) - noise * (miss + np.trace(spread @ other))
    return (total + np.linalg.slogdet(q.hidden_spread)[1].sum()) / 2


def test_kbmtl_climbs_to_a_peak_of_its_lower_bound():
    rng = np.random.default_rng(0)
    features, observed = rng.normal(size=(4, 20)), 1.0 * (rng.random((3, 20)) < 0.9)
    responses = rng.normal(size=(3, 4)) @ features + 0.5 * rng.normal(size=(3, 20))
    kernel = features.T @ features / 4
    q = kbmtl.Posterior(kernel, observed * responses, observed)
    bounds = []
    for steps in [1] * 30 + [100] * 10:
        for _ in range(steps):
            q.update()
        bounds.append(lower_bound(q, kernel))
    assert np.diff(bounds).min() > -1e-6
    names = "projection", "hidden", "weights", "noise", "precision"
    for name, factor in product((*names, *(f"{n}_spread" for n in names[:3])), (0.97, 1.03)):
        best = getattr(q, name)
        setattr(q, name, factor * best)
        assert lower_bound(q, kernel) < bounds[-1], name
        setattr(q, name, best)
