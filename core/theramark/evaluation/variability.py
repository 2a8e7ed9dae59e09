"""The drugs whose responses differ most between lines."""

import numpy as np

from theramark.arrays import BoolArray, FloatArray
from theramark.evaluation.cohort import FEWEST_PATIENTS
from theramark.panel import Panel
from theramark.readout import Readout

# Viability is 1 when untreated, and noise or growth takes it somewhat higher.
_HIGHEST_VIABILITY = 1.5
# Below this, a mean viability is noise around zero and must not inflate SD/mean.
LOWEST_VIABILITY = 0.01


def as_viability(panel: Panel) -> FloatArray | None:
    """Drugs by lines: the responses as viability, if they are that or one minus it."""
    if not Readout.of_response(panel).may_be_viability:
        return None
    responses = panel.response.to_numpy(np.float64).T
    viability = responses if panel.higher_is == "resistant" else 1 - responses
    measured = viability[np.isfinite(viability)]
    if measured.size == 0:
        return None
    low, high = np.quantile(measured, [0.01, 0.99]).round(9)
    return viability if low >= 0 and high <= _HIGHEST_VIABILITY else None


def most_variable(values: FloatArray, count: int, *, relative: bool = False) -> BoolArray:
    """The rows with the largest SD, or SD/mean. Those too sparse to be modelled come last."""
    measured = np.isfinite(values)
    enough = measured.sum(axis=1) >= FEWEST_PATIENTS
    spread = np.full(len(values), -1, np.float32)
    if enough.any():
        values = np.where(measured, values, np.nan)[enough]
        level = np.maximum(np.nanmean(values, axis=1), LOWEST_VIABILITY) if relative else 1
        # In single precision, drugs that differ only by rounding tie, and their order decides.
        spread[enough] = np.nanstd(values, axis=1, ddof=1) / level
    return np.isin(np.arange(len(values)), np.argsort(-spread, kind="stable")[:count])
