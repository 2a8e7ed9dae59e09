"""The state of several penalised fits that follow one path of penalties together.

Rounding in single precision is far below the solver's tolerance, and it is twice as fast.
"""

from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray


class Fits(NamedTuple):
    """Fit `f` leaves out the lines from `starts[f]` to `stops[f]`, and learns from `lines[f]`."""

    starts: IntArray
    stops: IntArray
    lines: FloatArray
    # Fits by drugs: the mean response.
    levels: FloatArray
    # Fits by drugs by lines. Both are 0 where a response is missing or left out.
    masks: SingleArray
    residuals: SingleArray
    # Fits by features: what turns a squared gradient into the square of the penalty at which the
    # feature enters. It is 0 for a member, and for a feature that is constant in the fit.
    gates: SingleArray
    # Fits by slots: the `counts[f]` features that a fit works on, their SDs and weights' lengths.
    counts: IntArray
    members: IntArray
    scales: FloatArray
    norms: FloatArray
    # Fits by slots by drugs: a member's mean and sum of squares where the drug was measured, and
    # its weight at this penalty and at the one before.
    means: SingleArray
    squares: SingleArray
    weights: SingleArray
    previous: SingleArray

    @classmethod
    def empty(
        cls,
        targets: SingleArray,
        starts: IntArray,
        stops: IntArray,
        precisions: SingleArray,
        slots: int,
    ) -> "Fits":
        """`targets` is drugs by lines, and `precisions` fits by features: 1 / variance, or 0."""
        positions = np.arange(targets.shape[1])
        inside = (positions < starts[:, None]) | (positions >= stops[:, None])
        masks = inside[:, None] & np.isfinite(targets)
        known = np.where(masks, targets, 0)
        levels = known.sum(axis=2, dtype=np.float64) / np.maximum(masks.sum(axis=2), 1)
        lines = np.maximum(masks.any(axis=1).sum(axis=1), 1.0)
        fits = starts.size
        return cls(
            starts,
            stops,
            lines,
            levels,
            masks.astype(np.float32),
            (masks * (known - levels[..., None])).astype(np.float32),
            precisions / lines[:, None].astype(np.float32) ** 2,
            np.zeros(fits, np.int64),
            np.empty((fits, slots), np.int64),
            *np.zeros((2, fits, slots)),
            *np.zeros((4, fits, slots, len(targets)), np.float32),
        )
