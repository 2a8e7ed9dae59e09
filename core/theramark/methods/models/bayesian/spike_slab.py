"""Spike-and-slab regression of each drug, by the sampler of Lacrosse's markers."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.lacrosse import prior
from theramark.methods.lacrosse.design import Blocks, Graph
from theramark.methods.lacrosse.sampler import draw_noise, draw_sparsity, typical_chance
from theramark.methods.models.base import Progress, Shape
from theramark.methods.models.bayesian.training import BayesianModel, Training
from theramark.methods.models.fitted import Fitted

_SWEEPS, _UNLINKED, _WARM_UP, _THINNING = 1500, 200, 300, 4


class Chain:
    """`weights` is drugs by features, `noise` a precision by drugs; `chance`, `slab` by layers."""

    def __init__(self, training: Training, rng: np.random.Generator) -> None:
        self.training, self.rng = training, rng
        responses, features, starts = training.responses, training.features, training.starts
        self.blocks = Blocks(starts, np.zeros_like(starts), features, features[:0], np.empty(0))
        self.link(0.0)
        self.measured = training.observed.sum(axis=1, dtype=float)
        self.scores = (responses @ features.T / np.sqrt(self.measured)[:, None]).astype(np.float32)
        self.scores /= training.spread
        self.weights, self.left = np.zeros(self.scores.shape), responses.astype(float)
        self.noise, self.noise_rate = np.ones(len(responses)), 1.0
        self.chance = typical_chance(self.blocks.sizes)
        self.slab = np.full(self.chance.size, prior.SLAB_RATE / prior.SLAB_SHAPE)

    def link(self, strength: float) -> None:
        """Turn on the fields. `chance` then stays: they would drive it up until all are markers."""
        self.strength = strength
        self.genes = Graph.of(self.training.genes, strength, shared=True)
        self.targets = Graph.of(self.training.targets, strength, shared=True)

    def sweep(self) -> None:
        counts, squares = self.update_weights()
        self.noise, self.noise_rate = draw_noise(
            self.rng, self.noise_rate, self.measured, self.left * self.training.observed
        )
        chance, self.slab = draw_sparsity(self.rng, self.blocks.sizes, counts, squares)
        if not self.strength:
            self.chance = chance

    def update_weights(self) -> tuple[FloatArray, FloatArray]:
        """Returns the number and the sum of squares of the weights, drugs by layers."""
        from theramark.methods.lacrosse.activity_kernel import Regressions, Work, update_markers

        slabs, unused = np.tile(self.slab, (len(self.weights), 1)), np.empty((0, 0))
        counts, squares = np.zeros((2, *slabs.shape))
        rows = Regressions(
            unused, self.weights, unused, unused, slabs, self.scores, self.targets, counts, squares
        )
        precision = self.training.observed * self.noise[:, None]
        work = Work.of(*self.blocks.features.shape)
        update_markers(
            self.rng, self.blocks, self.genes, rows, self.chance, self.left, precision, work
        )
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
