"""What the models that are fitted to a `Training` share."""

from abc import abstractmethod

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import Model, Progress, Seconds, Shape
from theramark.methods.models.bayesian.training import Training
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import JOINT


class BayesianModel(Model):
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
