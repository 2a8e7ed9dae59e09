"""The `lacrosse` analysis."""

import numpy as np

from theramark.analyses.lacrosse import stored
from theramark.analyses.lacrosse.held_out import compute_refit, refit_units
from theramark.analyses.lacrosse.page import lacrosse_page
from theramark.analyses.lacrosse.paragraph import lacrosse_methods
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.posterior import posterior_tables
from theramark.analyses.lacrosse.selection import FEWEST_LINES, Selection
from theramark.analyses.lacrosse.stretches import compute_stretch, first_units, further_units
from theramark.analyses.lacrosse.tables import TABLES
from theramark.methods.lacrosse.estimator import LacrosseRegressor
from theramark.pages.page import Page, View
from theramark.panel import Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Unit
from theramark.runs.scope import Scope
from theramark.stored_models.fits import Fits
from theramark.tables import Tables


class Lacrosse(Analysis[LacrosseParameters]):
    kind = "lacrosse"
    title = "Find latent characteristics"
    summary = "Group the drugs that act alike, and find the few features behind each group."
    question = Question.MARKERS
    tables = TABLES
    parameters = LacrosseParameters

    def obstacle(self, panel: Panel) -> str | None:
        if not panel.layers or panel.response.empty:
            return "Lacrosse needs a response and a layer, such as protein or RNA levels. Add them."
        shared = len(set().union(*map(panel.lines_in, panel.layers)))
        if shared < FEWEST_LINES:
            return (
                f"Lacrosse needs {FEWEST_LINES} cell lines with both a response and a layer, and "
                f"the panel has {shared}. Add lines, or check that the files name them alike."
            )
        return None

    def plan(self, panel: Panel, parameters: LacrosseParameters) -> list[Unit]:
        return first_units(panel, parameters) + refit_units(panel, parameters)

    def scope(self, panel: Panel, parameters: LacrosseParameters) -> list[Scope]:
        selection = Selection.of(panel, parameters)
        return [Scope(len(selection.lines), selection.drugs)]

    def compute(
        self, panel: Panel, parameters: LacrosseParameters, unit: Unit, progress: Progress
    ) -> Frames:
        compute = compute_refit if "fold" in unit.spec else compute_stretch
        return compute(panel, parameters, unit, progress)

    def extend(self, panel: Panel, parameters: LacrosseParameters, computed: Tables) -> list[Unit]:
        return further_units(panel, parameters, computed)

    def combine(self, panel: Panel, parameters: LacrosseParameters, computed: Tables) -> Frames:
        return posterior_tables(panel, parameters, computed)

    def page(self, parameters: LacrosseParameters, tables: Tables, view: View) -> Page:
        return lacrosse_page(parameters, tables, view)

    def methods(self, parameters: LacrosseParameters, tables: Tables) -> str:
        return lacrosse_methods(parameters, tables)

    def model_names(self, parameters: LacrosseParameters, tables: Tables) -> list[str]:
        return stored.model_names(tables)

    def fits(self, parameters: LacrosseParameters, tables: Tables, name: str) -> Fits:
        return stored.fits(tables)

    def warm_up(self) -> None:
        """Compile or load the kernels, by fitting a few simulated lines."""
        noise = np.random.default_rng(0).normal(size=(FEWEST_LINES, 4))
        LacrosseRegressor(sweeps=1, chains=1).fit(noise[:, :2], noise[:, 2:])
