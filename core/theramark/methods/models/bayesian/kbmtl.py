"""Kernelised Bayesian multitask learning (Gönen and Margolin, 2014), with a linear kernel.

hidden = kernel @ projection + noise is lines by components, and each drug is a regression on it.
The posterior is approximated by a product, whose factors are updated in turn.
"""

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.models.base import Progress, Shape
from theramark.methods.models.bayesian.training import BayesianModel, Training
from theramark.methods.models.fitted import Fitted

_ITERATIONS, _COMPONENTS = 200, 20
# At the authors' SD of 0.1, the approximation prunes every component of a few weak responses.
HIDDEN_VARIANCE = 0.5**2
# The shape and the rate of the gamma prior on the projection's precisions. The noise's are 1.
VAGUE = 1e-10


class Posterior:
    """Means, and covariances by line or drug. `projection` is in the kernel's eigenbasis."""

    def __init__(self, kernel: FloatArray, responses: FloatArray, observed: FloatArray) -> None:
        self.responses, self.observed = responses, observed
        self.spectrum, self.axes = np.linalg.eigh(kernel)
        lines = len(kernel)
        by_line = np.linalg.svd(responses, full_matrices=False)[2][:_COMPONENTS].T
        count = by_line.shape[1]
        self.hidden = by_line * np.sqrt(2 * lines * HIDDEN_VARIANCE)
        self.hidden_spread: FloatArray = np.zeros((lines, count, count))
        self.noise = np.ones(len(responses))
        self.precision = np.full(count, np.mean(self.spectrum**2) / HIDDEN_VARIANCE)

    def update(self) -> None:
        self._update_projection()
        self._update_drugs()
        self._update_hidden()

    def _update_projection(self) -> None:
        gain = self.spectrum[:, None] / HIDDEN_VARIANCE
        self.projection_spread = 1 / (self.precision + gain * self.spectrum[:, None])
        self.projection = self.projection_spread * gain * (self.axes.T @ self.hidden)
        squares = (self.projection**2 + self.projection_spread).sum(axis=0)
        self.precision = (VAGUE + len(gain) / 2) / (VAGUE + squares / 2)

    def _update_drugs(self) -> None:
        gram = _summed_moments(self.observed, self.hidden, self.hidden_spread)
        cross = self.responses @ self.hidden
        self.weights_spread = _inverses(np.eye(cross.shape[1]) + self.noise[:, None, None] * gram)
        self.weights = self.noise[:, None] * np.matvec(self.weights_spread, cross)
        squares = np.vecdot(self.responses, self.responses) - 2 * np.vecdot(cross, self.weights)
        squares += (gram * _moments(self.weights, self.weights_spread)).sum(axis=(1, 2))
        self.noise = (1 + self.observed.sum(axis=1) / 2) / (1 + squares / 2)

    def _update_hidden(self) -> None:
        gram = _summed_moments(self.observed.T * self.noise, self.weights, self.weights_spread)
        self.hidden_spread = _inverses(np.eye(gram.shape[1]) / HIDDEN_VARIANCE + gram)
        pull = self.axes @ (self.spectrum[:, None] * self.projection) / HIDDEN_VARIANCE
        pull += (self.responses.T * self.noise) @ self.weights
        self.hidden = np.matvec(self.hidden_spread, pull)


def _inverses(matrices: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.inv(matrices), np.float64)


def _moments(means: FloatArray, spreads: FloatArray) -> FloatArray:
    return spreads + means[:, :, None] * means[:, None]


def _summed_moments(weights: FloatArray, means: FloatArray, spreads: FloatArray) -> FloatArray:
    return np.tensordot(weights, _moments(means, spreads), 1)


class Kbmtl(BayesianModel):
    def learn(
        self, training: Training, rng: np.random.Generator, progress: Progress
    ) -> list[Fitted]:
        # Each layer's kernel has the same trace, however many features it has.
        features = training.features.astype(float)
        shares = np.empty(len(features))
        for layer in training.layers:
            shares[layer] = 1 / (len(training.layers) * (training.spread[layer] ** 2).sum())
        weighted = features * shares[:, None]
        posterior = Posterior(
            features.T @ weighted, training.responses.astype(float), training.observed.astype(float)
        )
        for iteration in range(_ITERATIONS):
            progress(iteration / _ITERATIONS)
            posterior.update()
        slopes = weighted @ (posterior.axes @ posterior.projection)
        sizes = np.vecdot(posterior.weights.T, posterior.weights.T)
        used = int((sizes > 1e-3 * sizes.max()).sum())
        return training.fitted(posterior.weights @ slopes.T, used)

    def learning_seconds(self, shape: Shape) -> float:
        lines, drugs, count = shape.lines, shape.drugs, min(_COMPONENTS, shape.drugs, shape.lines)
        update = 1.5e-4 + count**2 * (2.2e-8 * (lines + drugs) + 8e-11 * lines * drugs)
        return _ITERATIONS * update + lines**2 * (6e-11 * shape.features + 3e-10 * lines + 3e-7)


KBMTL = Kbmtl(
    "KBMTL",
    "KBMTL",
    "Many related drugs, whose signal is spread over many features. It names no markers.",
    "components",
)
