"""Spike-and-slab regression of each drug, by the sampler of Lacrosse's markers."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.lacrosse import prior
from theramark.methods.lacrosse.design import Graph, Layers
from theramark.methods.lacrosse.hyperpriors import draw_noise, draw_sparsity, typical_chance
from theramark.methods.models.base import Progress, Shape
from theramark.methods.models.bayesian.training import BayesianModel, Training
from theramark.methods.models.fitted import Fitted

_SWEEPS, _UNLINKED, _WARM_UP, _THINNING = 1500, 200, 300, 4


class Chain:
    """`weights` is drugs by features, `noise` a precision by drugs; `chance`, `slab` by layers."""

    def __init__(self, training: Training, rng: np.random.Generator) -> None:
        self.training, self.rng = training, rng
        responses, features = training.responses, training.features
        self.link(0.0)
        self.measured = training.observed.sum(axis=1, dtype=float)
        self.scores = (responses @ features.T / np.sqrt(self.measured)[:, None]).astype(np.float32)
        self.scores /= training.spread
        self.weights, self.left = np.zeros(self.scores.shape), responses.astype(float)
        self.noise, self.noise_rate = np.ones(len(responses)), 1.0
        self.chance = typical_chance(self.layers.sizes)
        self.slab = np.full(self.chance.size, prior.SLAB_RATE / prior.SLAB_SHAPE)

    def link(self, strength: float) -> None:
        """Turn on the fields. `chance` then stays: they would drive it up until all are markers."""
        self.strength = strength
        genes = Graph.of(self.training.genes, strength, shared=True)
        self.layers = Layers(self.training.features, self.training.starts, genes)
        self.targets = Graph.of(self.training.targets, strength, shared=True)

    def sweep(self) -> None:
        counts, squares = self.update_weights()
        self.noise, self.noise_rate = draw_noise(
            self.rng, self.noise_rate, self.measured, self.left * self.training.observed
        )
        chance, self.slab = draw_sparsity(self.rng, self.layers.sizes, counts, squares)
        if not self.strength:
            self.chance = chance

    def update_weights(self) -> tuple[FloatArray, FloatArray]:
        """Returns the number and the sum of squares of the weights, drugs by layers."""
        from theramark.methods.lacrosse import markers_kernel as kernels

        chances, slabs = (np.tile(p, (len(self.weights), 1)) for p in (self.chance, self.slab))
        rows = kernels.Regressions(self.weights, chances, slabs, self.scores, self.targets)
        precision = self.training.observed * self.noise[:, None]
        work = kernels.Scan.of(self.weights.shape[1])
        kernels.update_all_markers(self.rng, self.layers, rows, self.left, precision, work)
        counts, squares = np.empty((2, *slabs.shape))
        kernels.tally(self.weights, self.layers.starts, counts, squares)
        return counts, squares


@dataclass(frozen=True)
class SpikeSlab(BayesianModel):
    """`strength` is that of both Markov random fields."""

    strength: float = 0.0

    def learn(
        self, training: Training, rng: np.random.Generator, progress: Progress
    ) -> list[Fitted]:
        chain, kept = Chain(training, rng), range(_WARM_UP, _SWEEPS, _THINNING)
        total, included = np.zeros((2, *chain.weights.shape))
        chances: list[FloatArray] = []
        for sweep in range(_SWEEPS):
            progress(sweep / _SWEEPS)
            if sweep == _UNLINKED:
                chain.chance = np.mean(chances[_UNLINKED // 4 :], axis=0)
                chain.link(self.strength)
            chain.sweep()
            chances.append(chain.chance)
            if sweep in kept:
                total += chain.weights
                included += chain.weights != 0
        total /= len(kept)
        included /= len(kept)
        return training.fitted(total, included.sum(axis=1).round().astype(np.int64), included)

    def learning_seconds(self, shape: Shape) -> float:
        proposals = min(shape.features, 100 * shape.layers)
        per_drug = 5e-9 * shape.features + proposals * (1e-7 + 4e-10 * shape.lines)
        return _SWEEPS * (1e-4 + shape.drugs * per_drug)


SPIKE_SLAB = SpikeSlab(
    "Spike-and-slab",
    "spike-and-slab regression",
    "A few strong markers for each drug, each with its chance of being real.",
    "markers",
)
SPIKE_SLAB_MRF = SpikeSlab(
    "Spike-and-slab, linked",
    "linked spike-and-slab regression",
    "As spike-and-slab, where drugs with one target should have the same markers.",
    "markers",
    strength=1.0,
)
