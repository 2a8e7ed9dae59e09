"""Partial least squares for one response at a time (PLS1), tuned by inner cross-validation."""

from dataclasses import dataclass, replace

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.models.pls.tolerances import MOST_COMPONENTS
from theramark.methods.preprocessing import Standardisable, Standardised

# Eigenvalues this far below the largest are rounding.
_RANK_TOLERANCE = 1e-12
# The kernels take axes two at a time, so an odd rank is padded with an empty one.
_RANK_MULTIPLE = 2
# The most lines in an inner fold for which the kernel without BLAS is the faster.
_NARROW = 10


@dataclass(frozen=True, eq=False)
class PlsFold:
    """All of a fold's work that no response enters, shared by shuffles and by drugs.

    `training` and `held_out` are lines by principal axes of the standardised training lines, and
    `spectrum` is each axis's sum of squares, largest first. PLS is unchanged by that rotation.
    """

    fold: Fold
    spectrum: FloatArray
    training: FloatArray
    held_out: FloatArray

    @classmethod
    def prepare(cls, features: Standardisable, fold: Fold) -> "PlsFold":
        size = fold.training.size
        blocks = (block.values for block in features.standardise(fold))
        if features.shape[1] < size:
            values = np.concatenate(list(blocks))
            spectrum, axes = _principal_axes(values[:, :size] @ values[:, :size].T)
            scores = values.T @ axes
        else:
            gram = np.zeros((size + fold.held_out.size,) * 2)
            for values in blocks:
                gram += values.T @ values
            spectrum, axes = _principal_axes(gram[:size, :size])
            root = np.sqrt(spectrum)
            scores = np.concatenate([axes * root, gram[size:, :size] @ axes / root])
        width = _RANK_MULTIPLE * max(1, -(-spectrum.size // _RANK_MULTIPLE))
        padded = np.zeros((1 + len(scores), width))
        padded[0, : spectrum.size], padded[1:, : spectrum.size] = spectrum, scores
        return cls(fold, padded[0], padded[1 : 1 + size], padded[1 + size :])

    @property
    def nbytes(self) -> int:
        return self.training.nbytes + self.held_out.nbytes

    def by_line(self, by_axis: FloatArray) -> FloatArray:
        """Weights of the training lines that `project` turns into those of the axes (rows)."""
        real = self.spectrum > 0
        return self.training[:, real] / self.spectrum[real] @ by_axis[real]

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        """Predictions (responses by held-out lines) and each response's number of components.

        `responses` is responses by all lines; only the training lines are read.
        """
        from theramark.methods.models.pls import kernel

        count, spectrum = len(responses), self.spectrum
        centred, means = np.empty((count, self.fold.training.size)), np.empty(count)
        kernel.centre(responses, self.fold.training, centred, means)
        covariances = centred @ self.training
        ceilings = spectrum[0] * np.vecdot(centred, centred)
        components = self._choose_components(centred, covariances, ceilings)
        scratch = np.empty((MOST_COMPONENTS + 1, spectrum.size)), np.zeros(spectrum.size)
        coefficients = np.zeros_like(covariances)
        kernel.solve(spectrum, covariances, ceilings, components, *scratch, coefficients)
        return coefficients @ self.held_out.T + means[:, None], components

    def _choose_components(
        self, centred: FloatArray, covariances: FloatArray, ceilings: FloatArray
    ) -> IntArray:
        from theramark.methods.models.pls import kernel, narrow_kernel

        components, bounds = np.empty(len(centred), np.int64), self.fold.bounds
        axes = (self.training, self.spectrum)
        responses = (centred, covariances, ceilings, MOST_COMPONENTS)
        width = (bounds[1:] - bounds[:-1]).max()
        if width > _NARROW:
            kernel.choose_components(*axes, bounds, *responses, components)
            return components
        lines = bounds[:-1] + np.arange(width)[:, None]
        left_out = np.full((width, narrow_kernel.LANES), -1)
        np.copyto(left_out[:, : bounds.size - 1], lines, where=lines < bounds[1:])
        narrow_kernel.choose_components(*axes, left_out, *responses, components)
        return components


def _principal_axes(gram: FloatArray) -> tuple[FloatArray, FloatArray]:
    spectrum, axes = np.linalg.eigh(gram)
    real = np.flatnonzero(spectrum > _RANK_TOLERANCE * spectrum.max(initial=0))[::-1]
    return spectrum[real], axes[:, real]


def project(features: Standardisable, fold: Fold, by_line: FloatArray) -> Standardised:
    """The features that pass, whose `values` are X' times `by_line`: weights by feature."""
    return Standardised.join(
        replace(block, values=block.values[:, : fold.training.size] @ by_line)
        for block in features.standardise(fold)
    )
