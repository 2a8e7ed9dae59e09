"""What the chains' draws say: the mean prediction, each LC, and whether the chains agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from theramark.arrays import FloatArray, IntArray, unit_rows
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.sampler import TRACED
from theramark.methods.lacrosse.state import State

# With more drugs than this, the mean over draws is cut to its leading components.
_MOST_COMPONENTS = 80

_LEAST_RECURRENCE = 0.3
_SIGNED = ("loadings", "weights", "activity", "expected")

# Two LCs can be the same only if the cosine of their loadings reaches this.
_LEAST_COSINE = 0.6
_RAREST = 0.1

_CELLS = 200


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A prediction is `intercept + (standardised features @ slopes + tissue's row) @ mixing`.

    `columns` are the features that it reads. `slopes` is those by components, markers and
    background together; `mixing` is components by drugs, in the responses' units.
    """

    columns: IntArray
    centre: FloatArray
    scale: FloatArray
    slopes: FloatArray
    tissues: Mapping[str, FloatArray]
    mixing: FloatArray
    intercept: FloatArray

    def predict(self, features: FloatArray, tissues: Sequence[str] | None = None) -> FloatArray:
        """Lines by drugs. A missing value counts as the mean, and a new tissue as none."""
        standard = (features[:, self.columns] - self.centre) / self.scale
        standard[~np.isfinite(standard)] = 0
        components = standard @ self.slopes
        for line, tissue in enumerate(() if tissues is None else tissues):
            components[line] += self.tissues.get(tissue, 0)
        return self.intercept + components @ self.mixing


def _expected_activity(design: Design, draw: State) -> FloatArray:
    """LCs by lines: what a draw's markers and background say of the activities."""
    lcs, _ = draw.working_copy(len(design.kept))
    return design.blocks.by_line(lcs.weights, lcs.background)


def mean_model(design: Design, draws: Sequence[State]) -> LinearModel:
    blocks = design.blocks
    directions = _drug_directions(design, draws)
    slopes = np.zeros((len(design.kept), len(directions)))
    background = np.zeros((blocks.spectrum.size, len(directions)))
    for draw in draws:
        mixing = draw.lcs.loadings @ directions.T / len(draws)
        slopes[draw.markers] += draw.lcs.weights.T @ mixing
        background += draw.lcs.background.T @ mixing
    *layers, (_, tissue) = blocks.spans()
    for features, axes in layers:
        dual = background[axes] / blocks.spectrum[axes, None] / (features.stop - features.start)
        slopes[features] += blocks.features[features, : len(dual)] @ dual
    by_tissue = background[tissue] / np.sqrt(blocks.spectrum[tissue, None])
    used = slopes.any(axis=1)
    return LinearModel(
        design.kept[used],
        design.centre[used],
        design.scale[used],
        slopes[used],
        dict(zip(design.tissues, by_tissue, strict=True)),
        directions * design.response_scale,
        design.response_centre,
    )


def _drug_directions(design: Design, draws: Sequence[State]) -> FloatArray:
    """Orthonormal rows that span the fitted responses, or nearly so."""
    if len(design.responses) <= _MOST_COMPONENTS:
        return np.eye(len(design.responses))
    fitted = np.zeros(design.responses.shape)
    for draw in draws:
        fitted += draw.lcs.loadings.T @ _expected_activity(design, draw)
    return np.linalg.svd(fitted, full_matrices=False)[0].T[:_MOST_COMPONENTS]


@dataclass(frozen=True, eq=False)
class Summary:
    """One row per LC, the one that explains most first, signed so that its main loadings are > 0.

    Each is scaled so that its activity has SD 1. Means are over the draws that have the LC.
    Inclusions are shares of all draws, so none exceeds the LC's recurrence. `recurrence` is by
    chains, and `weights` by `markers`, which are rows of the design's features. `shares` splits the
    activity's variance among the markers, each block's background and, last, the LC's own noise.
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
    count, matches = _match_lcs(draws)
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
    order = order[times[order] >= _LEAST_RECURRENCE * len(draws)]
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


@dataclass(frozen=True, eq=False)
class _Match:
    """The draw's LC `rows[i]`, times `signs[i]`, is the common LC `labels[i]`."""

    rows: IntArray
    labels: IntArray
    signs: FloatArray


def _match_lcs(draws: Sequence[State]) -> tuple[int, list[_Match]]:
    """LCs have no fixed order or sign, so each draw's are matched to those of all the others.

    Returns the number of common LCs, and each draw's match. An LC that few draws have is left out.
    """
    shapes = [
        np.hstack([unit_rows(draw.lcs.loadings), unit_rows(draw.lcs.activity)]) for draw in draws
    ]
    drugs = draws[0].lcs.loadings.shape[1]
    sums, counts = shapes[0][:0].astype(float), np.zeros(0)
    for seen, shape in enumerate(shapes):
        match = _assign(shape, sums, drugs)
        sums[match.labels] += match.signs[:, None] * shape[match.rows]
        counts[match.labels] += 1
        new = np.delete(shape, match.rows, axis=0)
        sums, counts = np.concatenate([sums, new]), np.concatenate([counts, np.ones(len(new))])
        if seen % 25 == 24:
            sums, counts = sums[counts > 2], counts[counts > 2]
    # Twice more against settled shapes, which the first draws did not meet.
    for _ in range(2):
        settled = sums[counts >= min(_RAREST * len(draws), counts.max(initial=0))]
        matches = [_assign(shape, settled, drugs) for shape in shapes]
        sums, counts = np.zeros_like(settled), np.zeros(len(settled))
        for shape, match in zip(shapes, matches, strict=True):
            sums[match.labels] += match.signs[:, None] * shape[match.rows]
            counts[match.labels] += 1
    return len(sums), matches


def _assign(shapes: FloatArray, common: FloatArray, drugs: int) -> _Match:
    from scipy.optimize import linear_sum_assignment

    loadings = shapes[:, :drugs] @ unit_rows(common[:, :drugs]).T
    activity = shapes[:, drugs:] @ unit_rows(common[:, drugs:]).T
    likeness = np.abs(loadings + activity) ** 2 * (np.abs(loadings) >= _LEAST_COSINE)
    rows, labels = linear_sum_assignment(likeness, maximize=True)
    good = likeness[rows, labels] > 0
    return _Match(rows[good], labels[good], np.sign(loadings[rows, labels])[good])


def diagnose(
    design: Design, trace: FloatArray, chains: Sequence[Sequence[State]]
) -> dict[str, tuple[float, float]]:
    """R-hat and effective sample size of each of `TRACED` after the warm-up, and of "predictions".

    The last is the 90th percentile of R-hat, and the median size, over cells of the fitted matrix.
    """
    kept = trace[:, trace.shape[1] // 2 :]
    found = {name: convergence(kept[:, :, i]) for i, name in enumerate(TRACED)}
    drugs, lines = np.random.default_rng(0).integers(design.responses.shape, size=(_CELLS, 2)).T

    def fitted(draw: State) -> FloatArray:
        parts = draw.lcs.loadings[:, drugs] * _expected_activity(design, draw)[:, lines]
        return np.asarray(parts.sum(axis=0))

    cells = np.array([[fitted(draw) for draw in chain] for chain in chains])
    r_hat, size = np.array([convergence(cells[:, :, i]) for i in range(_CELLS)]).T
    r_hat_high = np.quantile(r_hat, 0.9, method="higher")
    return found | {"predictions": (float(r_hat_high), float(np.median(size)))}


def convergence(values: FloatArray) -> tuple[float, float]:
    """Rank-normalised split R-hat and bulk effective sample size (Vehtari et al. 2021).

    `values` is chains by draws. Both are NaN with under 8 draws.
    """
    from scipy.stats import rankdata

    half = values.shape[1] // 2
    if half < 4:
        return np.nan, np.nan
    split = np.concatenate([values[:, :half], values[:, -half:]])
    if np.ptp(split) == 0:
        return 1.0, float(split.size)
    normal = ndtri((rankdata(split).reshape(split.shape) - 0.375) / (split.size + 0.25))
    within = normal.var(axis=1, ddof=1).mean()
    overall = within * (half - 1) / half + normal.mean(axis=1).var(ddof=1)
    spectrum = np.fft.rfft(normal - normal.mean(axis=1, keepdims=True), 2 * half)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[:, :half].mean(axis=0) / half
    correlation = 1 - (within - covariance) / overall
    correlation[0] = 1
    # Geyer's rule: sum neighbouring lags in pairs while those sums stay positive and falling.
    pairs = np.minimum.accumulate(correlation[: half // 2 * 2].reshape(-1, 2).sum(axis=1))
    time = max(2 * pairs[pairs > 0].sum() - 1, 1 / np.log10(split.size))
    return float(np.sqrt(overall / max(within, 1e-12))), float(split.size / time)
