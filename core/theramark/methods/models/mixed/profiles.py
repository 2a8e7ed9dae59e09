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
# Features or drugs. Single precision halves the time, and moves predictions by about a millionth.
_SINGLE_PRECISION_ABOVE = 2000


@dataclass(frozen=True, eq=False)
class Scaled:
    """`values` is lines by features, less `centre` and over `scale`, with 0 for gaps."""

    values: FloatArray
    centre: FloatArray
    scale: FloatArray

    @classmethod
    def of(cls, values: FloatArray, *, binary: bool = False) -> "Scaled":
        centre, gaps = column_means(values), ~np.isfinite(values)
        centred, counts = values - centre, (len(values) - gaps.sum(axis=0)).clip(1)
        centred[gaps] = 0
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
        self._layers = [_compact(values - values.mean(axis=0)) for values in layers]
        self._weights = [1 / (values.shape[1] * len(layers) ** 0.5) for values in layers]
        whitened = whitener(self._kernel(self._layers) + PENALTY * np.eye(len(profiles)))
        self._inverse, known = whitened.T @ whitened, np.isfinite(profiles)
        # A gap counts as the mean, and the other lines weigh as much more.
        filled = np.where(known, profiles - column_means(profiles), 0)
        filled = _compact(filled / known.mean(axis=0).clip(0.5))
        self._duals = self._inverse.astype(filled.dtype) @ filled

    def predict(self, layers: Sequence[FloatArray], trained_as: IntArray) -> FloatArray:
        """Lines by drugs, about their means. `trained_as` is each line's training row, or -1.

        A training line is predicted by the model without it, and so no better than a new line.
        """
        kernel = self._kernel(layers)
        lines = np.flatnonzero(trained_as >= 0)
        rows = self._inverse[trained_as[lines]]
        own = np.vecdot(kernel[lines], rows) / self._inverse.diagonal()[trained_as[lines]]
        kernel[lines, trained_as[lines]] -= own
        return np.asarray(kernel.astype(self._duals.dtype) @ self._duals, np.float64)

    def slopes(self, weights: FloatArray) -> list[FloatArray]:
        """Of each layer's features, for a new line's predictions times `weights`."""
        duals = self._duals @ weights
        return [w * (duals @ own) for w, own in zip(self._weights, self._layers, strict=True)]

    def _kernel(self, layers: Sequence[FloatArray]) -> FloatArray:
        parts = zip(self._weights, layers, self._layers, strict=True)
        products = (weight * (_compact(values) @ own.T) for weight, values, own in parts)
        return np.asarray(sum(products), np.float64)


def _compact(values: FloatArray) -> FloatArray:
    is_wide = values.shape[1] > _SINGLE_PRECISION_ABOVE
    return values.astype(np.float32 if is_wide else np.float64, copy=False)
