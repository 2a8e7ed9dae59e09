"""Conformal prediction intervals from held-out errors, wider for lines that are harder to predict.

The carriers of a marker often vary far more than the other lines, so one margin for all would hold
on average and fail for the very lines that matter. Held-out errors also say too little of a line
that is unlike the training lines: what is in doubt about its prediction adds to their variance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, ndtri

from theramark.arrays import BoolArray, FloatArray, IntArray

LEVEL = 0.9
PREDICTION = -1
# The p-values of a group's misses below which it gets a wider margin, and below which the other
# lines get a narrower one. The markers were chosen on these lines, so that takes strong evidence.
_WIDEN_BELOW, _SET_APART_BELOW = 0.1, 1e-4
_FEWEST_IN_GROUP = 3


class Group(NamedTuple):
    """The lines whose value of `feature`, or whose `PREDICTION`, is over `low` and up to `high`."""

    feature: int
    low: float = -math.inf
    high: float = math.inf

    def members(self, values: FloatArray, predicted: FloatArray) -> BoolArray:
        own = predicted if self.feature == PREDICTION else values[:, self.feature]
        return (self.low < own) & (own <= self.high)


EVERY_LINE = Group(PREDICTION)
Margins = dict[Group, float]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Absolute errors, and which of `groups` each belongs to. Each line has `repeats` of them."""

    errors: FloatArray
    groups: Sequence[Group]
    members: BoolArray
    repeats: float = 1.0

    def margins(self) -> Margins:
        """For `EVERY_LINE`, and for each group that needs more."""
        rest, found = np.ones(self.errors.size, bool), {}
        while True:
            usual = self._margin(rest)
            sizes = (self.members & rest).sum(axis=1) / self.repeats
            misses = (self.members & rest & (self.errors > usual)).sum(axis=1) / self.repeats
            chance = bdtrc(np.rint(misses) - 1, np.rint(sizes).astype(np.int64), 1 - LEVEL)
            chance[sizes < _FEWEST_IN_GROUP] = 1
            if not (chance < _SET_APART_BELOW).any():
                break
            worst = int(chance.argmin())
            found[self.groups[worst]] = self._margin(rest & self.members[worst])
            rest &= ~self.members[worst]
        for group in np.flatnonzero(chance < _WIDEN_BELOW).tolist():
            found[self.groups[group]] = self._margin(rest & self.members[group])
        return {EVERY_LINE: usual, **found}

    def coverage(self, folds: IntArray) -> float:
        """The share of one repeat's errors that lie within the margins of the other folds."""
        covered = 0
        for fold in np.unique(folds):
            own = folds == fold
            if math.isnan(margin(self.errors[~own], int((~own).sum()))):
                return math.nan
            found = HeldOut(self.errors[~own], self.groups, self.members[:, ~own]).margins()
            widths = np.array([found.get(group, 0.0) for group in self.groups])
            widest = (self.members[:, own] * widths[:, None]).max(axis=0, initial=found[EVERY_LINE])
            covered += (self.errors[own] <= widest).sum()
        return covered / self.errors.size

    def _margin(self, chosen: BoolArray) -> float:
        errors = self.errors[chosen]
        lines = round(errors.size / self.repeats)
        if not math.isnan(width := margin(errors, lines)):
            return width
        # The largest of so few errors covers too little. For normal errors, this much more does.
        return float(errors.max() * math.sqrt(LEVEL / (1 - LEVEL) / max(lines, 1)))


def margin(errors: FloatArray, lines: int) -> float:
    """Half the width of a conformal interval, from the errors of `lines` over any repeats."""
    rank = math.ceil((lines + 1) * LEVEL)
    if rank > lines:
        return math.nan
    position = -(-rank * errors.size // lines) - 1
    return float(np.partition(np.abs(errors), position)[position])


def prediction_groups(predicted: FloatArray) -> list[Group]:
    """The lines predicted to lie ever further above or below the usual line."""
    middle, sd = float(np.median(predicted)), float(predicted.std())
    above = [Group(PREDICTION, low=middle + steps * sd) for steps in (0.5, 1, 2, 3)]
    return above + [Group(PREDICTION, high=middle - steps * sd) for steps in (0.5, 1, 2, 3)]


def line_margins(
    margins: Margins, overall: float, values: FloatArray, predicted: FloatArray
) -> FloatArray:
    """The widest margin among each line's groups. `overall` is that of all lines taken together."""
    widths = np.full(predicted.size, margins.get(EVERY_LINE, overall))
    for group, width in margins.items():
        widths = np.maximum(widths, width * group.members(values, predicted))
        if group.feature != PREDICTION:
            # A line that lacks the marker's value may carry it.
            widths = np.maximum(widths, overall * np.isnan(values[:, group.feature]))
    return widths


def doubted_share(lacking: FloatArray, distance: FloatArray) -> FloatArray:
    """How many times the variance of a layer's part in the predictions adds to a line's error.

    The share that the line is `lacking` adds once. At a `distance` over 1 its values vary more than
    a usual line's, and the excess is taken as noise that passes through the model.
    """
    return np.asarray(lacking + (1 - lacking) * np.maximum(distance**2 - 1, 0))


def widened(margins: FloatArray, variance: FloatArray) -> FloatArray:
    """The margins of errors to which independent, normal ones of this `variance` are added."""
    return np.asarray(np.sqrt(margins**2 + ndtri((1 + LEVEL) / 2) ** 2 * variance))
