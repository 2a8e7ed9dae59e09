"""The `layers` analysis."""

from dataclasses import replace

import pandas as pd

from theramark.analyses.layers.computing import score_layers
from theramark.analyses.layers.design import FEWEST_PATIENTS, Design
from theramark.analyses.layers.page import layers_page
from theramark.analyses.layers.paragraph import layers_methods
from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.planning import layer_units
from theramark.analyses.layers.subsets import Subsets
from theramark.analyses.layers.summaries import summary_tables
from theramark.analyses.layers.tables import POOLED, TABLES
from theramark.pages.measures import Measures
from theramark.pages.page import Page, View
from theramark.panel import Panel
from theramark.readout import Readout
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Unit
from theramark.runs.scope import Scope
from theramark.tables import Tables


class Layers(Analysis[LayersParameters]):
    kind = "layers"
    title = "Compare layers"
    summary = "Find which kind of data predicts best, and whether combining them or tissue does."
    question = Question.BEST_PREDICTOR
    tables = TABLES
    takes = ("gene_sets",)
    parameters = LayersParameters

    def obstacle(self, panel: Panel) -> str | None:
        if not panel.layers:
            return "The panel has no layer to compare. Add some, such as protein and RNA levels."
        if len(panel.response) < FEWEST_PATIENTS:
            return (
                f"Comparing layers needs {FEWEST_PATIENTS} cell lines, and the panel has "
                f"{len(panel.response)}. Add lines."
            )
        return None

    def plan(self, panel: Panel, parameters: LayersParameters) -> list[Unit]:
        subsets = self._subsets(panel, parameters)
        nothing_yet = Tables(TABLES, {}).read("subset_scores")
        return layer_units(subsets.design) + subsets.units(nothing_yet)

    def scope(self, panel: Panel, parameters: LayersParameters) -> list[Scope]:
        design = Design.of(panel, parameters)
        outcomes = [drug for cohort in design.cohorts(POOLED) for drug in cohort.drugs]
        noun = "feature" if parameters.predicted_layer else "drug"
        return [replace(Scope.of(design.panel.response[outcomes]), drug_noun=noun)]

    def compute(
        self, panel: Panel, parameters: LayersParameters, unit: Unit, progress: Progress
    ) -> Frames:
        if "draws" in unit.spec:
            return self._subsets(panel, parameters).score(unit, progress)
        return score_layers(Design.of(panel, parameters), unit, progress)

    def extend(self, panel: Panel, parameters: LayersParameters, computed: Tables) -> list[Unit]:
        scores = computed.read("subset_scores")
        return self._subsets(panel, parameters).units(scores) if len(scores) else []

    def combine(self, panel: Panel, parameters: LayersParameters, computed: Tables) -> Frames:
        subsets = self._subsets(panel, parameters)
        design, has = subsets.design, subsets.design.has
        layers = [
            (name, panel.layers[name].kind, has.drop(columns=name).all(axis="columns").sum())
            for name in has.columns
        ]
        facts = {"simulated": panel.simulated, "gaps_left_out": True}
        return {
            **summary_tables(design, computed),
            "gene_sets": subsets.tests(computed.read("subset_scores")),
            "lines": design.panel.tissues.reset_index(),
            "layers": pd.DataFrame(layers, columns=["layer", "kind", "lines_without"]),
            "facts": pd.DataFrame([{**facts, "lines": len(has), "gene_sets": subsets.chosen}]),
        }

    def measures(self, panel: Panel, parameters: LayersParameters) -> Measures:
        measures = super().measures(panel, parameters)
        if not parameters.predicted_layer:
            return measures
        return {**measures, "response": Readout.of(Design.of(panel, parameters).panel.measure)}

    def page(self, parameters: LayersParameters, tables: Tables, view: View) -> Page:
        return layers_page(parameters, tables, view)

    def methods(self, parameters: LayersParameters, tables: Tables) -> str:
        return layers_methods(parameters, tables)

    def _subsets(self, panel: Panel, parameters: LayersParameters) -> Subsets:
        return Subsets.of(Design.of(panel, parameters), self.attached.gene_sets)
