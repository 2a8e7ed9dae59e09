"""One chain's sweeps."""

import math

import numpy as np

from theramark.arrays import FloatArray, SingleArray
from theramark.methods.lacrosse import hyperparameters
from theramark.methods.lacrosse.design import Design, Graph
from theramark.methods.lacrosse.guide import Guide
from theramark.methods.lacrosse.prior import ALPHA, SCALE_SD
from theramark.methods.lacrosse.state import Lcs, State

TRACED = ("lcs", "loadings", "markers", "explained", "noise")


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
        self.shared.noise_precision, self.shared.noise_rate = hyperparameters.draw_noise(
            self.rng, self.shared.noise_rate, self._measured, self.residual
        )
        hyperparameters.update_priors(self.rng, self.design, self.lcs, self.shared, counts, squares)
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
            hyperparameters.slabs(design, shared, lcs.precision),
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
        buffet = math.log(ALPHA / private)
        return fit + noise_prior + buffet + self.design.feature_graph.energy(weights)

    def _from_prior(self, precision: float) -> Lcs:
        """One LC with no drugs and no activity yet."""
        rng, blocks, shared = self.rng, self.design.blocks, self.shared
        slab = hyperparameters.slabs(self.design, shared, np.array([precision]))[0]
        weights = np.zeros(len(blocks.features))
        for v, size in enumerate(blocks.sizes):
            if count := rng.binomial(size, shared.marker_chance[v]):
                chosen = blocks.feature_starts[v] + rng.choice(size, count, replace=False)
                weights[chosen] = math.sqrt(slab[v]) * rng.standard_normal(count)
        log_scales = shared.level + SCALE_SD * rng.standard_normal(slab.size)
        variances = np.repeat(np.exp(log_scales), blocks.ranks) * blocks.spectrum
        background = np.sqrt(variances) * rng.standard_normal(variances.size)
        drugs, lines = self.residual.shape
        rows = np.zeros(drugs), np.zeros(lines), weights, background, log_scales, precision
        return Lcs(*(np.asarray(row)[None] for row in rows))
