"""A chain as a series of rounds. Each has its own random stream, so any may start a stretch.

It starts with too many LCs, since spare ones die faster than new ones grow.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.sampler import Guide, Sampler, first_shared
from theramark.methods.lacrosse.state import Lcs, State
from theramark.methods.progress import Progress

_MOST_ROUNDS = 100

# Each chain finds its first LCs in its own part of the lines, so that chains start apart.
_SHARE_OF_LINES = 0.7
_MOST_SHARED = 0.8
_PRIVATE_VARIANCE = 0.4
# The least shares of an LC's activity and of its loadings' squares for one marker and one drug to
# dominate it.
_MARKER_SHARE, _DRUG_SHARE = 0.25, 2 / 3


@dataclass(frozen=True, eq=False)
class Stretch:
    """`trace` is sweeps by `sampler.TRACED`. `draws` are in single precision; `last` is exact."""

    trace: FloatArray
    draws: list[State]
    last: State


def rounds_of(sweeps: int) -> list[range]:
    """The sweeps of each round. Those of the second half end with a draw."""
    count = min(sweeps, _MOST_ROUNDS)
    return [range(a, b) for a, b in pairwise(sweeps * i // count for i in range(count + 1))]


def run_stretch(
    design: Design,
    guide: Guide,
    *,
    seed: int,
    chain: int,
    sweeps: int,
    rounds: range,
    state: State | None,
    progress: Progress,
) -> Stretch:
    """Some `rounds` of a chain of `sweeps`, from the `state` that the rounds before them left."""
    if state is None:
        state = _first_state(design, guide, np.random.default_rng([seed, chain, 0]))
    every = rounds_of(sweeps)
    total = sum(len(every[index]) for index in rounds)
    trace, draws = [], []
    for index in rounds:
        # Not sooner, while the spare LCs of the start still compete for markers.
        if design.prior.background and 0.25 <= index / len(every) < 0.35:
            state = gather_markers(design, state)
        sampler = Sampler(design, guide, state, np.random.default_rng([seed, chain, 1 + index]))
        for _ in every[index]:
            sampler.sweep()
            trace.append(sampler.traced())
            progress(len(trace) / total)
        state = State.of(sampler.lcs, sampler.shared)
        if index >= len(every) // 2:
            draws.append(State.of(sampler.lcs, sampler.shared, np.float32))
    return Stretch(np.array(trace), draws, state)


def _first_state(design: Design, guide: Guide, rng: np.random.Generator) -> State:
    """Rotated principal components, and a private LC for each drug while there is room."""
    responses, most = design.responses.astype(float), design.prior.max_lcs
    drugs, lines = responses.shape
    part = responses[:, rng.permutation(lines)[: max(2, round(_SHARE_OF_LINES * lines))]]
    loadings = _components(part, max(1, int(_MOST_SHARED * most)))
    activity = np.linalg.solve(loadings @ loadings.T + np.eye(len(loadings)), loadings @ responses)
    left = design.observed * (responses - loadings.T @ activity)
    variance = np.maximum(np.vecdot(left, left) / design.observed.sum(axis=1), 0.1)
    promise = np.abs(guide.scores).max(axis=1, initial=0) + rng.standard_normal(drugs)
    chosen = np.argsort(-promise)[: most - len(loadings)]
    private = np.zeros((chosen.size, drugs))
    private[np.arange(chosen.size), chosen] = np.sqrt(_PRIVATE_VARIANCE * variance[chosen])
    variance[chosen] *= 1 - _PRIVATE_VARIANCE
    shared = first_shared(design, 1 / variance)
    count = len(loadings) + chosen.size
    lcs = Lcs(
        loadings=np.concatenate([loadings, private]),
        activity=np.concatenate([activity, np.zeros((chosen.size, lines))]),
        weights=np.zeros((count, len(design.kept))),
        background=np.zeros((count, design.blocks.spectrum.size)),
        log_scales=np.tile(shared.level, (count, 1)),
        precision=np.full(count, 1 / shared.precision_rate),
    )
    return State.of(lcs, shared)


def gather_markers(design: Design, state: State) -> State:
    """Let an LC of mainly one marker and one drug take that marker over from the other LCs.

    It loads on their drugs instead, and the fitted responses stay the same. Such an LC's own noise
    cannot be told from its drug's, so the data barely choose between the two accounts, and a chain
    seldom crosses over. This is no step of the sampler: it picks one of them during warm-up.
    """
    lcs, shared = state.working_copy(len(design.kept))
    for marker in np.flatnonzero(np.count_nonzero(lcs.weights, axis=0) > 1):
        alone = np.zeros_like(lcs.weights)
        alone[:, marker] = lcs.weights[:, marker]
        effects = design.blocks.by_line(alone, np.zeros_like(lcs.background))
        shares = effects.var(axis=1) / lcs.activity.var(axis=1)
        keeper = shares.argmax()
        squares = lcs.loadings[keeper] ** 2
        # A drug's private LC, whose share is 1, is often only passing through.
        if shares[keeper] < _MARKER_SHARE or not _DRUG_SHARE <= squares.max() / squares.sum() < 1:
            continue
        parts = alone[:, marker] / alone[keeper, marker]
        # An LC that has the drug as well is no second group of drugs.
        parts[lcs.loadings[:, squares.argmax()] != 0] = 0
        lcs.activity -= np.outer(parts, lcs.activity[keeper])
        lcs.loadings[keeper] += parts @ lcs.loadings
        lcs.weights[parts != 0, marker] = 0
    return State.of(lcs, shared)


def _components(responses: FloatArray, most: int) -> FloatArray:
    """Components by drugs. One that all drugs share is not rotated, as that would smear it."""
    axes, values, _ = np.linalg.svd(responses / np.sqrt(responses.shape[1]), full_matrices=False)
    count = min(int((values > 1).sum()), most, responses.shape[1] // 4)
    loadings: FloatArray = (axes * values).T[:count]
    general = int(count > 1 and values[0] ** 2 > 2.5 * values[1] ** 2)
    loadings[general:] = varimax(loadings[general:])
    return loadings


def varimax(loadings: FloatArray) -> FloatArray:
    turned = loadings
    for _ in range(50 if len(loadings) > 1 else 0):
        gradient = turned * (turned**2 - (turned**2).mean(axis=1, keepdims=True))
        left, _, right = np.linalg.svd(gradient @ loadings.T)
        turned = left @ right @ loadings
    return turned
