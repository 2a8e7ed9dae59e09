"""The `apply` analysis. Its panel holds the lines to predict, and one unit does them all."""

from collections.abc import Sequence

from theramark.analyses.apply.page import apply_page
from theramark.analyses.apply.parameters import ApplyParameters
from theramark.analyses.apply.predicting import Untested, apply_model, find_untested
from theramark.analyses.apply.tables import TABLES
from theramark.analyses.apply.text import apply_methods
from theramark.analyses.kinds import register
from theramark.errors import InputError
from theramark.pages.measures import Measures
from theramark.pages.page import Page, View
from theramark.panel import Panel, Screening
from theramark.readout import Readout
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Scope, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.inputs import (
    Attachments,
    Excerpt,
    cut,
    possible_pairs,
    with_names,
    with_synonyms,
)
from theramark.runs.names import chosen_drugs
from theramark.runs.result import Result
from theramark.stored_models.aligning import Scaling, covariate_columns, partner_layers
from theramark.stored_models.kinship import measured_responses
from theramark.stored_models.model import StoredModel
from theramark.stored_models.pathways import scored_for_model
from theramark.tables import Tables


class Apply(Analysis[ApplyParameters]):
    kind = "apply"
    title = "Predict untested lines"
    summary = "Apply a stored model to lines that have omics but no response, and plan a plate."
    question = Question.BENCH
    asks = "Which lines should I test next?"
    manual_page = "stored-models"
    tables = TABLES
    takes = ("stored_model",)
    reads_untested = True
    parameters = ApplyParameters
    methods = staticmethod(apply_methods)
    _found: tuple[Panel, ApplyParameters, Untested] | None = None

    def obstacle(self, panel: Panel) -> str | None:
        return None

    def plan(self, panel: Panel, parameters: ApplyParameters) -> list[Unit]:
        model = self._untested(panel, parameters).aligned.model
        per_line = 1e-4 + 5e-7 * len(model.drugs) + 2e-8 * len(model.features)
        return [Unit("all", "Predicting", 0.1 + len(panel.response) * per_line)]

    def scope(self, panel: Panel, parameters: ApplyParameters) -> list[Scope]:
        return [self._untested(panel, parameters).scope()]

    def compute(
        self, panel: Panel, parameters: ApplyParameters, unit: Unit, progress: Progress
    ) -> Frames:
        # The result keeps this object, and must not keep the lines' features with it.
        untested, self._found = self._untested(panel, parameters), None
        return apply_model(untested, panel, parameters)

    def combine(self, panel: Panel, parameters: ApplyParameters, computed: Tables) -> Frames:
        return {}

    def screening(self, panel: Panel, parameters: ApplyParameters) -> Screening:
        layers = [layer for layer, _ in partner_layers(self._model(parameters), panel).values()]
        return (panel.screening or Screening()).about(panel.response.index, [], layers)

    def measures(self, panel: Panel, parameters: ApplyParameters) -> Measures:
        """The panel's own responses are "checked" against the intervals."""
        model = self._model(parameters)
        predicted = {"response": model.about.response}
        if measured_responses(model, panel).isna().all(axis=None):
            return predicted
        return {**predicted, "checked": Readout.of_response(panel)}

    def excerpt(self, panel: Panel, parameters: ApplyParameters, tables: Tables) -> Excerpt:
        model = self._model(parameters)
        panel = scored_for_model(model, panel)
        measured = {other for _, other in possible_pairs(model.screen(), panel)}
        layers = set(tables.read("layers")["target_layer"])
        columns = ["synonyms", *covariate_columns(model, panel).values()]
        part = cut(panel, measured, layers, columns=columns, other_lines=model.lines.index)
        parameters = with_names(parameters, drugs=model.drugs, cell_lines=part.response.index)
        return Excerpt(with_synonyms(part, panel), parameters, Attachments(stored_model=model))

    def page(self, parameters: ApplyParameters, tables: Tables, view: View) -> Page:
        return apply_page(tables, view)

    def _untested(self, panel: Panel, parameters: ApplyParameters) -> Untested:
        """Finding them is most of the work, so the steps that one process takes share it."""
        found = self._found
        if found is None or found[:2] != (panel, parameters):
            untested = find_untested(self._model(parameters), panel, parameters.scaling)
            found = self._found = panel, parameters, untested
        return found[2]

    def _model(self, parameters: ApplyParameters) -> StoredModel:
        """The stored model of the chosen drugs."""
        if (model := self.attached.stored_model) is None:
            raise InputError("There is no model to apply. Give a stored model.")
        return model.only(chosen_drugs(parameters.drugs, model.screen(), owner="model"))


@register(Apply)
def apply(
    panel: Panel,
    *,
    stored_model: StoredModel,
    drugs: str | Sequence[str] = (),
    pairs: int = 6,
    scaling: Scaling = "auto",
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Apply a stored model to lines that have omics but no response, and plan a plate.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> screened = panel.only(panel.response.index[:70])
    >>> trained = theramark.predict(screened, layers="protein", drugs="Simdrug-A1", repeats=2)
    >>> lines = theramark.read_panel(layers={"protein": panel.layers["protein"].values[70:]})
    >>> result = theramark.apply(lines, stored_model=trained.stored_model())
    >>> result["predictions"]["cell_line"].min()
    'SIM-071'
    """
    return run_analysis(Apply, **locals())
