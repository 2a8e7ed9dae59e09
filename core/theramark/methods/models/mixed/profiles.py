"""Predicts a line's responses to all of a reference's drugs from its omics, by kernel ridge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.models.mixed.features import LEAST_BINARY_SD
from theramark.methods.models.mixed.whitening import whitener

# Noise over signal: omics explain about a quarter of a typical drug's variance.
PENALTY = 3.0
# Of the median feature's. Scaling would else blow up the noise of an undetected gene.
_LEAST_SD_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Scaled:
    """`values` is lines by features, less `centre` and over `scale`, with 0 for gaps."""

    values: FloatArray
    centre: FloatArray
    scale: FloatArray

    @classmethod
    def of(cls, values: FloatArray, *, binary: bool = False) -> "Scaled":
        centre = column_means(values)
        centred = np.where(np.isfinite(values), values - centre, 0)
        counts = np.isfinite(values).sum(axis=0).clip(1)
        sd = np.sqrt(np.einsum("ij,ij->j", centred, centred) / counts)
        varied = sd[sd > 1e-12 * np.abs(centre)]
        typical = float(np.median(varied)) if varied.size else 1.0
        scale = np.maximum(sd, LEAST_BINARY_SD if binary else _LEAST_SD_SHARE * typical)
        centred /= scale
        return cls(centred, centre, scale)


def column_means(values: FloatArray) -> FloatArray:
    """Without the gaps, and 0 where there is nothing else."""
    known = np.isfinite(values)
    return np.asarray(values.sum(axis=0, where=known) / known.sum(axis=0).clip(1))


class ProfileModel:
    """`layers` are `Scaled` values, and `profiles` has gaps. All have the training lines as rows.

    Each of the reference's drugs is learned alone, so none shows through another.
    """

    def __init__(self, layers: Sequence[FloatArray], profiles: FloatArray) -> None:
        self._layers = [values - values.mean(axis=0) for values in layers]
        self._weights = [1 / (values.shape[1] * len(layers) ** 0.5) for values in layers]
        whitened = whitener(self._kernel(self._layers) + PENALTY * np.eye(len(profiles)))
        self._inverse, known = whitened.T @ whitened, np.isfinite(profiles)
        # A gap counts as the mean, and the other lines weigh as much more.
        filled = np.where(known, profiles - column_means(profiles), 0)
        self._duals = self._inverse @ (filled / known.mean(axis=0).clip(0.5))

    def predict(self, layers: Sequence[FloatArray], trained_as: IntArray) -> FloatArray:
        """Lines by drugs, about their means. `trained_as` is each line's training row, or -1.

        A training line is predicted by the model without it, and so no better than a new line.
        """
        kernel = self._kernel(layers)
        lines = np.flatnonzero(trained_as >= 0)
        rows = self._inverse[trained_as[lines]]
        own = np.vecdot(kernel[lines], rows) / self._inverse.diagonal()[trained_as[lines]]
        kernel[lines, trained_as[lines]] -= own
        return np.asarray(kernel @ self._duals)

    def slopes(self, weights: FloatArray) -> list[FloatArray]:
        """Of each layer's features, for a new line's predictions times `weights`."""
        duals = self._duals @ weights
        return [w * (duals @ own) for w, own in zip(self._weights, self._layers, strict=True)]

    def _kernel(self, layers: Sequence[FloatArray]) -> FloatArray:
        parts = zip(self._weights, layers, self._layers, strict=True)
        return np.asarray(sum(weight * (values @ own.T) for weight, values, own in parts))
