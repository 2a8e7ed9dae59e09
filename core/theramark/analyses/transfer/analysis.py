"""The `transfer` analysis. Its panel is the training screen."""

from theramark.analyses.transfer.excerpt import transfer_excerpt
from theramark.analyses.transfer.page import transfer_page
from theramark.analyses.transfer.paragraph import transfer_methods
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.study import Study
from theramark.analyses.transfer.tables import TABLES
from theramark.evaluation.cohort import NO_LAYER_TO_READ
from theramark.pages.measures import Measures
from theramark.pages.page import Page, View
from theramark.panel import Panel, Screening
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Unit
from theramark.runs.excerpt import Excerpt
from theramark.runs.scope import Scope
from theramark.tables import Tables


class Transfer(Analysis[TransferParameters]):
    kind = "transfer"
    title = "Test on another screen"
    summary = "Train on this screen, or take a stored model, and find whether it holds in another."
    question = Question.ELSEWHERE
    tables = TABLES
    takes = ("target", "stored_model")
    parameters = TransferParameters

    def obstacle(self, panel: Panel) -> str | None:
        if self.attached.stored_model is not None:
            return None
        if not panel.layers:
            return NO_LAYER_TO_READ
        if panel.response.empty:
            return "The panel has no response to train on. Add one for at least one drug."
        return None

    def plan(self, panel: Panel, parameters: TransferParameters) -> list[Unit]:
        return Study(panel, parameters, self.attached).units()

    def scope(self, panel: Panel, parameters: TransferParameters) -> list[Scope]:
        return Study(panel, parameters, self.attached).scope()

    def screening(self, panel: Panel, parameters: TransferParameters) -> Screening:
        return Study(panel, parameters, self.attached).screening()

    def measures(self, panel: Panel, parameters: TransferParameters) -> Measures:
        return Study(panel, parameters, self.attached).measures()

    def compute(
        self, panel: Panel, parameters: TransferParameters, unit: Unit, progress: Progress
    ) -> Frames:
        return Study(panel, parameters, self.attached).compute(unit, progress)

    def combine(self, panel: Panel, parameters: TransferParameters, computed: Tables) -> Frames:
        return Study(panel, parameters, self.attached).combine(computed)

    def excerpt(self, panel: Panel, parameters: TransferParameters, tables: Tables) -> Excerpt:
        return transfer_excerpt(panel, parameters, self.attached, tables)

    def page(self, parameters: TransferParameters, tables: Tables, view: View) -> Page:
        return transfer_page(parameters, tables, view)

    def methods(self, parameters: TransferParameters, tables: Tables) -> str:
        return transfer_methods(parameters, tables)
