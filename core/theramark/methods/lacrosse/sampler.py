"""One chain's sweeps, with the guide of its proposals and the updates of its hyperparameters."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.lacrosse import prior
from theramark.methods.lacrosse.design import Design, Graph
from theramark.methods.lacrosse.state import Lcs, Shared, State

_TYPICAL_BACKGROUND = 0.1
# The share of a tissue's mean response that its background usually takes.
_TYPICAL_TISSUE = 0.8
_ROWS_AT_ONCE = 2048

TRACED = ("lcs", "loadings", "markers", "explained", "noise")


@dataclass(frozen=True, eq=False)
class Guide:
    """Which features are worth proposing to which LC. It steers the sampler, not the posterior.

    `scores` is drugs by features: rough z-scores beyond tissue and a typical background.
    """

    scores: SingleArray
    covariance: SingleArray

    @classmethod
    def of(cls, design: Design) -> "Guide":
        blocks = design.blocks
        *layers, (_, tissue) = blocks.spans()
        by_tissue = _TYPICAL_TISSUE * design.responses @ blocks.axes[tissue].T @ blocks.axes[tissue]
        responses = (design.responses - by_tissue).astype(np.float32)
        scores = np.empty((len(responses), len(blocks.features)), np.float32)
        for features, axes in layers:
            turned, inverse = responses, np.ones(responses.shape[1], np.float32)
            if axes.stop > axes.start:
                turned = responses @ blocks.axes[axes].T
                inverse = (1 / (1 + _TYPICAL_BACKGROUND * blocks.spectrum[axes])).astype(np.float32)
            for start in range(features.start, features.stop, _ROWS_AT_ONCE):
                rows = slice(start, min(start + _ROWS_AT_ONCE, features.stop))
                values = blocks.features[rows, : inverse.size].T
                scores[:, rows] = (turned * inverse) @ values / np.sqrt(inverse @ values**2)
        return cls(scores, responses @ responses.T / responses.shape[1])

    def for_lcs(self, loadings: FloatArray, noise_precision: FloatArray) -> SingleArray:
        """LCs by features. It reads no weights, so proposals drawn from it can be reversed."""
        weighted = loadings * noise_precision
        spread = np.linalg.inv(weighted @ loadings.T + np.eye(len(loadings)))
        readout = (spread @ weighted).astype(np.float32)
        variance = np.vecdot(readout @ self.covariance, readout)
        readout /= np.sqrt(np.maximum(variance, 1e-12))[:, None]
        return readout @ self.scores


class Sampler:
    """`expected` (each LC's regression) and `residual` follow from the state, and are kept up."""

    def __init__(self, design: Design, guide: Guide, state: State, rng: np.random.Generator):
        self.design, self.guide, self.rng = design, guide, rng
        self.lcs, self.shared = state.working_copy(len(design.kept))
        self.expected = design.blocks.by_line(self.lcs.weights, self.lcs.background)
        fitted = self.lcs.loadings.T @ self.lcs.activity
        self.residual = (design.responses - design.observed * fitted).astype(np.float32)
        self._measured = design.observed.sum(axis=1, dtype=float)
        self._total = np.vecdot(design.responses, design.responses).sum(dtype=float)
        self._markers = 0.0

    def sweep(self) -> None:
        """Update every variable once."""
        self.birth_or_death()
        counts, squares = self.update_activities()
        self.update_loadings()
        self.shared.noise_precision, self.shared.noise_rate = draw_noise(
            self.rng, self.shared.noise_rate, self._measured, self.residual
        )
        _update_priors(self.rng, self.design, self.lcs, self.shared, counts, squares)
        self._markers = counts.sum()

    def traced(self) -> list[float]:
        """The quantities of `TRACED`. None depends on the order or the signs of the LCs."""
        left = self.lcs.loadings.T.astype(np.float32) @ self.expected.astype(np.float32)
        left *= self.design.observed
        left -= self.design.responses
        return [
            len(self.lcs),
            float(np.count_nonzero(self.lcs.loadings)),
            self._markers,
            1 - np.vecdot(left, left).sum(dtype=float) / self._total,
            np.vecdot(self.residual, self.residual).sum(dtype=float) / self._total,
        ]

    def update_loadings(self) -> None:
        from theramark.methods.lacrosse.loadings_kernel import update_loadings

        design, lcs = self.design, self.lcs
        data = design.observed, self.residual, self.shared.noise_precision
        own = lcs.loadings, lcs.activity, self.expected, lcs.precision
        members, single = (lcs.loadings != 0).sum(axis=1), lcs.activity.astype(np.float32)
        power = design.observed @ (single * single).T
        update_loadings(self.rng, design.drug_graph, *data, *own, members, single, power)

    def update_activities(self) -> tuple[FloatArray, FloatArray]:
        """Returns the number and the sum of squares of the weights, LCs by blocks."""
        from theramark.methods.lacrosse.activity_kernel import Regressions, Work, update_activities

        design, lcs, shared = self.design, self.lcs, self.shared
        rows = Regressions(
            self.expected,
            lcs.weights,
            lcs.background,
            lcs.log_scales,
            _slabs(design, shared, lcs.precision),
            self.guide.for_lcs(lcs.loadings, shared.noise_precision),
            peers=Graph(np.zeros(len(lcs) + 1, np.int64), np.empty(0, np.int64), np.empty(0)),
            counts=np.zeros_like(lcs.log_scales),
            squares=np.zeros_like(lcs.log_scales),
        )
        data = design.observed, self.residual, shared.noise_precision
        given = lcs.loadings, lcs.activity, shared.marker_chance, shared.level
        known = (lcs.loadings**2 * shared.noise_precision).astype(np.float32) @ design.observed
        fixed, work = (design.blocks, design.feature_graph), Work.of(*design.blocks.features.shape)
        update_activities(self.rng, *fixed, *data, *given, known, rows, work)
        return rows.counts, rows.squares

    def birth_or_death(self) -> None:
        """Propose to give one drug a private LC, or to take one away.

        The LC's own noise is summed out and taken from the drug's, so that the drug's total
        variance stays as it is and the move is judged on the LC's regression alone.
        """
        private = np.flatnonzero((self.lcs.loadings != 0).sum(axis=1) == 1)
        if self.rng.random() < 0.5:
            if len(self.lcs) < self.design.prior.max_lcs:
                self._birth(private.size + 1)
        elif private.size:
            self._death(int(private[self.rng.integers(private.size)]), private.size)

    def _birth(self, private: int) -> None:
        rng, shared = self.rng, self.shared
        drug = int(rng.integers(len(self.residual)))
        precision = rng.standard_exponential() / shared.precision_rate
        loading = rng.standard_normal() / math.sqrt(precision)
        variance = 1 / shared.noise_precision[drug]
        if loading**2 >= variance:
            return
        new = self._from_prior(precision)
        expected = self.design.blocks.by_line(new.weights, new.background)[0]
        left, observed = self.residual[drug], self.design.observed[drug]
        gain = self._gain(left, loading, observed * expected, variance, new.weights[0], private)
        if math.log(rng.random()) >= gain:
            return
        noise = 1 / (variance - loading**2)
        spread = 1 / (1 + observed * noise * loading**2)
        new.activity[0] = spread * (expected + noise * loading * left)
        new.activity[0] += np.sqrt(spread) * rng.standard_normal(left.size)
        new.loadings[0, drug], shared.noise_precision[drug] = loading, noise
        left -= loading * observed * new.activity[0]
        # At a random place: a scan in order of age would not leave the posterior unchanged.
        position = int(rng.integers(len(self.lcs) + 1))
        self.lcs = self.lcs.with_inserted(position, new)
        self.expected = np.insert(self.expected, position, expected, axis=0)

    def _death(self, lc: int, private: int) -> None:
        drug = np.flatnonzero(self.lcs.loadings[lc])[0]
        loading, observed = self.lcs.loadings[lc, drug], self.design.observed[drug]
        left = self.residual[drug] + loading * observed * self.lcs.activity[lc]
        variance = 1 / self.shared.noise_precision[drug] + loading**2
        expected = observed * self.expected[lc]
        gain = self._gain(left, loading, expected, variance, self.lcs.weights[lc], private)
        if math.log(self.rng.random()) < -gain:
            self.residual[drug], self.shared.noise_precision[drug] = left, 1 / variance
            self.lcs, self.expected = self.lcs.without(lc), np.delete(self.expected, lc, axis=0)

    def _gain(
        self,
        left: SingleArray,
        loading: float,
        expected: FloatArray,
        variance: float,
        weights: FloatArray,
        private: int,
    ) -> float:
        """A birth's log acceptance ratio. `left` and `variance` are the drug's without the LC."""
        fit = loading * float(expected @ (left - loading * expected / 2)) / variance
        smaller = variance - loading**2
        noise_prior = 2 * math.log(variance / smaller)
        noise_prior -= self.shared.noise_rate * (1 / smaller - 1 / variance)
        buffet = math.log(prior.ALPHA / private)
        return fit + noise_prior + buffet + self.design.feature_graph.energy(weights)

    def _from_prior(self, precision: float) -> Lcs:
        """One LC with no drugs and no activity yet."""
        rng, blocks, shared = self.rng, self.design.blocks, self.shared
        slab = _slabs(self.design, shared, np.array([precision]))[0]
        weights = np.zeros(len(blocks.features))
        for v, size in enumerate(blocks.sizes):
            if count := rng.binomial(size, shared.marker_chance[v]):
                chosen = blocks.feature_starts[v] + rng.choice(size, count, replace=False)
                weights[chosen] = math.sqrt(slab[v]) * rng.standard_normal(count)
        log_scales = shared.level + prior.SCALE_SD * rng.standard_normal(slab.size)
        variances = np.repeat(np.exp(log_scales), blocks.ranks) * blocks.spectrum
        background = np.sqrt(variances) * rng.standard_normal(variances.size)
        drugs, lines = self.residual.shape
        rows = np.zeros(drugs), np.zeros(lines), weights, background, log_scales, precision
        return Lcs(*(np.asarray(row)[None] for row in rows))


def first_shared(design: Design, noise_precision: FloatArray) -> Shared:
    """Typical values. The paper's model keeps this `marker_chance` throughout."""
    sizes = design.blocks.sizes
    if design.prior.background:
        chance = typical_chance(sizes)
    else:
        chance = np.full(sizes.size, min(prior.PAPER_MARKERS / max(sizes.sum(), 1), 0.5))
    slab = np.full(sizes.size, prior.SLAB_RATE / prior.SLAB_SHAPE)
    return Shared(
        noise_precision, chance, slab, np.full(sizes.size, prior.LEVEL), 0.5, prior.LOADING_RATE
    )


def _slabs(design: Design, shared: Shared, precision: FloatArray) -> FloatArray:
    """LCs by blocks: the prior variance of a weight. The paper's is 1 before an LC is rescaled."""
    if design.prior.background:
        return np.ones_like(precision)[:, None] * shared.slab
    return precision[:, None] * np.ones_like(shared.slab)


def draw_noise(
    rng: np.random.Generator, rate: float, measured: FloatArray, residual: NDArray[np.floating]
) -> tuple[FloatArray, float]:
    """Each row's noise precision, and then the rate of their prior."""
    precision = rng.standard_gamma(1 + measured / 2) / (rate + np.vecdot(residual, residual) / 2)
    return precision, rng.standard_gamma(1 + measured.size) / (1 + precision.sum())


def draw_sparsity(
    rng: np.random.Generator, sizes: IntArray, counts: FloatArray, squares: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each layer's marker chance and slab. `counts` and `squares` are regressions by layers."""
    present = counts.sum(axis=0)
    chance = rng.beta(1 + present, _chance_shape(sizes) + (len(counts) * sizes - present))
    rates = prior.SLAB_RATE + squares.sum(axis=0) / 2
    return chance, rates / rng.standard_gamma(prior.SLAB_SHAPE + present / 2)


def _update_priors(
    rng: np.random.Generator,
    design: Design,
    lcs: Lcs,
    shared: Shared,
    counts: FloatArray,
    squares: FloatArray,
) -> None:
    """`counts` and `squares` are those of the non-zero weights, LCs by blocks."""
    members = (lcs.loadings != 0).sum(axis=1)
    rates = shared.precision_rate + np.vecdot(lcs.loadings, lcs.loadings) / 2
    if design.prior.background:
        lcs.precision = rng.standard_gamma(1 + members / 2) / rates
        shared.marker_chance, shared.slab = draw_sparsity(rng, design.blocks.sizes, counts, squares)
        _update_levels(rng, lcs, shared)
    else:
        shapes = 1 + (members - counts.sum(axis=1)) / 2
        lcs.precision = _walk(rng, lcs.precision, shapes, rates, squares.sum(axis=1) / 2)
        shared.precision_rate = rng.standard_gamma(1 + len(lcs)) / (1 + lcs.precision.sum())


def _update_levels(rng: np.random.Generator, lcs: Lcs, shared: Shared) -> None:
    spread = 1 / (1 / prior.LEVEL_SD**2 + len(lcs) / prior.SCALE_SD**2)
    pull = prior.LEVEL / prior.LEVEL_SD**2 + lcs.log_scales.sum(axis=0) / prior.SCALE_SD**2
    shared.level = spread * pull + np.sqrt(spread) * rng.standard_normal(pull.size)


def typical_chance(sizes: IntArray) -> FloatArray:
    return 1 / (1 + _chance_shape(sizes))


def _chance_shape(sizes: IntArray) -> FloatArray:
    """The second shape of the beta prior on a feature's chance of being a marker."""
    return 1 + sizes / prior.MARKERS_PER_LAYER


def _walk(
    rng: np.random.Generator, old: FloatArray, shape: FloatArray, a: FloatArray, b: FloatArray
) -> FloatArray:
    """A Metropolis step on log x for the density x^(shape - 1) exp(-a x - b / x)."""
    step = 2 * rng.standard_normal(old.size) / np.sqrt(1 + np.abs(shape))
    new = old * np.exp(step)
    gain = shape * step - a * (new - old) - b * (1 / new - 1 / old)
    return np.where(rng.standard_exponential(old.size) > -gain, new, old)
