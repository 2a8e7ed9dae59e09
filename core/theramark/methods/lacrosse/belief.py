"""The model as rows that each measure the activities, and what they then say of those.

A drug's row is its response less its own markers. An LC's row is 0 less its markers, with a loading
of -1 on itself: that states its prior. Either is `loadings @ activities`, plus noise and a
background, so that one set of moves serves both.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import FloatArray, SingleArray
from theramark.methods.lacrosse.background import Bands
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.state import State


class Rows(NamedTuple):
    """The drugs and then the LCs. `loadings` is by LCs, and `values` by the background's axes."""

    loadings: FloatArray
    values: SingleArray
    noise: FloatArray
    log_scales: FloatArray

    @classmethod
    def of(cls, design: Design, state: State, turned: SingleArray) -> "Rows":
        """`turned` are the responses, without gaps, by axes."""
        features, lcs = design.layers.features, len(state.loadings)
        used = np.unique(state.markers[1])
        values = (-state.weights_by_row(len(features))[:, used] @ features[used]).astype(np.float32)
        values[: len(turned)] += turned
        loadings = np.ascontiguousarray(np.concatenate([state.loadings.T, -np.eye(lcs)]))
        return cls(loadings, values, np.append(state.noise, np.ones(lcs)), state.log_scales.copy())

    def with_lc(self, drugs: list[int], loadings: ArrayLike, log_scale: float) -> "Rows":
        """A last one, without markers."""
        grown = np.zeros(np.add(self.loadings.shape, 1))
        grown[:-1, :-1], grown[drugs, -1], grown[-1, -1] = self.loadings, loadings, -1
        values = np.concatenate([self.values, np.zeros_like(self.values[:1])])
        return Rows(grown, values, np.append(self.noise, 1), np.append(self.log_scales, log_scale))

    def variances(self, bands: Bands) -> FloatArray:
        """Rows by bands, of noise and background together."""
        return self.noise[:, None] * (1 + np.exp(self.log_scales)[:, None] * bands.spectrum)


class Belief(NamedTuple):
    """The activities' posterior: `means` is LCs by axes, and `spreads` is a covariance a band."""

    means: SingleArray
    spreads: FloatArray
    bands: Bands

    @classmethod
    def of(cls, rows: Rows, bands: Bands) -> "Belief":
        weighted = rows.loadings.T / rows.variances(bands).T[:, None, :]
        spreads = np.linalg.inv(weighted @ rows.loadings)
        readouts = (spreads @ weighted).astype(np.float32)
        means = np.empty((rows.loadings.shape[1], rows.values.shape[1]), np.float32)
        for readout, span in zip(readouts, bands.spans, strict=True):
            means[:, span] = readout @ rows.values[:, span]
        return cls(means, np.asarray(spreads, np.float64), bands)

    def residuals(self, rows: Rows) -> SingleArray:
        """Rows by axes: each row's expected noise and background together."""
        return rows.values - rows.loadings.astype(np.float32) @ self.means

    def log_likelihood(self, rows: Rows) -> float:
        """Of the responses, but for a constant."""
        variances, sizes = rows.variances(self.bands), np.diff(self.bands.starts)
        logs = np.log(variances).sum(axis=0) - np.linalg.slogdet(self.spreads)[1]
        squares = np.add.reduceat(self.residuals(rows) ** 2, self.bands.starts[:-1], axis=1)
        return -float(logs @ sizes + (squares / variances).sum()) / 2

    def duals(self, rows: Rows, spectrum: FloatArray) -> FloatArray:
        """Each row's expected background is the kernel, of this `spectrum`, times its dual."""
        return self.residuals(rows) / (np.exp(-rows.log_scales)[:, None] + spectrum)


def for_drugs(rows: Rows, by_row: FloatArray) -> FloatArray:
    """Each drug's own part plus those of its LCs."""
    drugs = len(by_row) - rows.loadings.shape[1]
    return by_row[:drugs] + rows.loadings[:drugs] @ by_row[drugs:]
