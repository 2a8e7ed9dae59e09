"""The `tissues` analysis."""

from dataclasses import replace

import pandas as pd

from theramark.analyses.predict.selection import FEWEST_PATIENTS
from theramark.analyses.tissues import summaries
from theramark.analyses.tissues.modelling import compute_unit
from theramark.analyses.tissues.page import tissues_page
from theramark.analyses.tissues.paragraph import tissues_methods
from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.planning import first_units, further_units
from theramark.analyses.tissues.selection import choose_drugs, planned_tests
from theramark.analyses.tissues.tables import TABLES
from theramark.evaluation.cohort import NO_LAYER_TO_READ
from theramark.pages.page import Page, View
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Unit
from theramark.runs.scope import Scope
from theramark.tables import Tables
from theramark.wording import counted


class Tissues(Analysis[TissuesParameters]):
    kind = "tissues"
    title = "Transfer between tissues"
    summary = "Find whether a tissue is better predicted from its own lines or from other tissues."
    question = Question.ELSEWHERE
    tables = TABLES
    parameters = TissuesParameters

    def obstacle(self, panel: Panel) -> str | None:
        if not panel.layers:
            return NO_LAYER_TO_READ
        if panel.response.empty:
            return "The panel has no response to predict. Add one for at least one drug."
        sizes = panel.tissues.value_counts().drop(UNKNOWN_TISSUE, errors="ignore")
        if not ((sizes >= FEWEST_PATIENTS) & (sizes.sum() - sizes >= FEWEST_PATIENTS)).any():
            return (
                f"This needs a tissue with {FEWEST_PATIENTS} cell lines, and as many from other "
                'tissues. Add lines, or a cell-line table with a "tissue" column.'
            )
        return None

    def plan(self, panel: Panel, parameters: TissuesParameters) -> list[Unit]:
        return first_units(panel, parameters)

    def scope(self, panel: Panel, parameters: TissuesParameters) -> list[Scope]:
        chosen = [(split, drugs) for split, drugs, _ in choose_drugs(panel, parameters) if drugs]
        scopes = []
        for layer in dict.fromkeys(split.layer for split, _ in chosen):
            parts = [panel.response.loc[s.tested, drugs] for s, drugs in chosen if s.layer == layer]
            note = f"These lines are of {counted(len(parts), 'tissue')}, each predicted in turn."
            scopes.append(replace(Scope.of(pd.concat(parts), layer), notes=[note]))
        return scopes

    def compute(
        self, panel: Panel, parameters: TissuesParameters, unit: Unit, progress: Progress
    ) -> Frames:
        return compute_unit(panel, parameters, unit, progress)

    def extend(self, panel: Panel, parameters: TissuesParameters, computed: Tables) -> list[Unit]:
        if parameters.permutations:
            return []
        return further_units(panel, parameters, summaries.latest_tests(computed))

    def combine(self, panel: Panel, parameters: TissuesParameters, computed: Tables) -> Frames:
        planned = planned_tests(panel, parameters)
        scores = summaries.scores_table(computed, planned)
        skipped = [
            (drug, split.layer, split.tissue, reason)
            for split, _, reasons in choose_drugs(panel, parameters)
            for drug, reason in reasons.items()
        ]
        return {
            "scores": scores,
            "summary": summaries.summary_table(scores),
            "contrasts": summaries.contrasts_table(scores, planned),
            "skipped": pd.DataFrame(skipped, columns=list(TABLES["skipped"].columns)),
            "facts": pd.DataFrame({"simulated": [panel.simulated]}),
        }

    def page(self, parameters: TissuesParameters, tables: Tables, view: View) -> Page:
        return tissues_page(parameters, tables, view)

    def methods(self, parameters: TissuesParameters, tables: Tables) -> str:
        return tissues_methods(parameters, tables)
