"""A chain's position, which serves as a checkpoint and as a draw from the posterior."""

import base64
import io
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from theramark.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class State:
    """Activities, backgrounds and the weights' slabs are summed out, and so are no part of it.

    `loadings` is LCs by drugs. `precision` is that of each LC's loadings: as an LC's own noise is
    scaled to 1, it stands for the paper's per-LC noise precision. `noise` is each drug's variance.

    The drugs and then the LCs are the model's *rows*. Each has a `log_scale`, of its background's
    variance over its noise, and markers: `weights[i]` is that of feature `markers[1, i]` in row
    `markers[0, i]`. `chance` and `level` are the priors of the drugs, and then of the LCs.
    `imputed` has the missing responses, drug by drug.
    """

    loadings: FloatArray
    precision: FloatArray
    noise: FloatArray
    log_scales: FloatArray
    markers: IntArray
    weights: FloatArray
    chance: FloatArray
    level: FloatArray
    noise_rate: float
    precision_rate: float
    imputed: FloatArray

    def weights_by_row(self, features: int) -> sparse.csr_array:
        return sparse.csr_array((self.weights, self.markers), (self.log_scales.size, features))

    def as_draw(self) -> "State":
        return replace(self, loadings=self.loadings.astype(np.float32), imputed=np.empty(0))

    def to_text(self) -> str:
        """An .npz archive in base64, exact to the bit."""
        archive = io.BytesIO()
        np.savez_compressed(archive, **vars(self))
        return base64.b64encode(archive.getvalue()).decode()

    @classmethod
    def from_text(cls, text: str) -> "State":
        with np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False) as arrays:
            return cls(**{name: arrays[name][()] for name in arrays})
