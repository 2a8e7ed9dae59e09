"""One drug's effects, once its variances are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.models.fitted import CURVED_UP_TO, curve
from theramark.methods.models.mixed.shortlist import Shortlist
from theramark.methods.models.mixed.single_effects import SingleEffects
from theramark.methods.models.mixed.whitening import whitener

# The curve is fitted as if so much more evidence said that it is straight.
_CURVATURE_PENALTY = 20.0
# So a higher signal always predicts a higher response.
_MOST_CURVATURE = 0.4 / CURVED_UP_TO


class Precision:
    """The inverse covariance of a drug's lines, with the effects of `design` summed out.

    `background` is the covariance of the dense parts and noise, or without any the noise alone.
    """

    def __init__(
        self, background: FloatArray | float, design: FloatArray, precisions: FloatArray
    ) -> None:
        self._factor = background**-0.5 if isinstance(background, float) else whitener(background)
        whitened = np.dot(self._factor, design)
        self._of_design = whitener(whitened.T @ whitened + np.diag(precisions))
        self._directions = whitened @ self._of_design.T

    def gram(self, values: FloatArray) -> FloatArray:
        whitened = np.dot(self._factor, values)
        along = self._directions.T @ whitened
        return np.asarray(whitened.T @ whitened - along.T @ along)

    def solve(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Itself times `values`, and the design's effects on them."""
        whitened = np.dot(self._factor, values)
        along = self._directions.T @ whitened
        solved = np.dot(np.transpose(self._factor), whitened - self._directions @ along)
        return solved, self._of_design.T @ along

    @cached_property
    def diagonal(self) -> FloatArray:
        factor = np.atleast_2d(self._factor)
        back = np.dot(np.transpose(self._factor), self._directions)
        return np.asarray(np.einsum("ij,ij->j", factor, factor) - np.vecdot(back, back))


@dataclass(frozen=True, eq=False)
class Solution:
    """In SDs of the response. `own` are its training lines, and `design` has all the fold's.

    `duals` times a dense part's kernel and variance is its prediction. The design's first effect is
    the intercept. A prediction is `level + curve(signal, curvature)`.
    """

    own: IntArray
    response: FloatArray
    variances: FloatArray
    design: FloatArray
    precision: Precision
    shortlist: Shortlist
    markers: SingleEffects
    duals: FloatArray
    effects: FloatArray

    @classmethod
    def of(
        cls,
        own: IntArray,
        response: FloatArray,
        variances: FloatArray,
        design: FloatArray,
        precision: Precision,
        shortlist: Shortlist,
    ) -> "Solution":
        values = shortlist.values[own]
        markers = shortlist.fit(precision.gram(np.column_stack([values, response])), own.size - 1)
        duals, effects = precision.solve(response - values @ markers.coefficients)
        return cls(own, response, variances, design, precision, shortlist, markers, duals, effects)

    @property
    def left_out_errors(self) -> FloatArray:
        """Of each line, were all but the markers fitted without it."""
        return np.asarray(self.duals / self.precision.diagonal.clip(1e-12))

    def level_and_curvature(self, unclipped: FloatArray) -> tuple[float, float]:
        """Most drugs leave many lines alike and set a few apart, which a straight line misses."""
        predicted = self.response - self.left_out_errors
        bend = curve(predicted - self.effects[0], 1.0) - (predicted - self.effects[0])
        centred = bend - bend.mean()
        curvature = centred @ (unclipped - predicted) / (centred @ centred + _CURVATURE_PENALTY)
        curvature = min(max(curvature, -_MOST_CURVATURE), _MOST_CURVATURE)
        clipped_off = np.mean(unclipped - self.response)
        return float(self.effects[0] + clipped_off - curvature * bend.mean()), float(curvature)
