"""A chain's state as working arrays, which the moves change."""

import math

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import FloatArray, IntArray
from theramark.methods.lacrosse import hyperpriors
from theramark.methods.lacrosse.belief import Belief, Rows, for_drugs
from theramark.methods.lacrosse.belief_kernel import Work
from theramark.methods.lacrosse.design import Design, Graph
from theramark.methods.lacrosse.guide import Guide
from theramark.methods.lacrosse.markers_kernel import Regressions, Scan, tally
from theramark.methods.lacrosse.rows_kernel import Gaps, Membership
from theramark.methods.lacrosse.state import State


class Position:
    """Each move keeps `belief` up, or builds it anew."""

    def __init__(self, design: Design, guide: Guide, state: State, rng: np.random.Generator):
        self.design, self.guide, self.rng = design, guide, rng
        self.bands, self.drugs = design.background.bands, len(design.responses)
        drug, patient = np.nonzero(~design.observed)
        starts = np.searchsorted(drug, np.arange(self.drugs + 1))
        self.gaps = Gaps(starts, patient.copy(), state.imputed.copy(), design.background.axes)
        responses = design.responses.copy()
        responses[drug, patient] = state.imputed
        self.rows = Rows.of(design, state, responses @ design.background.axes)
        # With room for every LC to come. Rows that are never used take no memory.
        shape = self.drugs + max(design.prior.most_lcs, len(state.loadings)), len(design.kept)
        self._weights, self.scores = np.zeros(shape), np.zeros(shape, np.float32)
        self._weights[*state.markers] = state.weights
        self.scores[: self.drugs] = guide.own_scores
        self._no_peers = Graph.of_strangers(shape[0])
        self.scan = Scan.of(shape[1])
        self.precision, self.level = state.precision.copy(), state.level.copy()
        self.chance = state.chance.copy()
        self.noise_rate, self.precision_rate = float(state.noise_rate), float(state.precision_rate)
        self.slabs: FloatArray
        self.refresh()
        self.marker_count = self.draw_slabs().sum()

    @property
    def lcs(self) -> int:
        return self.precision.size

    @property
    def loadings(self) -> FloatArray:
        """LCs by drugs."""
        return self.rows.loadings[: self.drugs].T

    @property
    def weights(self) -> FloatArray:
        return self._weights[: self.drugs + self.lcs]

    def state(self) -> State:
        markers = np.array(np.nonzero(self.weights != 0))
        return State(
            loadings=self.loadings.copy(),
            precision=self.precision.copy(),
            noise=self.rows.noise[: self.drugs].copy(),
            log_scales=self.rows.log_scales.copy(),
            markers=markers,
            weights=self.weights[*markers],
            chance=self.chance.copy(),
            level=self.level.copy(),
            noise_rate=self.noise_rate,
            precision_rate=self.precision_rate,
            imputed=self.gaps.imputed.copy(),
        )

    def traced(self) -> list[float]:
        """The quantities of `TRACED`. None depends on the order or the signs of the LCs."""
        noise = self.rows.noise[: self.drugs].mean()
        unexplained = noise + np.vdot(self.loadings, self.loadings) / self.drugs
        return [self.lcs, self.members.sum(), self.marker_count, 1 - unexplained, noise]

    def fitted(self, drugs: IntArray, patients: IntArray) -> FloatArray:
        """What markers and backgrounds give for these cells."""
        spectrum = self.design.background.spectrum
        parts = self.belief.duals(self.rows, spectrum) * spectrum
        used = np.flatnonzero(self.weights.any(axis=0))
        parts += self.weights[:, used].astype(np.float32) @ self.design.layers.features[used]
        axes = self.design.background.axes[patients]
        return np.asarray(np.vecdot(for_drugs(self.rows, parts)[drugs], axes))

    def log_birth_rate(self, members: int) -> float:
        """Of LCs without markers on some one or two drugs, in the buffet."""
        bare = float(self.design.layers.sizes @ np.log1p(-self.chance[1]))
        return bare + math.log(self.design.prior.lcs_per_drug / math.perm(self.drugs, members))

    def add(
        self, drugs: list[int], loadings: ArrayLike, precision: float, log_scale: float
    ) -> None:
        self.rows = self.rows.with_lc(drugs, loadings, log_scale)
        self.precision, none = np.append(self.precision, precision), np.zeros_like(self.slabs[:1])
        self.slabs = np.vstack([self.slabs, hyperpriors.draw_own_slabs(self.rng, none, none, 0)])
        self.refresh()

    def remove(self, lc: int) -> None:
        """The last LC takes its place."""
        last, lcs = self.drugs + self.lcs - 1, np.arange(self.lcs)
        self._weights[self.drugs + lc] = self._weights[last]
        self._weights[last], lcs[lc] = 0, lcs[-1]
        kept = np.append(np.arange(self.drugs), self.drugs + lcs[:-1])
        loadings, values, noise, log_scales = self.rows
        loadings = np.ascontiguousarray(loadings[kept][:, lcs[:-1]])
        self.rows = Rows(loadings, values[kept], noise[kept], log_scales[kept])
        self.precision, self.slabs = self.precision[lcs[:-1]], self.slabs[kept]
        self.refresh()

    def draw_slabs(self) -> FloatArray:
        """Returns each row's number of markers in each layer."""
        counts, squares = np.empty((2, len(self.weights), self.chance.shape[1]))
        tally(self.weights, self.design.layers.starts, counts, squares)
        self.slabs = hyperpriors.draw_own_slabs(self.rng, counts, squares, self.drugs)
        return counts

    def refresh(self) -> None:
        self.belief = Belief.of(self.rows, self.bands)
        self.work = Work.of(len(self.rows.values), self.belief)
        self.members = (self.loadings != 0).sum(axis=1)

    def membership(self) -> Membership:
        fixed = self.design.prior.fewest_drugs, self.noise_rate
        return Membership(self.design.drug_graph, self.precision, self.members, *fixed)

    def regressions(self) -> Regressions:
        chances, slabs = self.chance.repeat([self.drugs, self.lcs], axis=0), self.slabs
        if not self.design.prior.background:
            # The paper's slab is 1 before an LC is rescaled.
            slabs[self.drugs :] = self.precision[:, None]
        return Regressions(self.weights, chances, slabs, self.scores, self._no_peers)
