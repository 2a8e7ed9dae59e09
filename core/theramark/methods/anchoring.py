"""Whether new lines were measured on the training lines' scale, and how to bring them onto it.

Anchors are new lines whose values should resemble those of known training lines. A platform moves
most features of every line, whereas biology moves some, so each check looks at the median feature.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray

FEWEST_FOR_EACH_FEATURE = 10
_MEDIAN_OF_ABSOLUTE_NORMAL = 0.6745
# How much single lines differ in level (in SDs) and in spread (as a log), before any are seen.
_USUAL_LEVEL_SD, _USUAL_SPREAD_SD = 0.3, 0.2
_LINES_TO_JUDGE = 200
# Anything less is rounding, in SDs or as a log ratio.
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Leeway:
    """How far lines of one platform may truly differ from their training lines, beyond chance.

    `level` is the median feature's shift and `offsets` the typical size of single features' shifts,
    both in SDs. `spread` is a log ratio. `tissue_share` is the share of the variance between lines
    that averaging does not remove, because they have a tissue in common.
    """

    level: float
    spread: float
    offsets: float
    tissue_share: float


SAME_TISSUES = Leeway(level=0.06, spread=0.02, offsets=0.4, tissue_share=0.0)
ANY_TISSUES = Leeway(level=0.06, spread=0.15, offsets=1.2, tissue_share=0.3)


@dataclass(frozen=True, eq=False)
class Correction:
    """By feature: a value on the training scale is `offset + gain * value`."""

    offset: FloatArray | float = 0.0
    gain: FloatArray | float = 1.0

    def __call__(self, values: FloatArray) -> FloatArray:
        return self.offset + self.gain * values

    def of_first(self, features: int) -> "Correction":
        parts = (self.offset, self.gain)
        return Correction(*(p[:features] if isinstance(p, np.ndarray) else p for p in parts))


UNCHANGED = Correction()


@dataclass(frozen=True, eq=False)
class Expected:
    """By feature: what the anchors would show on the training scale.

    `centre` and `scale` describe all training lines; `mean` and `variance` those like the anchors,
    and `within` is their variance within tissues. The anchors' mean misses `mean` with a variance
    of `chance` times `within`. `freedom` falls from 1 to 0 as they become those very lines.
    """

    centre: FloatArray
    scale: FloatArray
    mean: FloatArray
    variance: FloatArray
    within: FloatArray
    chance: float
    freedom: float


@dataclass(frozen=True, eq=False)
class Anchors:
    """`values` is the anchors by features, as measured. They come from `patients` patients."""

    values: FloatArray
    expected: Expected
    patients: int

    def fit(self, correction: Correction, leeway: Leeway) -> bool:
        """Whether the corrected anchors pass for lines of the training platform."""
        if not self._telling.any():
            return True
        chance, features = self.expected.chance, self._telling.sum()
        room = math.sqrt(self.expected.freedom)
        level_sd, spread_sd = self._between_lines(correction)
        level_error = level_sd * math.sqrt(chance + leeway.tissue_share * room**2)
        most_level = _NEGLIGIBLE + room * leeway.level + 3 * level_error
        most_spread = _NEGLIGIBLE + room * leeway.spread + 3 * spread_sd * math.sqrt(chance)
        # Lines are more often alike than unlike, and a few lie nearer to the centre than an SD.
        least_spread = -most_spread - room * (leeway.spread + 1 / self.patients)
        within = np.median((self.expected.within / self._scale**2)[self._telling])
        offsets_by_chance = (1.8 + 2 / math.sqrt(features)) * math.sqrt(chance * within)
        most_offsets = _NEGLIGIBLE + math.hypot(room * leeway.offsets, offsets_by_chance)
        return bool(
            abs(np.median(self._shifts(correction))) <= most_level
            and math.exp(least_spread) <= self._spread(correction) <= math.exp(most_spread)
            and self.misfit(correction) <= most_offsets
        )

    def misfit(self, correction: Correction) -> float:
        """The typical distance of a feature's mean from its expected value, in SDs."""
        shifts = np.abs(self._shifts(correction))
        return float(np.median(shifts)) / _MEDIAN_OF_ABSOLUTE_NORMAL if shifts.size else 0.0

    def one_shift(self, gain: float = 1.0) -> Correction:
        """The same for all features, so that the anchors keep their own differences."""
        offsets = (self.expected.mean - gain * self._mean)[self._telling]
        return Correction(float(np.median(offsets)) if offsets.size else 0.0, gain)

    def one_shift_and_stretch(self) -> Correction:
        """Matches the spread of all values, both between features and between lines."""
        telling, expected = self._telling, self.expected
        if not telling.any():
            return UNCHANGED
        wanted = np.var(expected.mean[telling]) + expected.variance[telling].mean()
        found = np.var(self._mean[telling]) + self._variance[telling].mean()
        return self.one_shift(math.sqrt(wanted / found) if found > 0 else 1.0)

    def each_feature(self) -> Correction:
        """Gives each feature its expected mean, and its SD as far as chance allows."""
        expected, common = self.expected, self.one_shift_and_stretch()
        measured = np.isfinite(self.values).sum(axis=0)
        enough = measured >= min(FEWEST_FOR_EACH_FEATURE, len(self.values) / 2)
        varies = enough & (self._variance > (1e-9 * self._mean) ** 2) & (expected.variance > 0)
        if not varies.any():
            return common
        logs = np.log(expected.variance[varies] / self._variance[varies]) / 2
        typical = np.median(logs)
        # An SD of few lines is unsure, and a gain that is too large would inflate every other line.
        believed = max(0.0, 1 - 2 * expected.chance / max(np.var(logs), 1e-12))
        gain = np.full(varies.size, math.exp(typical))
        gain[varies] = np.exp(typical + believed * (logs - typical))
        return Correction(
            np.where(enough, expected.mean - gain * self._mean, common.offset),
            np.where(enough, gain, common.gain),
        )

    @cached_property
    def _mean(self) -> FloatArray:
        return pd.DataFrame(self.values, copy=False).mean().to_numpy()

    @cached_property
    def _variance(self) -> FloatArray:
        return pd.DataFrame(self.values, copy=False).var(ddof=0).to_numpy()

    @cached_property
    def _scale(self) -> FloatArray:
        return np.where(self.expected.scale > 0, self.expected.scale, np.nan)

    @cached_property
    def _telling(self) -> BoolArray:
        """A feature that hardly varies, such as a silent gene, says little about the scale."""
        usable = np.isfinite(self._scale) & np.isfinite(self._mean)
        return usable & (
            self._scale > np.median(self._scale[usable]) / 4 if usable.any() else False
        )

    def _shifts(self, correction: Correction) -> FloatArray:
        return ((correction(self._mean) - self.expected.mean) / self._scale)[self._telling]

    def _spread(self, correction: Correction) -> float:
        """Measured from the training centre, so that lines which resemble each other pass."""
        expected = self.expected
        found = correction.gain**2 * self._variance
        found += (correction(self._mean) - expected.centre) ** 2
        wanted = expected.variance + (expected.mean - expected.centre) ** 2
        return math.sqrt(np.median(found[self._telling] / wanted[self._telling]))

    def _between_lines(self, correction: Correction) -> tuple[float, float]:
        """The SDs of single lines' levels and log spreads, which differ much between layers."""
        some = correction(self.values[:: 1 + len(self.values) // _LINES_TO_JUDGE])
        z_scores = pd.DataFrame(((some - self.expected.mean) / self._scale)[:, self._telling])
        levels, spreads = (z.median(axis="columns").dropna() for z in (z_scores, z_scores.abs()))
        least = 1.25 / math.sqrt(z_scores.shape[1])
        return (
            _steadied_sd(levels.to_numpy(), max(_USUAL_LEVEL_SD, least)),
            _steadied_sd(np.log(spreads[spreads > 0].to_numpy()), max(_USUAL_SPREAD_SD, least)),
        )


def _steadied_sd(values: FloatArray, usual: float) -> float:
    """As if two more values had shown the `usual` SD."""
    squares = values.size * np.var(values) if values.size else 0.0
    return math.sqrt((squares + 2 * usual**2) / (values.size + 1))


def centred_on_themselves(values: FloatArray) -> bool:
    """Whether the features were centred on these very lines, which erases what the lines share."""
    frame = pd.DataFrame(values)
    frame = frame.loc[:, (frame.count() >= 3) & (frame.std() > 0)]
    if frame.shape[1] < 5:
        return False
    error, middles = frame.std() / np.sqrt(frame.count()), [frame.mean()]
    # Counts and calls often have one median for all features, without any centring.
    if frame.nunique().median() > 0.8 * frame.count().median():
        middles.append(frame.median())
    return any(((m - m.median()).abs() / error).quantile(0.75) < 0.05 for m in middles)
