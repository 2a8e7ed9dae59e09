"""Which pairs of doses a model can score, and why it is undefined for a block."""

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.synergy.blocks import PAIR, SIDES
from theramark.methods.synergy.models import FEWEST_DOSES, MODELS, Agents, Comparison, at_dose

# A mean over fewer of a block's pairs of doses would not be the block's.
_LEAST_SCORED = 0.5
# A curve is trusted to this multiple of its highest dose, and this fraction of its lowest.
_REACH = 2.0
_LEAST_EFFECT = 0.1
_LEAST_RISE = 0.2
_POOR_FIT = 0.15

_NOT_COMBINED = "No well has both drugs."
_NOT_ALONE = "No well has {} alone."
_UNMATCHED = "Most of the combined doses were not also tested alone."
_FEW_ALONE = f"{{}} alone has fewer than {FEWEST_DOSES} doses, too few for a curve."
_OUT_OF_REACH = "Most of the combined doses lie far outside those that were tested alone."
_RISES = "Viability rises with {} alone, so no dose of it equals a dose of the other drug."
_IRREGULAR = "The wells of {} alone follow no falling curve from which doses could be read."
_INACTIVE = (
    f"Neither drug alone inhibits by {_LEAST_EFFECT:.0%}, so there are no equivalent doses to add."
)
_FEW_COMBINED = (
    f"Most rows or columns have fewer than {FEWEST_DOSES} combined doses, too few for a curve."
)
# Whether it holds for each block, its words, and the drug that they name.
_Obstacle = tuple[BoolArray, str, int]


def judge(
    model: str, agents: Agents, comparison: Comparison, names: pd.DataFrame
) -> tuple[BoolArray, list[str]]:
    """The cells that enter a score, and for each block the reason that it has none, or ""."""
    cells = agents.cells
    doses, combined = [cells.count(alone) for alone in cells.alone], cells.count(cells.mixed)
    scored = cells.mixed & ~np.isnan(comparison.excess)
    obstacles = [(combined == 0, _NOT_COMBINED, 0)]
    obstacles += [(doses[side] == 0, _NOT_ALONE, side) for side in SIDES]
    if MODELS[model].needs_curves:
        reached = cells.mixed & _within_reach(agents)
        scored &= reached
        obstacles += [(doses[side] < FEWEST_DOSES, _FEW_ALONE, side) for side in SIDES]
        obstacles.append((cells.count(reached) < _LEAST_SCORED * combined, _OUT_OF_REACH, 0))
    if model == "loewe":
        obstacles += _not_invertible(agents)
    last = {"zip": _FEW_COMBINED, "loewe": _OUT_OF_REACH}.get(model, _UNMATCHED)
    obstacles.append((cells.count(scored) < _LEAST_SCORED * combined, last, 0))
    reasons, drugs = [""] * cells.blocks, names[PAIR].to_numpy()
    for holds, words, side in obstacles:
        scored &= ~holds[cells.block]
        for block in np.flatnonzero(holds):
            reasons[block] = reasons[block] or words.format(drugs[block, side])
    return scored, reasons


def fits_poorly(agents: Agents) -> BoolArray:
    """Drugs by blocks."""
    cells = agents.cells
    squares = np.where(cells.alone, (agents.fitted - cells.viability) ** 2, np.nan)
    return np.array([cells.mean(each) > _POOR_FIT**2 for each in squares])


def tested_range(agents: Agents) -> tuple[FloatArray, FloatArray]:
    """The lowest and the highest dose alone, as drugs by blocks."""
    cells = agents.cells
    lowest, highest = np.full((2, 2, cells.blocks), np.nan)
    for side, alone in enumerate(cells.alone):
        np.fmin.at(lowest[side], cells.block[alone], cells.doses[side, alone])
        np.fmax.at(highest[side], cells.block[alone], cells.doses[side, alone])
    return lowest, highest


def _effect_at(doses: FloatArray, agents: Agents) -> FloatArray:
    return 1 - np.array([at_dose(doses[side], agents.curves[side]) for side in SIDES])


def _within_reach(agents: Agents) -> BoolArray:
    cells, (lowest, highest) = agents.cells, tested_range(agents)
    # Below a dose that does nothing, no dose does anything.
    floor = np.where(np.abs(_effect_at(lowest, agents)) < _LEAST_EFFECT, 0, lowest / _REACH)
    inside = (cells.doses >= floor[:, cells.block]) & (
        cells.doses <= _REACH * highest[:, cells.block]
    )
    return np.asarray(inside.all(axis=0))


def _not_invertible(agents: Agents) -> list[_Obstacle]:
    effect, is_poor = _effect_at(tested_range(agents)[1], agents), fits_poorly(agents)
    return [
        *((is_poor[side], _IRREGULAR, side) for side in SIDES),
        *((effect[side] <= -_LEAST_RISE, _RISES, side) for side in SIDES),
        (np.asarray((effect < _LEAST_EFFECT).all(axis=0)), _INACTIVE, 0),
    ]
