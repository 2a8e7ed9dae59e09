"""The posterior, LC by LC. Each LC is scaled so that its activity has SD 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.matching import match_lcs
from theramark.methods.lacrosse.state import State

LEAST_RECURRENCE = 0.3


@dataclass(frozen=True, eq=False)
class Summary:
    """One row per LC, the one that explains most first, signed so that its main loadings are > 0.

    Means are over the draws that have the LC. Inclusions are shares of all draws, so none exceeds
    the LC's recurrence. `recurrence` is by chains, and `weights` by `markers`, which are rows of
    the design's features. `shares` splits the activity's variance among the markers, each block's
    background and, last, the LC's own noise.
    """

    recurrence: FloatArray
    variance_explained: FloatArray
    loadings: FloatArray
    loading_inclusion: FloatArray
    markers: IntArray
    weights: FloatArray
    weight_inclusion: FloatArray
    activity: FloatArray
    expected: FloatArray
    shares: FloatArray


def summarise(design: Design, chains: Sequence[Sequence[State]]) -> Summary:
    # Dealt in turn, so that no chain has the first say in what the common LCs are.
    draws = [draw for turn in zip(*chains, strict=True) for draw in turn]
    count, matches = match_lcs(draws)
    markers = np.unique(np.concatenate([draw.markers for draw in draws]))
    present = np.zeros((count, len(chains)))
    sums: dict[str, FloatArray] = {}
    for index, (draw, match) in enumerate(zip(draws, matches, strict=True)):
        present[match.labels, index % len(chains)] += 1
        for name, rows in _describe(design, draw, markers).items():
            signs = match.signs[:, None] if name in _SIGNED else 1.0
            total = sums.setdefault(name, np.zeros((count, *rows.shape[1:])))
            total[match.labels] += signs * rows[match.rows]
    times = present.sum(axis=1)
    order = np.argsort(-sums["variance_explained"], kind="stable")
    order = order[times[order] >= LEAST_RECURRENCE * len(draws)]
    loadings = sums["loadings"][order]
    signs = np.where(np.vecdot(loadings, np.abs(loadings)) < 0, -1.0, 1.0)
    return Summary(
        recurrence=present[order] / len(chains[0]),
        variance_explained=sums["variance_explained"][order] / len(draws),
        loading_inclusion=sums["loading_inclusion"][order] / len(draws),
        markers=markers,
        weight_inclusion=sums["weight_inclusion"][order] / len(draws),
        shares=sums["shares"][order] / times[order, None],
        **{name: sums[name][order] * (signs / times[order])[:, None] for name in _SIGNED},
    )


_SIGNED = ("loadings", "weights", "activity", "expected")


def _describe(design: Design, draw: State, markers: IntArray) -> dict[str, FloatArray]:
    lcs, _ = draw.working_copy(len(design.kept))
    blocks, lines = design.blocks, design.responses.shape[1]
    of_markers = blocks.by_line(lcs.weights, np.zeros_like(lcs.background))
    expected = blocks.by_line(lcs.weights, lcs.background)
    backgrounds = [(lcs.background[:, axes] ** 2).sum(axis=1) / lines for _, axes in blocks.spans()]
    noise = (lcs.activity - expected).var(axis=1)
    parts = np.column_stack([of_markers.var(axis=1), *backgrounds, noise])
    sd = lcs.activity.std(axis=1, keepdims=True)
    loadings = lcs.loadings * sd
    weights = lcs.weights[:, markers] * (design.sd / design.scale)[markers] / sd
    return {
        "variance_explained": (loadings**2).mean(axis=1),
        "loadings": loadings,
        "loading_inclusion": np.abs(np.sign(loadings)),
        "weights": weights,
        "weight_inclusion": np.abs(np.sign(weights)),
        "activity": lcs.activity / sd,
        "expected": expected / sd,
        "shares": parts / parts.sum(axis=1, keepdims=True),
    }
