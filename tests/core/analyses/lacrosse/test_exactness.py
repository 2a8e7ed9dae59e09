"""Each move of the sampler against the model's definition: Geweke's test, and enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from tests.core.analyses.lacrosse import plain_model as plain
from tests.core.analyses.lacrosse.simulated import tiny_screen
from theramark.methods.lacrosse.design import Design, Screen
from theramark.methods.lacrosse.guide import Guide
from theramark.methods.lacrosse.prior import Prior
from theramark.methods.lacrosse.sampler import Sampler
from theramark.methods.lacrosse.start import first_state

SCREEN = tiny_screen()
WHOLE = replace(SCREEN, responses=np.nan_to_num(SCREEN.responses, nan=0.5))
# So few values that draws from the prior can be weighted to the posterior.
_RNG = np.random.default_rng(2)
TINIEST = Screen(
    _RNG.normal(size=(4, 5)),
    _RNG.normal(size=(4, 3)) + _RNG.normal(size=(4, 1)) * [2, 2, 0],
    *(SCREEN.layers, ["lung", "lung", "skin", "skin"], SCREEN.genes, SCREEN.targets),
)
STRENGTH, MOST_LCS = 0.4, 3
MOVES = (
    *("update_lcs", "share_markers", "birth_or_death", "update_drugs", "update_precisions"),
    *("shift_pairs", "turn_lcs", "share_with_drugs", "hand_over_markers", "update_priors", "sweep"),
)
OF_OWN_MARKERS = ("share_with_drugs", "hand_over_markers")
BOTH_MODELS = pytest.mark.parametrize("background", [True, False], ids=["default", "paper"])


def design_of(background, screen=SCREEN):
    return Design.of(screen, Prior(background, MOST_LCS, STRENGTH, STRENGTH))


def patterns(loadings, weights):
    """Counts that do not depend on the order of the LCs, for any number of draws."""
    has, marks = loadings != 0, weights != 0
    sizes, of_drugs, of_lcs = has.sum(axis=-1), marks[..., :3, :], marks[..., 3:, :]
    counts = [(sizes == size).sum(axis=-1) for size in (1, 2, 3)]
    counts += [(has[..., d] & has[..., d - 1]).sum(axis=-1) for d in range(3)]
    counts += [rows[..., p].sum(axis=-1) for rows in (of_drugs, of_lcs) for p in (0, 2, 3)]
    return np.stack([*counts, (marks[..., 0] & marks[..., 3]).sum(axis=-1)], axis=-1)


def statistics(design, state):
    """Bounded, since the priors have heavy tails."""
    responses = design.responses.astype(float)
    responses[~design.observed] = state.imputed
    fit = plain.log_likelihood(design, responses, *plain.moments_of(design, state))
    positive = [
        *(state.loadings**2, 0.1 * state.loadings**2, state.weights**2, state.precision),
        *(state.noise, state.noise_rate, state.imputed**2, np.exp(-fit / responses.size)),
        *((state.loadings @ state.loadings.T) ** 2, state.precision_rate),
    ]
    if design.prior.background:
        positive += [*np.split(np.exp(state.log_scales), [3]), *np.exp(state.level)]
        positive += [*10 * state.chance]
    weights = state.weights_by_row(len(design.kept)).toarray()
    return [*patterns(state.loadings, weights), *(np.sum(x / (1 + x)) for x in positive)]


def geweke_scores(background, count, seed=0):
    """A move, given responses drawn for a state from the prior, must leave that in the prior."""
    rng, design = np.random.default_rng(seed), design_of(background)
    draws, differences = plain.draw_from_prior(rng, design, 150 * count), []
    for index in range(count):
        state = draws[index].state(None)
        responses = plain.draw_responses(rng, design, state)
        design = replace(design, responses=(design.observed * responses).astype(np.float32))
        state, guide = replace(state, imputed=responses[~design.observed]), Guide.of(design)
        before, after = statistics(design, state), []
        for move in MOVES:
            sampler = Sampler(design, guide, state, rng)
            for _ in range({"sweep": 1, "hand_over_markers": 12}.get(move, 3)):
                getattr(sampler, move)()
            after.append(statistics(design, sampler.state()))
        differences.append(np.subtract(after, before))
    error = np.std(differences, axis=0) / np.sqrt(count)
    return dict(zip(MOVES, np.mean(differences, axis=0) / np.maximum(error, 1e-9), strict=True))


@BOTH_MODELS
def test_every_move_passes_gewekes_test(background):
    for move, scores in geweke_scores(background, 300).items():
        assert np.abs(scores).max() < 4, move
        assert scores.any() or (not background and move in OF_OWN_MARKERS)


def chain_and_weighted_prior(background, sweeps, tries):
    """A chain's mean patterns less those of weighted draws from the prior, and the SEs of that."""
    rng, design = np.random.default_rng(0), design_of(background, TINIEST)
    draws = plain.draw_from_prior(rng, design, tries)
    given = plain.moments(design, draws.loadings, draws.noise, draws.log_scales, draws.weights)
    weights = softmax(plain.log_likelihood(design, design.responses, *given))
    sampler = Sampler(design, Guide.of(design), first_state(design, rng, has_lcs=False), rng)
    found = []
    for _ in range(sweeps):
        sampler.sweep()
        found.append(patterns(sampler.loadings, sampler.weights))
    batches = np.reshape(found[60:], (20, -1, len(found[0]))).mean(axis=1)
    drawn = patterns(draws.loadings, draws.weights)
    variances = batches.var(axis=0, ddof=1) / 20 + weights**2 @ (drawn - weights @ drawn) ** 2
    return batches.mean(axis=0) - weights @ drawn, np.sqrt(variances)


@BOTH_MODELS
def test_a_chain_finds_the_posterior_of_a_tiny_model(background):
    differences, errors = chain_and_weighted_prior(background, 3000, 400_000)
    assert errors.max() < 0.15
    assert (np.abs(differences) <= 3.5 * errors).all()


def fixed_sampler(background, **changes):
    design, rng = design_of(background, WHOLE), np.random.default_rng(0)
    state = replace(
        first_state(design, rng, has_lcs=False),
        loadings=np.array([[0.9, 0.6, 0.0], [0.0, -0.4, 1.0]]),
        precision=np.full(2, 1.5),
        noise=np.array([0.25, 0.5, 0.3]),
        log_scales=np.linspace(-1, 0, 5),
        chance=np.tile([0.2, 0.3], (2, 1)),
        **changes,
    )
    sampler = Sampler(design, Guide.of(design), state, rng)
    sampler.slabs[:] = 1.5
    return sampler


def enumerated_inclusion(sampler, marks):
    """The mean of these patterns (rows by features), from the responses' dense Gaussian density."""
    design, state = sampler.design, sampler.state()
    _, by_axis = plain.moments_of(design, state)
    base = np.einsum("ide,ij->diej", by_axis, np.eye(7)).reshape(21, 21)
    mixing = np.vstack([np.eye(3), state.loadings])
    effects = np.einsum("ud,pi->updi", mixing, design.layers.features).reshape(5, 5, 21)
    covariance = base + 1.5 * np.einsum("nup,upa,upb->nab", marks, effects, effects)
    y = (design.responses @ design.background.axes).ravel()
    logs = -(np.linalg.solve(covariance, y) @ y + np.linalg.slogdet(covariance)[1]) / 2
    chance = np.repeat([0.2, 0.3], [3, 2])
    logs += (marks @ np.log(chance / (1 - chance))).sum(axis=1)
    return np.tensordot(softmax(logs + plain.energy(design.layers.graph, marks).sum(1)), marks, 1)


def mean_inclusion(sampler, move, steps):
    total = 0
    for _ in range(steps):
        move()
        total += sampler.weights != 0
    return total / steps


@pytest.mark.parametrize("trust", [1, 10], ids=["guided", "misguided"])
def test_the_markers_of_lcs_match_enumeration(trust):
    sampler, marks = fixed_sampler(background=False), np.zeros((1024, 5, 5), bool)
    sampler.guide.scores[:, 2::2] *= trust
    marks[:, 3:] = np.reshape(list(product([0, 1], repeat=10)), (-1, 2, 5))
    found = mean_inclusion(sampler, sampler.update_lcs, 6000)
    np.testing.assert_allclose(found, enumerated_inclusion(sampler, marks), atol=0.035)


def test_the_sharing_of_a_marker_matches_enumeration():
    sampler = fixed_sampler(background=True, markers=np.array([[3], [0]]), weights=np.ones(1))
    marks = np.zeros((31, 5, 5), bool)
    marks[:, :, 0] = list(product([0, 1], repeat=5))[1:]
    found = mean_inclusion(sampler, sampler.share_markers, 4000)
    np.testing.assert_allclose(found, enumerated_inclusion(sampler, marks), atol=0.035)
