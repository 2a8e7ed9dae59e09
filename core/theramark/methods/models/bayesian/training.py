"""What the Bayesian models share: a fold's training lines, with Lacrosse's limits on outliers."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray, SingleArray
from theramark.methods.folds import Fold
from theramark.methods.lacrosse.design import standardise_responses
from theramark.methods.lacrosse.prior import FEWEST_CARRIERS, LEAST_BINARY_SD, Prior
from theramark.methods.models.base import JointModel, Progress, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import JOINT


@dataclass(frozen=True, eq=False)
class Training:
    """`features` and `responses` are by lines. A response is 0 where `observed` is.

    Layer `v` has the features from `starts[v]`, and at least one. A feature's SD is its `spread`,
    which is 1 unless it is a rare 0 or 1; in the layer's own units it is `sd`.
    """

    responses: SingleArray
    observed: SingleArray
    response_centre: FloatArray
    response_scale: FloatArray
    features: SingleArray
    starts: IntArray
    kept: IntArray
    centre: FloatArray
    sd: FloatArray
    spread: FloatArray
    binary: BoolArray
    genes: Sequence[Collection[str]]
    targets: Sequence[Collection[str]]

    @classmethod
    def of(cls, inputs: Inputs, fold: Fold, responses: FloatArray) -> "Training":
        lines = fold.training
        block = inputs.standardised(Fold(lines, fold.bounds, fold.held_out[:0]))
        binary = inputs.binary[block.kept]
        carriers = np.minimum((block.values > 0).sum(axis=1), (block.values < 0).sum(axis=1))
        usable = ~binary | (carriers >= FEWEST_CARRIERS)
        spread = np.where(binary, np.minimum(block.scale / LEAST_BINARY_SD, 1), 1)[usable]
        features, kept = block.values.astype(np.float32)[usable], block.kept[usable]
        features *= spread[:, None]
        return cls(
            *standardise_responses(responses[:, lines].T, Prior()),
            features,
            np.flatnonzero(np.diff(inputs.layer_of[kept], prepend=-1, append=-1)),
            kept,
            block.centre[usable],
            block.scale[usable],
            spread,
            binary[usable],
            inputs.names["genes"].to_numpy()[kept].tolist(),
            inputs.targets or [()] * len(responses),
        )

    @property
    def layers(self) -> list[slice]:
        return [slice(first, last) for first, last in pairwise(self.starts)]

    def fitted(
        self, weights: FloatArray, sizes: IntArray | int, importance: FloatArray | None = None
    ) -> list[Fitted]:
        """From drugs by `features`."""
        models = []
        for drug, size in enumerate(np.broadcast_to(sizes, len(weights))):
            used = slice(None) if weights[drug].all() else np.flatnonzero(weights[drug])
            mean, sd = self.response_centre[drug], self.response_scale[drug]
            scaling = self.kept[used], self.centre[used], self.sd[used]
            slopes = (weights[drug] * self.spread)[used]
            own = None if importance is None else importance[drug, used]
            models.append(Fitted(mean, sd, int(size), *scaling, slopes, own))
        return models


class BayesianModel(JointModel):
    """Its priors do the tuning, so it has no use for the inner folds."""

    @abstractmethod
    def learn(
        self, training: Training, rng: np.random.Generator, progress: Progress
    ) -> list[Fitted]:
        """`training` has at least one feature."""

    @abstractmethod
    def learning_seconds(self, shape: Shape) -> float:
        """Fitted to timings on a 2.4 GHz AMD EPYC with AVX2."""

    def fit(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> list[Fitted]:
        training = Training.of(inputs, fold, responses)
        if not training.kept.size:
            return training.fitted(np.empty((len(responses), 0)), 0)
        return self.learn(training, fold.rng(), progress)

    def seconds(self, shape: Shape) -> Seconds:
        fit = self.learning_seconds(shape) + shape.features * (2e-6 + 2e-8 * shape.lines)
        return Seconds(0.0, fit, fit)

    def obstacle(self, shape: Shape) -> str | None:
        cells = shape.features * (4 * shape.lines + 9 * shape.drugs) + 5 * shape.lines**2
        return super().obstacle(shape) or JOINT.obstacle(self, shape, 8 * cells)
