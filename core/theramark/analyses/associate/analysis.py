"""The `associate` analysis."""

import numpy as np
import pandas as pd

from theramark.analyses.associate.computing import layer_tables
from theramark.analyses.associate.page import associate_page
from theramark.analyses.associate.parameters import AssociateParameters
from theramark.analyses.associate.tables import TABLES
from theramark.analyses.associate.text import P_VALUES, associate_methods
from theramark.errors import InputError
from theramark.evaluation.protocol import protocol_table
from theramark.methods.association.design import counted_responses
from theramark.methods.association.untested import FEWEST_LINES
from theramark.pages.page import Page, View
from theramark.panel import Layer, Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Unit
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.runs.scope import Scope
from theramark.tables import Tables

# A unit holds whole families of tests, so it can give q. Drugs share work in multiples of 32.
_PAIRS_IN_A_UNIT, _DRUGS_TOGETHER = 4_000_000, 32
_SECONDS_PER_PAIR, _SECONDS_PER_PAIR_AND_LINE = 0.6e-6, 1e-9


class Associate(Analysis[AssociateParameters]):
    kind = "associate"
    title = "Associate features with drugs"
    summary = "Test every feature against every drug, raw and beyond tissue, in one table."
    question = Question.MARKERS
    tables = TABLES
    parameters = AssociateParameters

    def obstacle(self, panel: Panel) -> str | None:
        if not panel.layers:
            return "The panel has no layer to test. Add one, such as mutations or RNA levels."
        if panel.response.empty:
            return "The panel has no response to test. Add one for at least one drug."
        return None

    def plan(self, panel: Panel, parameters: AssociateParameters) -> list[Unit]:
        drugs = chosen_drugs(parameters.drugs, panel)
        layers = chosen_names(parameters.layers, panel.layers, "layer")
        shared = max(panel.patients[panel.lines_in(layer)].nunique() for layer in layers)
        if shared < FEWEST_LINES:
            raise InputError(
                f"A test needs {FEWEST_LINES} cell lines of different patients with both a "
                f"response and a layer, and there are {shared}. Add lines, or check that the "
                "files name them alike."
            )
        return [unit for layer in layers for unit in _units(panel, layer, drugs)]

    def scope(self, panel: Panel, parameters: AssociateParameters) -> list[Scope]:
        drugs = chosen_drugs(parameters.drugs, panel)
        return [
            Scope.of(counted_responses(panel, drugs, panel.lines_in(layer)), layer)
            for layer in chosen_names(parameters.layers, panel.layers, "layer")
        ]

    def compute(
        self, panel: Panel, parameters: AssociateParameters, unit: Unit, progress: Progress
    ) -> Frames:
        layer, drugs = unit.spec["layer"], unit.spec["drugs"]
        return layer_tables(panel, layer, drugs, parameters.method, progress)

    def combine(self, panel: Panel, parameters: AssociateParameters, computed: Tables) -> Frames:
        return {"protocol": protocol_table(methods=[P_VALUES])}

    def page(self, parameters: AssociateParameters, tables: Tables, view: View) -> Page:
        return associate_page(parameters, tables, view)

    def methods(self, parameters: AssociateParameters, tables: Tables) -> str:
        return associate_methods(parameters, tables)

    def warm_up(self) -> None:
        """Compile or load the kernels, which the explorer's pages use too."""
        noise = np.random.default_rng(0).normal(size=(FEWEST_LINES, 2))
        values = pd.DataFrame(noise).rename(index=str, columns=str)
        panel = Panel(values[["0"]], "sensitive", {"noise": Layer(values)})
        layer_tables(panel, "noise", ["0"], "spearman", lambda share: None)


def _units(panel: Panel, layer: str, drugs: list[str]) -> list[Unit]:
    lines, features = panel.layers[layer].values.shape
    size = max(1, _PAIRS_IN_A_UNIT // features)
    size = size - size % _DRUGS_TOGETHER or size
    per_drug = features * (_SECONDS_PER_PAIR + lines * _SECONDS_PER_PAIR_AND_LINE)
    number = list(panel.layers).index(layer)
    units = []
    for start in range(0, len(drugs), size):
        block = drugs[start : start + size]
        label = f"{layer}, {block[0]}" + (f" to {block[-1]}" if len(block) > 1 else "")
        spec = {"layer": layer, "drugs": block}
        units.append(Unit(f"{number}-{start}", label, len(block) * per_drug, spec))
    return units
