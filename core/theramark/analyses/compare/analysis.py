"""The `compare` analysis."""

from collections.abc import Mapping

import pandas as pd

from theramark.analyses.compare.fitting import TOO_FEW, plan_models, predict_unit
from theramark.analyses.compare.page import compare_page
from theramark.analyses.compare.paragraph import compare_methods
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.scoring import score_tables
from theramark.analyses.compare.tables import TABLES
from theramark.analyses.compare.trial import FEWEST_PATIENTS, Trial
from theramark.errors import InputError
from theramark.pages.page import Page, View
from theramark.panel import Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Unit
from theramark.runs.scope import Scope
from theramark.tables import Tables
from theramark.wording import joined


class Compare(Analysis[CompareParameters]):
    kind = "compare"
    title = "Compare models"
    summary = "Find which model best predicts cell lines that it has not seen, and by how much."
    question = Question.BEST_PREDICTOR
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
        units, obstacles = plan_models(Trial.of(panel, parameters), parameters)
        if parameters.models and obstacles:
            reasons = " ".join(obstacles.values())
            raise InputError(f"{reasons} Or choose the models again, without what cannot run.")
        return units

    def scope(self, panel: Panel, parameters: CompareParameters) -> list[Scope]:
        trial = Trial.of(panel, parameters)
        drugs = {drug for fold in trial.fold_names for drug in trial.known(fold).columns}
        return [Scope.of(trial.panel.response[sorted(drugs)])]

    def compute(
        self, panel: Panel, parameters: CompareParameters, unit: Unit, progress: Progress
    ) -> Frames:
        return predict_unit(Trial.of(panel, parameters), parameters, unit, progress)

    def combine(self, panel: Panel, parameters: CompareParameters, computed: Tables) -> Frames:
        trial = Trial.of(panel, parameters)
        obstacles = plan_models(trial, parameters)[1]
        scores = score_tables(trial, computed, len(set(parameters.chosen_models) - set(obstacles)))
        lines = pd.DataFrame({"tissue": trial.panel.tissues, "fold": trial.folds.astype("str")})
        facts = {
            "simulated": panel.simulated,
            "without_layer": trial.without_layer,
            "without_fold": trial.without_fold,
            "scarce_layers": joined(trial.scarce_layers),
            "split_patients": trial.split_patients,
        }
        scored = scores["summary"]["model"].tolist() if scores else []
        times = computed.read("cpu_time").groupby(["model", "fold"], sort=False, as_index=False)
        return {
            **scores,
            "cpu_time": times.sum(),
            "skipped_models": _skipped_models(parameters, obstacles, scored),
            "lines": lines.rename_axis("cell_line").reset_index(),
            "skipped": _skipped(trial, scores["by_drug"]["drug"].tolist() if scores else []),
            "facts": pd.DataFrame([facts]),
            "layers": pd.DataFrame({"layer": list(trial.panel.layers)}),
        }

    def page(self, parameters: CompareParameters, tables: Tables, view: View) -> Page:
        return compare_page(parameters, tables, view)

    def methods(self, parameters: CompareParameters, tables: Tables) -> str:
        return compare_methods(parameters, tables)


def _skipped_models(
    parameters: CompareParameters, obstacles: Mapping[str, str], scored: list[str]
) -> pd.DataFrame:
    failed = "It failed for some responses, and all models are scored on the same ones."
    rows = [(m, obstacles.get(m, failed)) for m in parameters.chosen_models if m not in scored]
    return pd.DataFrame(rows, columns=["model", "reason"])


def _skipped(trial: Trial, scored: list[str]) -> pd.DataFrame:
    drugs = trial.panel.response.columns.difference(scored)
    usable = {drug for fold in trial.fold_names for drug in trial.known(fold)}
    reasons = [
        "No response was predicted by every model" if drug in usable else f"It needs {TOO_FEW}"
        for drug in drugs
    ]
    return pd.DataFrame({"drug": drugs, "reason": reasons})
