"""The posterior mean of the predictions, as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.state import State

# With more drugs than this, the mean over draws is cut to its leading components.
_MOST_COMPONENTS = 80


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A prediction is `intercept + (standardised features @ slopes + tissue's row) @ mixing`.

    `columns` are the features that it reads. `slopes` is those by components, markers and
    background together; `mixing` is components by drugs, in the responses' units.
    """

    columns: IntArray
    centre: FloatArray
    scale: FloatArray
    slopes: FloatArray
    tissues: Mapping[str, FloatArray]
    mixing: FloatArray
    intercept: FloatArray

    def predict(self, features: FloatArray, tissues: Sequence[str] | None = None) -> FloatArray:
        """Lines by drugs. A missing value counts as the mean, and a new tissue as none."""
        standard = (features[:, self.columns] - self.centre) / self.scale
        standard[~np.isfinite(standard)] = 0
        components = standard @ self.slopes
        for line, tissue in enumerate(() if tissues is None else tissues):
            components[line] += self.tissues.get(tissue, 0)
        return self.intercept + components @ self.mixing


def expected_activity(design: Design, draw: State) -> FloatArray:
    """LCs by lines: what a draw's markers and background say of the activities."""
    lcs, _ = draw.working_copy(len(design.kept))
    return design.blocks.by_line(lcs.weights, lcs.background)


def mean_model(design: Design, draws: Sequence[State]) -> LinearModel:
    blocks = design.blocks
    directions = _drug_directions(design, draws)
    slopes = np.zeros((len(design.kept), len(directions)))
    background = np.zeros((blocks.spectrum.size, len(directions)))
    for draw in draws:
        mixing = draw.lcs.loadings @ directions.T / len(draws)
        slopes[draw.markers] += draw.lcs.weights.T @ mixing
        background += draw.lcs.background.T @ mixing
    *layers, (_, tissue) = blocks.spans()
    for features, axes in layers:
        dual = background[axes] / blocks.spectrum[axes, None] / (features.stop - features.start)
        slopes[features] += blocks.features[features, : len(dual)] @ dual
    by_tissue = background[tissue] / np.sqrt(blocks.spectrum[tissue, None])
    used = slopes.any(axis=1)
    return LinearModel(
        design.kept[used],
        design.centre[used],
        design.scale[used],
        slopes[used],
        dict(zip(design.tissues, by_tissue, strict=True)),
        directions * design.response_scale,
        design.response_centre,
    )


def _drug_directions(design: Design, draws: Sequence[State]) -> FloatArray:
    """Orthonormal rows that span the fitted responses, or nearly so."""
    if len(design.responses) <= _MOST_COMPONENTS:
        return np.eye(len(design.responses))
    fitted = np.zeros(design.responses.shape)
    for draw in draws:
        fitted += draw.lcs.loadings.T @ expected_activity(design, draw)
    return np.linalg.svd(fitted, full_matrices=False)[0].T[:_MOST_COMPONENTS]
