"""The posterior's mean prediction, which is linear in the features and the tissue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.lacrosse.belief import Belief, Rows, for_drugs
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.state import State

# More draws than this barely change the mean.
_MOST_DRAWS = 128
_FILLING_STEPS = 30


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A prediction is `intercept + (standardised features @ slopes + tissue) * response_scale`.

    `columns` are the features that it reads. `slopes` is those by drugs, markers and background
    together, in SDs of the response.
    """

    columns: IntArray
    centre: FloatArray
    scale: FloatArray
    slopes: FloatArray
    tissues: Mapping[str, FloatArray]
    response_scale: FloatArray
    intercept: FloatArray

    def predict(self, features: FloatArray, tissues: Sequence[str] | None = None) -> FloatArray:
        """Lines by drugs. A missing value counts as the mean, and a new tissue as none."""
        standard = (features[:, self.columns] - self.centre) / self.scale
        standard[~np.isfinite(standard)] = 0
        predicted = standard @ self.slopes
        for line, tissue in enumerate(() if tissues is None else tissues):
            predicted[line] += self.tissues.get(tissue, 0)
        return self.intercept + predicted * self.response_scale


def filled_responses(design: Design, draws: Sequence[State]) -> SingleArray:
    """By axes. Each gap has about its posterior mean, from steps of expectation under draws."""
    axes, bands = design.background.axes, design.background.bands
    turned = design.responses @ axes
    steps = np.linspace(0, len(draws) - 1, 0 if design.observed.all() else _FILLING_STEPS)
    for step in steps.astype(int):
        rows = Rows.of(design, draws[step], turned)
        left = Belief.of(rows, bands).residuals(rows)
        noise = (left * bands.by_axis(rows.noise[:, None] / rows.variances(bands)))[: len(turned)]
        turned -= (noise.astype(np.float32) @ axes.T * ~design.observed) @ axes
    return turned


def mean_model(design: Design, draws: Sequence[State]) -> LinearModel:
    draws = draws[:: -(-len(draws) // _MOST_DRAWS)]
    turned, features = filled_responses(design, draws), design.layers.features
    background = design.background
    slopes, duals = np.zeros((len(features), len(turned))), np.zeros(turned.shape)
    for draw in draws:
        rows, used = Rows.of(design, draw, turned), np.unique(draw.markers[1])
        duals += for_drugs(
            rows, Belief.of(rows, background.bands).duals(rows, background.spectrum)
        ) / len(draws)
        weights = draw.weights_by_row(len(features))[:, used].toarray()
        slopes[used] += for_drugs(rows, weights).T / len(draws)
    *by_layer, of_tissue = background.weights
    for span, weight in zip(design.layers.spans, by_layer, strict=True):
        if weight:
            slopes[span] += features[span] @ (weight * duals.T).astype(np.float32)
    by_tissue = of_tissue * design.tissue_rows @ duals.T
    by_tissue -= design.tissue_shares @ by_tissue
    used = np.flatnonzero(slopes.any(axis=1))
    return LinearModel(
        design.kept[used],
        design.centre[used],
        design.scale[used],
        slopes[used],
        dict(zip(design.tissues, by_tissue, strict=True)),
        design.response_scale,
        design.response_centre,
    )
