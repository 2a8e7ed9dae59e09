"""Filtering, imputing, centring and scaling of features, learned from training lines alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.panel import FeatureLimits, Layer

_BLOCK_FEATURES = 1024
_UNDETECTED_SD_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Standardised:
    """The features that passed: `values` is those features by lines, training lines first."""

    kept: IntArray
    centre: FloatArray
    scale: FloatArray
    values: FloatArray

    @classmethod
    def join(cls, blocks: Iterable["Standardised"]) -> "Standardised":
        parts = [(block.kept, block.centre, block.scale, block.values) for block in blocks]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: IntArray) -> "Standardised":
        return Standardised(self.kept[rows], self.centre[rows], self.scale[rows], self.values[rows])


class Standardisable(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """Lines and features."""

    def standardise(self, fold: Fold) -> Iterator[Standardised]: ...


@dataclass(frozen=True, eq=False)
class Features:
    """A layer's values for the lines of one model, with the limits of its filter.

    `matrix` is features by all of the layer's lines, as it is stored, so that nothing large is
    copied. A fold's positions refer to `lines`, which are columns of it, or -1 for a line that
    lacks the layer.
    """

    matrix: FloatArray
    lines: IntArray
    limits: FeatureLimits = field(default_factory=FeatureLimits)

    @classmethod
    def of(cls, layer: Layer) -> "Features":
        matrix = np.ascontiguousarray(layer.values.to_numpy(np.float64).T)
        return cls(matrix, np.arange(matrix.shape[1]), layer.limits)

    @property
    def shape(self) -> tuple[int, int]:
        return self.lines.size, len(self.matrix)

    def values(self, features: IntArray, positions: IntArray) -> FloatArray:
        """Features by lines, with NaN for gaps."""
        columns = self.lines[positions]
        values: FloatArray = self.matrix[np.ix_(features, columns)]
        values[:, columns < 0] = np.nan
        return values

    def standardise(self, fold: Fold) -> Iterator[Standardised]:
        """The features in blocks, so that memory does not grow with their number."""
        return self.standardise_lines(np.append(fold.training, fold.held_out), fold.training.size)

    def standardise_lines(self, positions: IntArray, trained: int) -> Iterator[Standardised]:
        """As `standardise`, for lines of which the first `trained` decide."""
        from theramark.methods.preprocessing_kernel import standardise

        lines = self.lines[positions]
        limits = self.limits.least_mean, self.limits.least_sd, self.limits.least_sd_if_undetected
        for start in range(0, len(self.matrix), _BLOCK_FEATURES):
            block = self.matrix[start : start + _BLOCK_FEATURES]
            # numba would compile once for writable arrays and once for read-only ones.
            block.flags.writeable = False
            size = len(block)
            kept, centre, scale = np.empty(size, np.int64), np.empty(size), np.empty(size)
            values = np.empty((size, lines.size))
            count = standardise(block, lines, trained, *limits, kept, centre, scale, values)
            yield Standardised(start + kept[:count], centre[:count], scale[:count], values[:count])

    def standardise_all(self) -> Iterator[Standardised]:
        """As `standardise`, with no line held out."""
        return self.standardise_lines(np.arange(self.lines.size), self.lines.size)

    def centred_products(
        self, kept: IntArray, centre: FloatArray, positions: IntArray, weights: FloatArray
    ) -> FloatArray:
        """The `kept` features, centred, times a weight for each of some lines, with no copy."""
        from theramark.methods.preprocessing_kernel import centred_products

        lines, matrix, products = self.lines[positions], self.matrix.view(), np.empty(kept.size)
        of_all = np.bincount(lines[lines >= 0], weights[lines >= 0], matrix.shape[1])
        matrix.flags.writeable = False
        centred_products(matrix, kept, centre, of_all, products)
        return products

    def measured_lines(self, positions: IntArray) -> BoolArray:
        """Whether each has any value. Most have the first, which spares a pass over the rest."""
        measured: BoolArray = np.isfinite(self.values(np.zeros(1, np.int64), positions)[0])
        for line in np.flatnonzero(~measured & (self.lines[positions] >= 0)):
            measured[line] = np.isfinite(self.matrix[:, self.lines[positions[line]]]).any()
        return measured

    def left_out(self) -> pd.DataFrame:
        """Each `feature` (its position) that fails on all of the lines, and the `reason`."""
        kept = np.concatenate([block.kept for block in self.standardise_all()])
        failed = np.delete(np.arange(len(self.matrix)), kept)
        if not failed.size:
            return pd.DataFrame({"feature": failed, "reason": np.empty(0, object)})
        values = np.ma.masked_invalid(self.values(failed, np.arange(self.lines.size)))
        least_mean, least_sd = self.limits.least_mean, self.limits.least_sd
        tests = {
            "Measured in under half of the lines": 2 * values.count(axis=1) < self.lines.size,
            "The same in every line": values.max(axis=1) == values.min(axis=1),
            f"Its mean is under the paper's limit of {least_mean:g}": values.mean(1) < least_mean,
            f"Its SD is under the paper's limit of {least_sd:g}": values.std(1, ddof=1) < least_sd,
        }
        otherwise = "The same in most lines, and barely different in the rest"
        reasons = np.select(
            [np.ma.filled(test, False) for test in tests.values()], [*tests], otherwise
        )
        return pd.DataFrame({"feature": failed, "reason": reasons})


def recommended_limits(layer: Layer, typical_sd: float) -> FeatureLimits:
    """No limit on a level or in a unit. But scaling would blow up an undetected gene's noise, and
    one new line that expresses it would then lie thousands of SDs out."""
    if layer.is_screen or (layer.transform == "none" and layer.scale not in ("log", "log-ratio")):
        return FeatureLimits()
    return FeatureLimits(least_sd_if_undetected=_UNDETECTED_SD_SHARE * typical_sd)


def paper_limits(layer: Layer) -> FeatureLimits:
    """Those of Rydenfelt et al. (2019), which are meant for log2 values, and for RNA in RPKM."""
    keeps_level = layer.scale == "log" or layer.transform != "none"
    if keeps_level or layer.scale == "log-ratio":
        if layer.kind == "rna":
            return FeatureLimits(2.0 if keeps_level else -np.inf, 0.5)
        if layer.kind == "protein":
            return FeatureLimits(least_sd=0.1)
    return FeatureLimits()
