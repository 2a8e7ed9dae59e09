"""The background: one kernel of the continuous layers and tissue, and the axes that it has.

Along those axes the patients are independent. Axes of about the same variance form a band, and are
given the band's mean, so that the sampler needs only one covariance for each band.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray

# The kernel's mean variance is 1.
_BAND_EDGES = 0.2 * 3.0 ** np.arange(5)
# Few steps from equal shares, which keeps small screens near those.
_STEPS, _FIRST_SHARE = 12, 0.25


class Bands(NamedTuple):
    """Band `m` has the axes from `starts[m]` up to `starts[m + 1]`, of variance `spectrum[m]`."""

    starts: IntArray
    spectrum: FloatArray

    @property
    def spans(self) -> list[slice]:
        return list(starmap(slice, pairwise(self.starts.tolist())))

    def by_axis(self, by_band: FloatArray) -> FloatArray:
        return by_band.repeat(np.diff(self.starts), axis=-1)


@dataclass(frozen=True, eq=False)
class Background:
    """The sum of some kernels times `weights`, each of which gives its share of the variance.

    `axes` is patients by axes, and `spectrum` has the variance along each.
    """

    weights: FloatArray
    shares: FloatArray
    axes: SingleArray
    spectrum: FloatArray
    bands: Bands

    @classmethod
    def of(cls, kernels: Sequence[FloatArray], responses: SingleArray) -> "Background":
        """`responses` is drugs by patients. A kernel may be all zero."""
        patients = responses.shape[1]
        sizes = np.array([kernel.trace() / patients for kernel in kernels])
        weights = np.zeros(sizes.size)
        if not (used := np.flatnonzero(sizes > 1e-9).tolist()):
            whole = Bands(np.array([0, patients]), np.zeros(1))
            return cls(
                weights, weights, np.eye(patients, dtype=np.float32), np.zeros(patients), whole
            )
        weights[used] = _shares([kernels[v] / sizes[v] for v in used], responses) / sizes[used]
        spectrum, axes = np.linalg.eigh(sum(weights[v] * kernels[v] for v in used))
        starts = np.unique([0, *np.searchsorted(spectrum, _BAND_EDGES), patients])
        means = np.add.reduceat(spectrum.clip(0), starts[:-1]) / np.diff(starts)
        axes = np.ascontiguousarray(axes, np.float32)
        return cls(weights, weights * sizes, axes, spectrum.clip(0), Bands(starts, means))


def _shares(kernels: Sequence[FloatArray], responses: SingleArray) -> FloatArray:
    """Steps towards the variances that are likeliest for all drugs (Zhou et al., 2019)."""
    if len(kernels) == 1:
        return np.ones(1)
    parts = [*kernels, np.eye(responses.shape[1])]
    variances = np.append(np.full(len(kernels), _FIRST_SHARE / len(kernels)), 1 - _FIRST_SHARE)
    for _ in range(_STEPS):
        inverse = np.linalg.inv(sum(v * part for v, part in zip(variances, parts, strict=True)))
        solved = responses @ inverse
        seen = solved.T @ solved / len(responses)
        ratios = [np.vdot(seen, part) / np.vdot(inverse, part) for part in parts]
        variances = np.maximum(variances * np.sqrt(np.maximum(ratios, 0)), 1e-3)
    return np.asarray(variances[:-1] / variances[:-1].sum())
