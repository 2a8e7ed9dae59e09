"""The sampler against the model's definition: Geweke's test, and enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from tests.core.analyses.lacrosse.simulated import plain_parts, tiny_screen
from theramark.methods.lacrosse import prior
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.sampler import Guide, Sampler
from theramark.methods.lacrosse.state import Lcs, Shared, State

SCREEN = tiny_screen()
FEATURES, KERNELS = plain_parts(SCREEN)
BLOCK_OF = np.array([0, 0, 0, 1, 1])
STRENGTH, MOST_LCS = 0.6, 3
BOTH_MODELS = pytest.mark.parametrize("background", [True, False], ids=["default", "paper"])


def design_of(background):
    return Design.of(SCREEN, prior.Prior(background, MOST_LCS, STRENGTH, STRENGTH))


def draw_patterns(rng, background):
    """Who is in which LC: an Indian buffet and coin flips, tilted by the fields (rejection)."""
    while True:
        count = rng.poisson(prior.ALPHA * (1 + 1 / 2 + 1 / 3))
        if count > MOST_LCS:
            continue
        sizes = 1 + np.searchsorted([6 / 11, 9 / 11], rng.random(count))
        drugs = rng.random((count, 3)).argsort(axis=1) < sizes[:, None]
        shapes = 1 + np.array([3, 2, 0]) / prior.MARKERS_PER_LAYER
        chance = rng.beta(1, shapes) if background else np.full(3, 0.5)
        markers = rng.random((count, 5)) < chance[BLOCK_OF]
        edges = (drugs[:, 0] & drugs[:, 1]).sum() + (markers[:, 0] & markers[:, 3]).sum()
        if rng.random() < np.exp(STRENGTH * (edges - 2 * MOST_LCS)):
            return drugs, markers, chance


def draw_from_prior(rng, design):
    background, blocks = design.prior.background, design.blocks
    drugs, markers, chance = draw_patterns(rng, background)
    count, noise_rate = len(drugs), rng.exponential()
    rate = prior.LOADING_RATE if background else rng.exponential()
    precision = rng.exponential(1 / rate, count)
    slab = prior.SLAB_RATE / rng.gamma(prior.SLAB_SHAPE, size=3)
    variance = slab[BLOCK_OF] if background else precision[:, None]
    weights = markers * rng.normal(size=markers.shape) * np.sqrt(variance)
    level = rng.normal(prior.LEVEL, prior.LEVEL_SD, 3)
    log_scales = rng.normal(level, prior.SCALE_SD, (count, 3))
    spread = np.exp(log_scales).repeat(blocks.ranks, axis=1) * blocks.spectrum
    dense = np.sqrt(spread) * rng.normal(size=spread.shape)
    activity = weights @ FEATURES + dense @ blocks.axes + rng.normal(size=(count, 7))
    loadings = drugs * rng.normal(size=drugs.shape) / np.sqrt(precision)[:, None]
    shared = Shared(rng.exponential(1 / noise_rate, 3), chance, slab, level, noise_rate, rate)
    return Lcs(loadings, activity, weights, dense, log_scales, precision), shared


def statistics(lcs, shared):
    """Bounded, since the priors have heavy tails."""
    drugs, markers = lcs.loadings != 0, lcs.weights != 0
    positive = [
        *(lcs.loadings**2, lcs.weights**2, lcs.activity**2, lcs.background**2, lcs.precision),
        *(np.exp(lcs.log_scales[:, 0]), np.exp(lcs.log_scales[:, 2]), np.exp(shared.level)),
        *(shared.noise_precision, shared.noise_rate, shared.precision_rate, 10 * shared.slab),
    ]
    counts = [len(lcs), drugs.sum(), (drugs.sum(axis=1) == 1).sum(), *markers.sum(axis=0)]
    counts += [(drugs[:, 0] & drugs[:, 1]).sum(), (markers[:, 0] & markers[:, 3]).sum()]
    means = [np.sum(x / (1 + x)) / max(np.size(x), 1) for x in positive]
    return [*counts, *means, shared.marker_chance[0]]


def geweke_scores(background, chains, steps, seed=0):
    """Chains that redraw the data and sweep in turn must stay in the prior that they start from."""
    rng, design = np.random.default_rng(seed), design_of(background)
    differences = []
    for _ in range(chains):
        lcs, shared = draw_from_prior(rng, design)
        first = statistics(lcs, shared)
        for _ in range(steps):
            noise = rng.normal(size=(3, 7)) / np.sqrt(shared.noise_precision)[:, None]
            responses = design.observed * (lcs.loadings.T @ lcs.activity + noise)
            design = replace(design, responses=responses.astype(np.float32))
            sampler = Sampler(design, Guide.of(design), State.of(lcs, shared), rng)
            for _ in range(3):
                sampler.sweep()
            lcs, shared = sampler.lcs, sampler.shared
        differences.append(np.subtract(statistics(lcs, shared), first))
    error = np.std(differences, axis=0) / np.sqrt(chains)
    return np.mean(differences, axis=0) / np.maximum(error, 1e-12)


@BOTH_MODELS
def test_geweke(background):
    assert np.abs(geweke_scores(background, chains=800, steps=3)).max() < 3.5


def enumerated_inclusion(design, loadings, shared, slab):
    """Each weight's chance of not being zero, from the responses' dense Gaussian likelihood."""
    seen = design.observed.ravel() > 0
    y = design.responses.ravel()[seen].astype(float)
    nodes, masses = np.polynomial.hermite_e.hermegauss(9 if design.prior.background else 1)
    scales = np.exp(shared.level[0] + prior.SCALE_SD * nodes) * design.prior.background
    backgrounds = np.array([a * KERNELS[0] + b * KERNELS[2] for a, b in product(scales, scales)])
    patterns = np.array(list(product([0, 1], repeat=5 * len(loadings)))).reshape(
        -1, len(loadings), 5
    )
    logs = []
    for pattern in patterns:
        covariance = np.diag(np.repeat(1 / shared.noise_precision, 7))
        for row, on in zip(loadings, pattern, strict=True):
            own = np.eye(7) + slab * (FEATURES.T * on) @ FEATURES + backgrounds
            covariance = covariance + np.kron(np.outer(row, row), own)
        covariance = covariance[:, seen][:, :, seen]
        density = np.exp(-np.linalg.solve(covariance, y) @ y / 2) / np.linalg.det(covariance) ** 0.5
        chance = shared.marker_chance[BLOCK_OF]
        logs.append(
            np.log(density @ np.outer(masses, masses).ravel())
            + (pattern * np.log(chance / (1 - chance))).sum()
            + STRENGTH * pattern[:, 0] @ pattern[:, 3]
        )
    return np.tensordot(softmax(logs), patterns, 1)


@BOTH_MODELS
@pytest.mark.parametrize("trust", [1, 10], ids=["guided", "misguided"])
def test_markers_match_enumeration(background, trust):
    design = design_of(background)
    loadings = np.array([[0.9, 0.6, 0.0], [0.0, -0.4, 1.0]])[: 1 if background else 2]
    count, slab = len(loadings), 1.5
    chance = np.array([0.2, 0.3, 0.5])
    shared = Shared(np.array([4.0, 2.0, 3.0]), chance, np.full(3, slab), np.full(3, -1.0), 1, 1)
    zeros = (np.zeros((count, size)) for size in (7, 5, design.blocks.spectrum.size, 3))
    state = State.of(Lcs(loadings, *zeros, np.full(count, slab)), shared)
    guide = Guide.of(design)
    guide.scores[:, 2::2] *= trust
    sampler = Sampler(design, guide, state, np.random.default_rng(0))
    total, sweeps = 0, 12_000
    for _ in range(sweeps):
        sampler.update_activities()
        total += sampler.lcs.weights != 0
    exact = enumerated_inclusion(design, loadings, shared, slab)
    np.testing.assert_allclose(total / sweeps, exact, atol=0.02)
