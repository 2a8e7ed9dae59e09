"""Sparse factor analysis of responses and features together (Knowles and Ghahramani, 2011).

The rows of the data are the drugs and then the features: data = loadings' activity + noise.
"""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, SingleArray
from theramark.methods.lacrosse.design import Graph
from theramark.methods.lacrosse.hyperpriors import draw_noise
from theramark.methods.lacrosse.start import varimax
from theramark.methods.models.base import Progress, Shape
from theramark.methods.models.bayesian.training import BayesianModel, Training
from theramark.methods.models.fitted import Fitted

# Of the exponential prior on the precision of a factor's loadings.
LOADING_RATE = 0.2
_SWEEPS, _WARM_UP, _THINNING = 400, 150, 5
_MOST_FACTORS, _LINES_PER_FACTOR = 50, 4


def _factors(lines: int, rows: int) -> int:
    return max(1, min(_MOST_FACTORS, lines // _LINES_PER_FACTOR, rows // 2))


class Chain:
    """`loadings` is factors by rows. `noise` (by rows) and `slab` (by factors) are precisions."""

    def __init__(self, training: Training, strength: float, rng: np.random.Generator) -> None:
        self.rng, self.drugs = rng, len(training.responses)
        self.data = np.concatenate([training.responses, training.features])
        self.observed = np.ones_like(self.data)
        self.observed[: self.drugs] = training.observed
        # The noise of 0s and 1s stays at 1, or each heavily mutated line would take a factor.
        self.learned = np.concatenate([np.ones(self.drugs, bool), ~training.binary])
        self.measured = self.observed.sum(axis=1, dtype=float)[self.learned]
        # A drug is not joined to the features of the gene that it targets.
        targets = [[f"target {name}" for name in names] for names in training.targets]
        self.graph = Graph.of([*targets, *training.genes], strength, shared=True)
        self.loadings, self.activity = _first_factors(self.data)
        self.noise, self.noise_rate = np.ones(len(self.data)), 1.0
        self.slab = np.full(len(self.loadings), 1 / LOADING_RATE)

    def sweep(self) -> None:
        from theramark.methods.models.bayesian.factor_kernel import update_loadings

        rng, loadings, single = self.rng, self.loadings, self.activity.astype(np.float32)
        residual = loadings.T.astype(np.float32) @ single
        np.subtract(self.data, residual, out=residual)
        residual[: self.drugs] *= self.observed[: self.drugs]
        self.noise[self.learned], self.noise_rate = draw_noise(
            rng, self.noise_rate, self.measured, residual[self.learned]
        )
        power = np.tile(np.vecdot(single, single), (len(residual), 1))
        power[: self.drugs] = self.observed[: self.drugs] @ (single * single).T
        members = np.count_nonzero(loadings, axis=1)
        own = loadings, self.activity, self.slab, members
        update_loadings(rng, self.graph, self.observed, residual, self.noise, *own, single, power)
        rates = LOADING_RATE + np.vecdot(loadings, loadings) / 2
        self.slab = rng.standard_gamma(1 + members / 2) / rates
        self._update_activity()

    def _update_activity(self) -> None:
        """Missing responses are drawn first, so that all lines share one covariance."""
        drug, line = np.nonzero(self.observed[: self.drugs] == 0)
        imagined = (self.loadings[:, : self.drugs].T @ self.activity)[drug, line]
        self.data[drug, line] = imagined + self.rng.normal(0, self.noise[drug] ** -0.5)
        weighted = self.loadings * self.noise
        spread = np.linalg.inv(weighted @ self.loadings.T + np.eye(len(weighted)))
        self.activity = spread @ (weighted.astype(np.float32) @ self.data)
        self.activity += np.linalg.cholesky(spread) @ self.rng.standard_normal(self.activity.shape)

    def regression(self) -> FloatArray:
        """Drugs by features: the expected responses of a line whose features alone are known."""
        of_drugs, of_features = np.split(self.loadings, [self.drugs], axis=1)
        weighted = of_features * self.noise[self.drugs :]
        precision = weighted @ of_features.T + np.eye(len(weighted))
        return np.asarray(np.linalg.solve(precision, of_drugs).T @ weighted)


def _first_factors(data: SingleArray) -> tuple[FloatArray, FloatArray]:
    """Loadings and activity of the rotated principal components."""
    rows, lines = data.shape
    axes = np.linalg.eigh((data.T @ data).astype(float))[1][:, -_factors(lines, rows) :]
    loadings = varimax((data @ axes.astype(np.float32)).T.astype(float) / np.sqrt(lines))
    # The sampler needs each factor to have a row, even where the data's rank is too low.
    loadings[~loadings.any(axis=1), 0] = 1e-3
    gram = loadings @ loadings.T + np.eye(len(loadings))
    return np.ascontiguousarray(loadings), np.linalg.solve(gram, loadings @ data).astype(float)


@dataclass(frozen=True)
class FactorAnalysis(BayesianModel):
    """`strength` is that of both Markov random fields."""

    strength: float = 0.0

    def learn(
        self, training: Training, rng: np.random.Generator, progress: Progress
    ) -> list[Fitted]:
        chain, kept = Chain(training, self.strength, rng), range(_WARM_UP, _SWEEPS, _THINNING)
        total, factors = np.zeros((chain.drugs, len(training.features))), np.zeros(chain.drugs)
        for sweep in range(_SWEEPS):
            progress(sweep / _SWEEPS)
            chain.sweep()
            if sweep in kept:
                total += chain.regression()
                factors += np.count_nonzero(chain.loadings[:, : chain.drugs], axis=0)
        total /= len(kept)
        return training.fitted(total, (factors / len(kept)).round().astype(np.int64))

    def learning_seconds(self, shape: Shape) -> float:
        rows = shape.features + shape.drugs
        cells = rows * _factors(shape.lines, rows)
        return _SWEEPS * (3e-4 + cells * (3e-8 + 1.7e-10 * shape.lines))


FACTOR_ANALYSIS = FactorAnalysis(
    "Factor analysis",
    "factor analysis",
    "When responses follow broad programmes that many features show, and no single marker.",
    "factors",
)
FACTOR_ANALYSIS_MRF = FactorAnalysis(
    "Factor analysis, linked",
    "linked factor analysis",
    "As factor analysis, where drugs with one target should follow the same programmes.",
    "factors",
    strength=1.0,
)
