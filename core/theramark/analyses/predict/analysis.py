"""The `predict` analysis."""

from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.analyses.predict import final_models, nulls, verdicts
from theramark.analyses.predict.context import context_tables
from theramark.analyses.predict.evidence import Evidence
from theramark.analyses.predict.judge import Judge
from theramark.analyses.predict.modelling import compute_unit
from theramark.analyses.predict.page import predict_page
from theramark.analyses.predict.paragraph import predict_methods
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.piecework import compute_piece
from theramark.analyses.predict.planning import first_units, further_units
from theramark.analyses.predict.scope import scopes_of
from theramark.analyses.predict.selection import FEWEST_PATIENTS, as_viability, cohorts
from theramark.analyses.predict.tables import MODEL_KEY, TABLES
from theramark.errors import InputError
from theramark.pages.page import Page, View
from theramark.panel import Layer, Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Unit
from theramark.runs.excerpt import Excerpt
from theramark.runs.scope import Scope
from theramark.stored_models.fits import Fits
from theramark.tables import Tables

NO_LAYER_TO_READ = "The panel has no layer to predict from. Add one, such as protein or RNA levels."


class Predict(Analysis[PredictParameters]):
    kind = "predict"
    title = "Predict drug response"
    summary = "Find which drugs can be predicted, by which markers, and whether beyond tissue."
    question = Question.MARKERS
    tables = TABLES
    parameters = PredictParameters

    def obstacle(self, panel: Panel) -> str | None:
        if not panel.layers and panel.tissues.nunique() < 2:
            return NO_LAYER_TO_READ
        if panel.response.empty:
            return "The panel has no response to predict. Add one for at least one drug."
        shared = max(map(len, map(panel.lines_in, panel.layers)), default=len(panel.response))
        if shared < FEWEST_PATIENTS:
            return (
                f"Prediction needs {FEWEST_PATIENTS} cell lines with both a response and a layer, "
                f"and the panel has {shared}. Add lines, or check that the files name them alike."
            )
        return None

    def plan(self, panel: Panel, parameters: PredictParameters) -> list[Unit]:
        if not panel.layers and parameters.model != "tissue":
            raise InputError(NO_LAYER_TO_READ)
        return first_units(panel, parameters)

    def scope(self, panel: Panel, parameters: PredictParameters) -> list[Scope]:
        return scopes_of(panel, parameters)

    def compute(
        self, panel: Panel, parameters: PredictParameters, unit: Unit, progress: Progress
    ) -> Frames:
        compute = compute_unit if "work" in unit.spec else compute_piece
        return compute(panel, parameters, unit, progress)

    def extend(self, panel: Panel, parameters: PredictParameters, computed: Tables) -> list[Unit]:
        tests = verdicts.unfinished_tests(parameters, Evidence.of(panel, parameters, computed))
        return [] if tests.empty else further_units(panel, parameters, tests)

    def combine(self, panel: Panel, parameters: PredictParameters, computed: Tables) -> Frames:
        evidence = Evidence.of(panel, parameters, computed)
        scores = verdicts.scores(parameters, evidence, computed.read("models"))
        bins = nulls.add_bins(pd.concat([computed.read("null_parts"), evidence.null_parts]))
        never_planned = [
            (drug, cohort.layer, cohort.tissue, reason)
            for cohort in cohorts(panel, parameters)
            for drug, reason in cohort.reasons.items()
        ]
        skipped = [
            computed.read("skipped"),
            pd.DataFrame(never_planned, columns=[*MODEL_KEY, "reason"]),
        ]
        context = context_tables(panel, parameters, scores, computed.read("top_markers"))
        judge = Judge(parameters, scores, context["lines"]["tissue"])
        return {
            "scores": scores.assign(verdict=judge.judged()["verdict"]),
            "nulls": bins,
            "null_quantiles": nulls.quantiles(bins),
            "skipped": pd.concat(skipped).drop_duplicates().sort_values(MODEL_KEY),
            **context,
        }

    def excerpt(self, panel: Panel, parameters: PredictParameters, tables: Tables) -> Excerpt:
        """`most_variable` ranks viabilities in its own way, and all drugs decide if these are.

        Where the chosen drugs alone would decide otherwise, the others' values stay, sorted so that
        they belong to no line or drug.
        """
        excerpt = super().excerpt(panel, parameters, tables)
        part = excerpt.panel
        decides_alike = (as_viability(part) is None) == (as_viability(panel) is None)
        if decides_alike or not parameters.most_variable:
            return excerpt
        others = panel.response.drop(columns=part.response.columns).to_numpy(np.float64)
        values = pd.DataFrame(np.sort(others, axis=None).reshape(others.shape), part.response.index)
        response = part.response.join(values.add_prefix("other values "))
        return replace(excerpt, panel=replace(part, response=response))

    def page(self, parameters: PredictParameters, tables: Tables, view: View) -> Page:
        return predict_page(parameters, tables, view)

    def methods(self, parameters: PredictParameters, tables: Tables) -> str:
        return predict_methods(parameters, tables)

    def model_names(self, parameters: PredictParameters, tables: Tables) -> list[str]:
        return list(final_models.named(tables, by_tissue=parameters.by_tissue))

    def fits(self, parameters: PredictParameters, tables: Tables, name: str) -> Fits:
        return final_models.read(
            tables, *final_models.named(tables, by_tissue=parameters.by_tissue)[name]
        )

    def warm_up(self) -> None:
        """Compile or load the kernels that a small panel needs, by modelling a tiny one.

        The one for many lines waits for its first use, so that a first small run does not.
        """
        noise = np.random.default_rng(0).normal(size=(FEWEST_PATIENTS, 3))
        values = pd.DataFrame(noise).rename(index=str, columns=str)
        panel = Panel(values[["0"]], "sensitive", {"noise": Layer(values)})
        parameters = PredictParameters(repeats=1, permutations=2)
        for unit in self.plan(panel, parameters):
            self.compute(panel, parameters, unit, lambda share: None)
