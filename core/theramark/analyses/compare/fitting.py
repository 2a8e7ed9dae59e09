"""The units of a comparison. Each is one model in one fold, for all drugs or for some."""

import time

import numpy as np
import pandas as pd

from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.trial import FEWEST_TRAINING_LINES, Trial
from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.methods.folds import Fold, hold_out
from theramark.methods.models.base import DrugModel, Shape, cohorts_of
from theramark.methods.models.inputs import Inputs
from theramark.runs.analysis import Frames, Progress, Unit, seeded_rng

TOO_FEW = f"{FEWEST_TRAINING_LINES} training lines with responses that differ"
_UNIT_SECONDS = 20
_OVERHEAD_SECONDS = 0.03


def plan_models(trial: Trial, parameters: CompareParameters) -> tuple[list[Unit], dict[str, str]]:
    """The units, and why each of the other chosen models cannot run."""
    panel = trial.panel
    inputs = Inputs.of(panel, list(panel.layers), drugs=list(panel.response.columns))
    tasks = {}
    for name in trial.fold_names:
        if not (known := trial.known(name)).empty:
            fold = _fold(trial, inputs, parameters, name)
            cohorts = len(cohorts_of(known.to_numpy(np.float64).T, fold))
            tasks[name] = Shape.of(inputs, fold.training.size, known.shape[1]), cohorts
    if not tasks:
        raise InputError(f"No drug has {TOO_FEW}. Choose more lines or folds, or other drugs.")
    units, obstacles = [], {}
    for name in parameters.chosen_models:
        model = parameters.model(name)
        if reasons := [why for shape, _ in tasks.values() if (why := model.obstacle(shape))]:
            obstacles[name] = reasons[0]
            continue
        for label, (shape, cohorts) in tasks.items():
            seconds = float(model.fit_seconds(shape, cohorts))
            most = shape.drugs if isinstance(model, DrugModel) else 1
            parts = min(1 + int(seconds / _UNIT_SECONDS), most)
            units += [
                Unit(
                    key=f"{name}/{trial.fold_names.index(label)}/{part}",
                    label=f"{model.title}, fold {label}"
                    + (f", part {part + 1} of {parts}" if parts > 1 else ""),
                    seconds=_OVERHEAD_SECONDS + seconds / parts,
                    spec={"model": name, "fold": label, "part": part, "parts": parts},
                )
                for part in range(parts)
            ]
    return units, obstacles


def predict_unit(
    trial: Trial, parameters: CompareParameters, unit: Unit, progress: Progress
) -> Frames:
    panel, spec = trial.panel, unit.spec
    known = trial.known(spec["fold"]).iloc[:, spec["part"] :: spec["parts"]]
    inputs = Inputs.of(panel, list(panel.layers), drugs=list(known.columns))
    fold = _fold(trial, inputs, parameters, spec["fold"])
    responses = np.ascontiguousarray(panel.sign * known.to_numpy(np.float64).T)
    model, start = parameters.model(spec["model"]), time.thread_time()
    failed = f"{model.title} found no solution for these data. Leave that model out."
    try:
        predicted: FloatArray = panel.sign * model.predict(inputs, fold, responses, progress)
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        raise InputError(failed) from error
    seconds = time.thread_time() - start
    if not np.isfinite(predicted).all():
        raise InputError(failed)
    lines = inputs.lines[fold.held_out]
    observed = panel.response.loc[lines, known.columns].to_numpy(np.float64).T
    drug, line = np.nonzero(np.isfinite(observed))
    where = {"model": spec["model"], "fold": spec["fold"]}
    names = {"drug": known.columns[drug], "cell_line": lines[line]}
    values = {"observed": observed[drug, line], "predicted": predicted[drug, line]}
    return {
        "predictions": pd.DataFrame({**where, **names, **values}),
        "cpu_time": pd.DataFrame([{**where, "seconds": seconds}]),
    }


def _fold(trial: Trial, inputs: Inputs, parameters: CompareParameters, name: str) -> Fold:
    """Every model is tuned on the same inner folds."""
    rng = seeded_rng(parameters.seed, "inner folds", name)
    return hold_out(inputs.patients, np.flatnonzero(trial.folds == name), rng)
