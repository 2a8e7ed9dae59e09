"""What Bliss, HSA, Loewe and ZIP expect of each pair of doses. All values are viabilities."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.curves.fit import (
    PARAMETERS,
    fit_log_logistic,
    log_dose_at,
    log_logistic,
    parameter_bounds,
)
from theramark.methods.synergy.blocks import SIDES, Cells

# A curve's top is known, which leaves three parameters.
FEWEST_DOSES = len(PARAMETERS) - 1
SLOPES = (0.1, 10.0)
# Halvings of the range of viability, which leave Loewe's expectation good to 1e-9.
_BISECTIONS = 30


class Comparison(NamedTuple):
    """By cell. `observed` is what the model holds against its expectation."""

    observed: FloatArray
    expected: FloatArray

    @property
    def excess(self) -> FloatArray:
        """In percentage points of inhibition."""
        return 100 * (self.expected - self.observed)


class Agents:
    """Each drug of each block on its own. Nothing is fitted until a model asks for it."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    @cached_property
    def measured(self) -> FloatArray:
        """For each drug and cell, the viability with that dose alone, or NaN."""
        cells = self.cells
        by_level = np.full((2, cells.levels.max(initial=0) + 1), np.nan)
        for side, alone in enumerate(cells.alone):
            by_level[side, cells.levels[side, alone]] = cells.viability[alone]
        return np.take_along_axis(by_level, cells.levels, axis=1)

    @cached_property
    def curves(self) -> FloatArray:
        """Drugs by blocks by `PARAMETERS`. Both start at 1, as they share their untreated cells."""
        cells, tops = self.cells, np.ones(self.cells.blocks)
        return np.array([_fit(cells, side, cells.alone[side], cells.block, tops) for side in SIDES])

    @cached_property
    def fitted(self) -> FloatArray:
        """As `measured`, from the curves."""
        cells = self.cells
        return np.array([at_dose(cells.doses[s], self.curves[s, cells.block]) for s in SIDES])


def bliss(agents: Agents) -> Comparison:
    return Comparison(agents.cells.viability, agents.measured.prod(axis=0))


def hsa(agents: Agents) -> Comparison:
    return Comparison(agents.cells.viability, agents.measured.min(axis=0))


def loewe(agents: Agents) -> Comparison:
    """The viability at which the two doses, as shares of those that give it alone, add up to 1.

    No dose of a drug gives an effect beyond its maximum, so there its share is 0. Beside a drug
    that is weaker or inactive, the expectation therefore tends to the stronger drug alone.
    """
    cells = agents.cells
    doses, curves = cells.doses[:, cells.mixed], agents.curves[:, cells.block[cells.mixed]]
    bottoms = curves[:, :, PARAMETERS.index("bottom")]
    # The sum of the shares rises with viability, so there is one solution.
    high = np.minimum(agents.fitted[:, cells.mixed].min(axis=0), 1)
    low = np.minimum(bottoms.min(axis=0), 1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        needed = np.array([log_dose_at(middle, each) for each in curves])
        with np.errstate(over="ignore"):
            shares = doses * np.exp(-np.log(10) * needed)
        too_high = shares.sum(axis=0, where=middle > bottoms) > 1
        low, high = np.where(too_high, low, middle), np.where(too_high, middle, high)
    expected = np.full(len(cells.block), np.nan)
    expected[cells.mixed] = (low + high) / 2
    return Comparison(cells.viability, expected)


def zero_interaction(agents: Agents) -> Comparison:
    """ZIP: each row and each column gets a curve, which starts from the other drug's fit."""
    cells, smoothed = agents.cells, []
    for side in SIDES:
        held = cells.levels[1 - side]
        tops = np.full(held.max(initial=0) + 1, np.nan)
        tops[held] = agents.fitted[1 - side]
        curves = _fit(cells, side, cells.mixed, held, tops)
        smoothed.append(at_dose(cells.doses[side], curves[held]))
    return Comparison(np.mean(smoothed, axis=0), agents.fitted.prod(axis=0))


class Model(NamedTuple):
    name: str
    compare: Callable[[Agents], Comparison]
    needs_curves: bool


MODELS = {
    "bliss": Model("Bliss", bliss, needs_curves=False),
    "hsa": Model("HSA", hsa, needs_curves=False),
    "loewe": Model("Loewe", loewe, needs_curves=True),
    "zip": Model("ZIP", zero_interaction, needs_curves=True),
}


def at_dose(dose: FloatArray, curves: FloatArray) -> FloatArray:
    """Each curve at its own dose, which may be 0."""
    with np.errstate(divide="ignore"):
        return log_logistic(np.log10(dose)[:, None], curves)[:, 0]


def _fit(
    cells: Cells, side: int, chosen: BoolArray, group: IntArray, tops: FloatArray
) -> FloatArray:
    """A curve along one drug through each group's chosen cells, or NaN where they are too few."""
    members = np.flatnonzero(chosen & ~np.isnan(tops[group]))
    members = members[np.argsort(group[members], kind="stable")]
    sizes = np.bincount(group[members], minlength=len(tops))
    first = np.cumsum(sizes) - sizes
    curves = np.full((len(tops), len(PARAMETERS)), np.nan)
    for size in np.unique(sizes[sizes >= FEWEST_DOSES]):
        batch = sizes == size
        rows = members[first[batch, None] + np.arange(size)]
        log_dose = np.log10(cells.doses[side, rows])
        lower, upper = parameter_bounds(log_dose, slope=SLOPES)
        lower[:, 0] = upper[:, 0] = tops[batch]
        values = cells.viability[rows], cells.wells[rows]
        curves[batch] = fit_log_logistic(log_dose, *values, (lower, upper))
    return curves
