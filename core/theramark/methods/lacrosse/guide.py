"""Which features are worth proposing to which LC. It steers the sampler, not the posterior."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, SingleArray
from theramark.methods.lacrosse.design import Design

_TYPICAL_BACKGROUND = 0.1
# The share of a tissue's mean response that its background usually takes.
_TYPICAL_TISSUE = 0.8
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Guide:
    """`scores` is drugs by features: rough z-scores beyond tissue and a typical background."""

    scores: SingleArray
    covariance: SingleArray

    @classmethod
    def of(cls, design: Design) -> "Guide":
        blocks = design.blocks
        *layers, (_, tissue) = blocks.spans()
        by_tissue = _TYPICAL_TISSUE * design.responses @ blocks.axes[tissue].T @ blocks.axes[tissue]
        responses = (design.responses - by_tissue).astype(np.float32)
        scores = np.empty((len(responses), len(blocks.features)), np.float32)
        for features, axes in layers:
            turned, inverse = responses, np.ones(responses.shape[1], np.float32)
            if axes.stop > axes.start:
                turned = responses @ blocks.axes[axes].T
                inverse = (1 / (1 + _TYPICAL_BACKGROUND * blocks.spectrum[axes])).astype(np.float32)
            for start in range(features.start, features.stop, _ROWS_AT_ONCE):
                rows = slice(start, min(start + _ROWS_AT_ONCE, features.stop))
                values = blocks.features[rows, : inverse.size].T
                scores[:, rows] = (turned * inverse) @ values / np.sqrt(inverse @ values**2)
        return cls(scores, responses @ responses.T / responses.shape[1])

    def for_lcs(self, loadings: FloatArray, noise_precision: FloatArray) -> SingleArray:
        """LCs by features. It reads no weights, so proposals drawn from it can be reversed."""
        weighted = loadings * noise_precision
        spread = np.linalg.inv(weighted @ loadings.T + np.eye(len(loadings)))
        readout = (spread @ weighted).astype(np.float32)
        variance = np.vecdot(readout @ self.covariance, readout)
        readout /= np.sqrt(np.maximum(variance, 1e-12))[:, None]
        return readout @ self.scores
