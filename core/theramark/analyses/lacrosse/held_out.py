"""Short refits that predict lines they have not seen, for accuracy and prediction intervals."""

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.fitting import fit_and_predict
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.selection import Selection
from theramark.arrays import IntArray
from theramark.errors import InputError
from theramark.methods.folds import assign_folds
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, Unit, seeded_rng

FOLDS = 5
# The refits' share of the run's sweeps. Predictions stop improving after a few hundred.
_SHARE, _FEWEST_SWEEPS, _MOST_SWEEPS = 0.2, 10, 300


def refit_units(panel: Panel, parameters: LacrosseParameters) -> list[Unit]:
    selection = Selection.of(panel, parameters)
    costs, folds = selection.costs(parameters), int(_folds(selection, parameters).max())
    seconds = costs.set_up + _sweeps(parameters) * costs.sweep
    return [
        Unit(f"fold-{fold}", f"Held-out lines, fold {fold} of {folds}", seconds, {"fold": fold})
        for fold in range(1, folds + 1)
    ]


def compute_refit(
    panel: Panel, parameters: LacrosseParameters, unit: Unit, progress: Progress
) -> Frames:
    selection, fold = Selection.of(panel, parameters), unit.spec["fold"]
    lines, held = pd.Index(selection.lines), _folds(selection, parameters) == fold
    short = parameters.model_copy(update={"sweeps": _sweeps(parameters), "chains": 1})
    try:
        predicted = fit_and_predict(panel, short, list(lines[~held]), list(lines[held]), progress)
    except InputError:
        # The other folds have too few lines, which is no failure of the run.
        return {"predictions": pd.DataFrame()}
    observed = panel.response.loc[predicted.index, predicted.columns].to_numpy(np.float64)
    drug, line = np.nonzero(np.isfinite(observed.T))
    rows = {
        "drug": predicted.columns[drug],
        "cell_line": predicted.index[line],
        "fold": fold,
        "observed": observed[line, drug],
        "predicted": predicted.to_numpy()[line, drug],
    }
    return {"predictions": pd.DataFrame(rows)}


def variance_explained(predictions: pd.DataFrame) -> "pd.Series[float]":
    """By drug, against the mean of the other folds. It is NaN for a drug with only one."""
    drugs, observed = predictions["drug"], predictions["observed"]
    every, own = observed.groupby(drugs), observed.groupby([drugs, predictions["fold"]])
    others = every.transform("size") - own.transform("size")
    mean = (every.transform("sum") - own.transform("sum")) / others.where(others > 0)
    errors = ((observed - predictions["predicted"]) ** 2).groupby(drugs).sum()
    totals = ((observed - mean) ** 2).groupby(drugs).sum()
    return 1 - errors / totals.where(totals > 0)


def _folds(selection: Selection, parameters: LacrosseParameters) -> IntArray:
    """Each line's fold, from 1."""
    patients = pd.factorize(selection.panel.patients[selection.lines], sort=True)[0]
    return 1 + assign_folds(patients, FOLDS, seeded_rng(parameters.seed, "folds"))


def _sweeps(parameters: LacrosseParameters) -> int:
    share = int(_SHARE * parameters.chains * parameters.sweeps / FOLDS)
    return min(max(share, _FEWEST_SWEEPS), _MOST_SWEEPS)
