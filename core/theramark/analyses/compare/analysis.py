"""The `compare` analysis. A unit is one model in one fold."""

import numpy as np
import pandas as pd

from theramark.analyses.base import Analysis, Frames, Progress, Unit, seeded_rng
from theramark.analyses.compare.models import MODELS
from theramark.analyses.compare.page import compare_page
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.scoring import score_tables
from theramark.analyses.compare.tables import TABLES
from theramark.analyses.compare.trial import FEWEST_PATIENTS, FEWEST_TRAINING_LINES, Trial
from theramark.analyses.page import Page, View
from theramark.analyses.tables import Tables
from theramark.errors import InputError
from theramark.panel import Panel

_TOO_FEW = f"{FEWEST_TRAINING_LINES} training lines with responses that differ"


class Compare(Analysis[CompareParameters]):
    kind = "compare"
    title = "Compare models"
    summary = "Find which model best predicts cell lines that it has not seen, and by how much."
    tables = TABLES
    parameters = CompareParameters

    def obstacle(self, panel: Panel) -> str | None:
        if panel.response.empty:
            return "The panel has no response to predict. Add one for at least one drug."
        if len(panel.response) < FEWEST_PATIENTS:
            return (
                f"A comparison needs {FEWEST_PATIENTS} cell lines with a response, and the panel "
                f"has {len(panel.response)}. Add lines."
            )
        return None

    def plan(self, panel: Panel, parameters: CompareParameters) -> list[Unit]:
        trial = Trial.of(panel, parameters)
        splits = {fold: trial.split(fold) for fold in trial.fold_names}
        usable = {fold: split for fold, split in splits.items() if not split.panel.response.empty}
        if not usable:
            raise InputError(f"No drug has {_TOO_FEW}. Choose more lines or folds, or other drugs.")
        return [
            Unit(
                key=f"{name}/{trial.fold_names.index(fold)}",
                label=f"{MODELS[name].title}, fold {fold}",
                seconds=MODELS[name].seconds(split, parameters),
                spec={"model": name, "fold": fold},
            )
            for name in parameters.chosen_models
            for fold, split in usable.items()
        ]

    def compute(
        self, panel: Panel, parameters: CompareParameters, unit: Unit, progress: Progress
    ) -> Frames:
        trial = Trial.of(panel, parameters)
        split = trial.split(unit.spec["fold"])
        seed = int(seeded_rng(parameters.seed, unit.key).integers(2**31))
        answer = MODELS[unit.spec["model"]].predict(split, parameters, seed, progress)
        lines, drugs = pd.Index(split.held_out), split.panel.response.columns
        predicted = answer.reindex(index=lines, columns=drugs).to_numpy(np.float64)
        observed = trial.panel.response.loc[lines, drugs].to_numpy(np.float64)
        drug, line = np.nonzero((np.isfinite(observed) & np.isfinite(predicted)).T)
        names = {**unit.spec, "drug": drugs[drug], "cell_line": lines[line]}
        values = {"observed": observed[line, drug], "predicted": predicted[line, drug]}
        return {"predictions": pd.DataFrame({**names, **values})}

    def combine(self, panel: Panel, parameters: CompareParameters, computed: Tables) -> Frames:
        trial = Trial.of(panel, parameters)
        scores = score_tables(trial, computed)
        lines = pd.DataFrame({"tissue": trial.panel.tissues, "fold": trial.folds.astype("str")})
        facts = {
            "higher_is": panel.higher_is,
            "simulated": panel.simulated,
            "without_layer": trial.without_layer,
            "without_fold": trial.without_fold,
            "split_patients": trial.split_patients,
        }
        return {
            **scores,
            "lines": lines.rename_axis("cell_line").reset_index(),
            "skipped": _skipped(trial, scores["by_drug"]["drug"].tolist() if scores else []),
            "facts": pd.DataFrame([facts]),
            "layers": pd.DataFrame({"layer": list(trial.panel.layers)}),
        }

    def page(self, parameters: CompareParameters, tables: Tables, view: View) -> Page:
        return compare_page(parameters, tables, view)


def _skipped(trial: Trial, scored: list[str]) -> pd.DataFrame:
    drugs = trial.panel.response.columns.difference(scored)
    usable = {drug for fold in trial.fold_names for drug in trial.split(fold).panel.response}
    reasons = [
        "No response was predicted by every model" if drug in usable else f"It needs {_TOO_FEW}"
        for drug in drugs
    ]
    return pd.DataFrame({"drug": drugs, "reason": reasons})
