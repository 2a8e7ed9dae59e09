"""One drug's fitted model, as plain arrays. Every kind of model ends in this form."""

from dataclasses import dataclass, field, replace

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.covariates import CovariateEffects

LEAF = -1
# In SDs of the response. Further out, a curved model goes on straight.
CURVED_UP_TO = 2.0


@dataclass(frozen=True, eq=False)
class Trees:
    """Nodes of trees whose leaves are averaged. `roots` are the nodes that they start from.

    At a node, a line goes to `below` if its value of `feature` (a position in the model's `kept`)
    is at most `threshold`, in the layer's own units, and else to `above`. At a leaf, `feature`,
    `below` and `above` are `LEAF`. `value` is the node's prediction, in the terms of the model's
    weights, and `lines` counts the training lines that reached it.
    """

    roots: IntArray
    feature: IntArray
    threshold: FloatArray
    below: IntArray
    above: IntArray
    value: FloatArray
    lines: IntArray

    def leaves(self, values: FloatArray) -> IntArray:
        """Lines by trees: where each line ends. `values` is lines by features, with no gaps."""
        nodes = np.tile(self.roots, len(values))
        moving = np.flatnonzero(self.feature[nodes] != LEAF)
        while moving.size:
            at = nodes[moving]
            low = values[moving // self.roots.size, self.feature[at]] <= self.threshold[at]
            nodes[moving] = at = np.where(low, self.below[at], self.above[at])
            moving = moving[self.feature[at] != LEAF]
        return nodes.reshape(len(values), self.roots.size)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A prediction is `intercept + response_scale * curve(signal, curvature)`.

    The signal is `weights` times the features `kept`, each less its `centre` and over its `scale`,
    plus the effects of the line's tissue and covariates. With `trees` it is their mean leaf, and
    the weights only rank the features: each is the share of variance that splits on it remove,
    signed as they point. `size` is what tuning chose, such as components or leaves. `importance` is
    the model's own measure of a feature, where it has one.
    """

    intercept: float
    response_scale: float
    size: int = 0
    kept: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
    centre: FloatArray = field(default_factory=lambda: np.empty(0))
    scale: FloatArray = field(default_factory=lambda: np.empty(0))
    weights: FloatArray = field(default_factory=lambda: np.empty(0))
    importance: FloatArray | None = None
    tissue_effects: FloatArray | None = None
    trees: Trees | None = None
    curvature: float = 0.0
    covariates: CovariateEffects | None = None

    def predict(
        self, values: FloatArray, tissues: IntArray, covariates: FloatArray | None = None
    ) -> FloatArray:
        """`values` is lines by `kept`, and `covariates` lines by the model's own.

        A gap counts as the centre, and the tissue -1 as none.
        """
        filled = np.where(np.isfinite(values), values, self.centre)
        if self.trees is None:
            signal = (filled - self.centre) @ (self.weights / self.scale)
        else:
            signal = self.trees.value[self.trees.leaves(filled)].mean(axis=1)
        if self.tissue_effects is not None:
            signal += np.append(self.tissue_effects, 0)[tissues]
        if self.covariates and covariates is not None:
            signal += self.covariates.signal(covariates)
        return self.intercept + self.response_scale * curve(signal, self.curvature)

    def turned(self, signs: IntArray) -> "Fitted":
        """The same model, with the weights of its features times `signs`. Tables hold this form."""
        return replace(self, weights=signs * self.weights, scale=signs * self.scale)

    def unturned(self) -> "Fitted":
        """With every scale an SD again."""
        return self.turned(np.where(self.scale < 0, -1, 1))

    def times(self, sign: int) -> "Fitted":
        """The model of `sign` times the response. Its weights keep their meaning."""
        return replace(
            self, intercept=sign * self.intercept, response_scale=sign * self.response_scale
        )


def curve(signal: FloatArray, curvature: float | FloatArray) -> FloatArray:
    """Bends a signal without changing the order of lines. Only the mixed model has a curvature."""
    return np.asarray(signal + curvature * np.minimum(signal**2, CURVED_UP_TO**2))
