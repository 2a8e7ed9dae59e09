"""Curves that have the same number of doses, and so form one array."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.curves.fit import MIN_DOSES, Bounds, fit_log_logistic, log_dose_at

Columns = dict[str, NDArray[Any]]


class Batch(NamedTuple):
    """Curves by rising doses: the log10 dose, and the mean, number and squared error of its wells.

    `ranges` has the two log10 doses between which each curve is compared with others.
    """

    x: FloatArray
    y: FloatArray
    wells: FloatArray
    scatter: FloatArray
    ranges: FloatArray

    @property
    def has_too_few_doses(self) -> bool:
        return bool(self.x.shape[1] < MIN_DOSES)

    def fit(self, bounds: Bounds | None = None) -> FloatArray:
        if self.has_too_few_doses:
            return np.full((len(self.x), 4), np.nan)
        return fit_log_logistic(self.x, self.y, self.wells, bounds)

    def squared_error(self, fitted: FloatArray) -> FloatArray:
        """Of the doses' means, each counted once for each of its wells."""
        return np.asarray((self.wells * (fitted - self.y) ** 2).sum(axis=1))

    def rmse(self, fitted: FloatArray) -> FloatArray:
        return np.asarray(np.sqrt(self.squared_error(fitted) / self.wells.sum(axis=1)))

    def half_dose(self, name: str, fits: FloatArray, fitted: FloatArray) -> Columns:
        """The dose at which each fit falls through 0.5, unless that is outside its own doses."""
        # Without a fit, the measurements alone can still show that 0.5 was never crossed.
        course = self.y if self.has_too_few_doses else fitted
        never_falls = fitted[:, 0] <= fitted[:, -1]
        above = (course > 0.5).all(axis=1) | (never_falls & (course[:, 0] > 0.5))
        below = (course < 0.5).all(axis=1) | (never_falls & (course[:, 0] <= 0.5))
        log_dose = np.clip(log_dose_at(0.5, fits), self.x[:, 0], self.x[:, -1])
        return potency(name, log_dose, above, below)


def potency(name: str, log_dose: FloatArray, above: BoolArray, below: BoolArray) -> Columns:
    return {
        name: np.where(above | below, np.nan, 10**log_dose),
        f"{name}_censored": np.select([above, below], ["above", "below"], ""),
    }
