"""The `predict` analysis."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.analyses.predict import final_models
from theramark.analyses.predict.page import predict_page
from theramark.analyses.predict.paragraph import predict_methods
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.plan import predict_evaluations
from theramark.analyses.predict.tables import TABLES
from theramark.analyses.predict.tabulating import predict_tables
from theramark.errors import InputError
from theramark.evaluation.analysis import Evaluating
from theramark.evaluation.cohort import FEWEST_PATIENTS, NO_LAYER_TO_READ, panel_obstacle
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.variability import as_viability
from theramark.pages.page import Page, View
from theramark.panel import Layer, Panel
from theramark.runs.analysis import Frames, Question
from theramark.runs.inputs import Excerpt
from theramark.stored_models.fits import Fits
from theramark.tables import Tables


class Predict(Evaluating[PredictParameters]):
    kind = "predict"
    title = "Predict drug response"
    summary = "Find which drugs can be predicted, by which markers, and whether beyond tissue."
    question = Question.MARKERS
    tables = TABLES
    parameters = PredictParameters

    def obstacle(self, panel: Panel) -> str | None:
        return panel_obstacle(panel, needs_layer=panel.tissues.nunique() < 2)

    def evaluations(self, panel: Panel, parameters: PredictParameters) -> Iterable[Evaluation]:
        if not panel.layers and parameters.model != "tissue":
            raise InputError(NO_LAYER_TO_READ)
        return predict_evaluations(panel, parameters)

    def tabulate(self, panel: Panel, parameters: PredictParameters, outcome: Outcome) -> Frames:
        return predict_tables(panel, parameters, outcome)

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
