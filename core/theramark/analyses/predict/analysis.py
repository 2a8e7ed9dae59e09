"""The `predict` analysis: an evaluation for each layer, on all lines or in each tissue."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd

from theramark.analyses.kinds import register
from theramark.analyses.predict import final_models
from theramark.analyses.predict.final_models import PredictionRows, model_rows
from theramark.analyses.predict.mixed.evaluations import mixed_cohorts, mixed_evaluation
from theramark.analyses.predict.mixed.page import mixed_page
from theramark.analyses.predict.page import shuffled_page
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import NO_LAYER, TABLES
from theramark.analyses.predict.tabulating import predict_tables
from theramark.analyses.predict.text import predict_methods
from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.evaluation.adjustment import with_covariates
from theramark.evaluation.borrowing import Borrowing
from theramark.evaluation.cohort import (
    FEWEST_PATIENTS,
    NO_LAYER_TO_READ,
    Cohort,
    as_viability,
    most_variable,
    panel_obstacle,
    select,
)
from theramark.evaluation.costs import affordable
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.shuffles import FREE, nulls_for
from theramark.evaluation.tables import ALL_LAYERS, POOLED, SKIPPED
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.pages.page import Listing, Page, Section, View
from theramark.pages.sections import NOT_MODELLED, left_out_sections
from theramark.panel import UNKNOWN_TISSUE, Layer, Panel
from theramark.runs.analysis import Frames, Question
from theramark.runs.functions import run_analysis
from theramark.runs.inputs import Excerpt
from theramark.runs.parameters import MIXED, PAPER
from theramark.runs.result import Result
from theramark.stored_models.fits import Fits
from theramark.tables import Tables


class Predict(Borrowing[PredictParameters]):
    kind = "predict"
    title = "Predict drug response"
    summary = "Find which drugs can be predicted, by which markers, and whether beyond tissue."
    question = Question.MARKERS
    asks = "Which drugs can be predicted, and by which markers?"
    manual_page = "mixed-model"
    tables = TABLES
    parameters = PredictParameters
    methods = staticmethod(predict_methods)

    def obstacle(self, panel: Panel) -> str | None:
        if self.attached.reference:
            return self.reference_obstacle(panel)
        return panel_obstacle(panel, needs_layer=panel.tissues.nunique() < 2)

    def evaluations(self, panel: Panel, parameters: PredictParameters) -> Iterator[Evaluation]:
        if self.attached.reference and parameters.model != MIXED:
            raise InputError(
                "Here only the mixed model borrows from a reference. Choose it, or try other "
                'models with "Compare models".'
            )
        drugs, layers = parameters.drugs_read(panel), parameters.layers_read(panel)
        if borrowed := self.borrowed(panel, parameters):
            panel, layers = borrowed.panel, list(borrowed.panel.layers)
        _check(panel, parameters)
        if parameters.model == MIXED:
            cohorts = mixed_cohorts(panel, parameters, layers)
        else:
            cohorts = {layer: select(panel, drugs, [layer]) for layer in layers}
            cohorts = cohorts or {NO_LAYER: select(panel, drugs, [])}
        nulls = nulls_for(panel, layers) if layers and not parameters.by_tissue else (FREE,)
        for tissue, members in _tissues(panel, parameters).items():
            kept = _most_variable(panel, drugs, members, parameters.most_variable)
            for layer, cohort in cohorts.items():
                source = "all layers" if len(cohort.layers) > 1 else layer
                label = f"from {source}" + (f" in {tissue}" if parameters.by_tissue else "")
                key, own = {"layer": layer, "tissue": tissue}, cohort.keeping(kept).among(members)
                given, leads = (own, key, label, nulls, parameters), len(own.layers) == len(layers)
                if parameters.model == MIXED:
                    yield mixed_evaluation(*given, leads=leads, borrowed=borrowed)
                else:
                    yield _shuffled_evaluation(*given)

    def tabulate(self, panel: Panel, parameters: PredictParameters, outcome: Outcome) -> Frames:
        return predict_tables(panel, parameters, outcome, self.borrowed(panel, parameters))

    def excerpt(self, panel: Panel, parameters: PredictParameters, tables: Tables) -> Excerpt:
        """`most_variable` ranks viabilities in its own way, and all drugs decide if these are.

        Where the chosen drugs alone would decide otherwise, the others' values stay, sorted so that
        they belong to no line or drug.
        """
        excerpt = super().excerpt(panel, parameters, tables)
        part = with_covariates(excerpt.panel, panel, parameters.covariates)
        excerpt = replace(excerpt, panel=part)
        decides_alike = (as_viability(part) is None) == (as_viability(panel) is None)
        if decides_alike or not parameters.most_variable:
            return excerpt
        others = panel.response.drop(columns=part.response.columns).to_numpy(np.float64)
        values = pd.DataFrame(np.sort(others, axis=None).reshape(others.shape), part.response.index)
        response = part.response.join(values.add_prefix("other values "))
        return replace(excerpt, panel=replace(part, response=response))

    def page(self, parameters: PredictParameters, tables: Tables, view: View) -> Page:
        page = mixed_page if parameters.model == MIXED else shuffled_page
        return page(parameters, tables, view, view.once(self._left_out, parameters, tables))

    def _left_out(self, parameters: PredictParameters, tables: Tables) -> list[Section]:
        skipped = tables.read("skipped").drop(columns=[] if parameters.by_tissue else "tissue")
        return left_out_sections(Listing.of("skipped", SKIPPED, skipped, title=NOT_MODELLED))

    def main_model(self, parameters: PredictParameters) -> str | None:
        return ALL_LAYERS if parameters.model == MIXED else None

    def model_names(self, parameters: PredictParameters, tables: Tables) -> list[str]:
        return list(final_models.named(tables, by_tissue=parameters.by_tissue))

    def fits(self, parameters: PredictParameters, tables: Tables, name: str) -> Fits:
        layer, tissue = final_models.named(tables, by_tissue=parameters.by_tissue)[name]
        return final_models.read(tables, layer, tissue)

    def warm_up(self) -> None:
        """Compile or load the kernels that a small panel needs, by modelling a tiny one.

        The one for many lines waits for its first use, so that a first small run does not.
        """
        noise = np.random.default_rng(0).normal(size=(FEWEST_PATIENTS, 3))
        values = pd.DataFrame(noise).rename(index=str, columns=str)
        panel = Panel(values[["0"]], "sensitive", {"noise": Layer(values)})
        for model in (MIXED, PAPER):
            parameters = PredictParameters(model=model, repeats=1, permutations=2)
            for unit in self.plan(panel, parameters):
                self.compute(panel, parameters, unit, lambda share: None)


def _shuffled_evaluation(
    cohort: Cohort,
    key: Mapping[str, str],
    label: str,
    nulls: tuple[str, ...],
    parameters: PredictParameters,
) -> Evaluation:
    name = model_name(parameters.model, [cohort.panel.layers[read] for read in cohort.layers])
    # PLS is the paper's model, and gets the paper's effort at any size.
    scheme, test = affordable(MODELS[name], cohort, parameters, nulls, in_full=name == "pls")
    return PredictionRows(
        {**key, "model": name},
        label,
        cohort,
        MODELS[name],
        scheme,
        test,
        family=label,
        beside_tissue=True,
        final_rows=partial(model_rows, name),
    )


def _check(panel: Panel, parameters: PredictParameters) -> None:
    tissues = set(panel.tissues)
    if not panel.layers and parameters.model != "tissue":
        raise InputError(NO_LAYER_TO_READ)
    if parameters.covariates and parameters.model != MIXED:
        raise InputError(
            'Only the mixed model adjusts for covariates. Choose it, or leave "Covariates" empty.'
        )
    if parameters.model == "tissue" and (parameters.by_tissue or len(tissues) < 2):
        raise InputError(
            "Tissue means need cell lines of several tissues, modelled together. Choose more "
            'tissues, turn off "Each tissue in turn", or choose another model.'
        )
    if parameters.by_tissue and tissues == {UNKNOWN_TISSUE}:
        raise InputError(
            'No cell line has a tissue. Add a cell-line table with a "tissue" column, or turn off '
            '"Each tissue in turn".'
        )


def _tissues(panel: Panel, parameters: PredictParameters) -> dict[str, BoolArray]:
    """The panel's lines in each set that is modelled on its own."""
    tissues = panel.tissues.to_numpy(object)
    if not parameters.by_tissue:
        return {POOLED: np.ones(tissues.size, bool)}
    return {tissue: tissues == tissue for tissue in sorted(set(tissues))}


def _most_variable(
    panel: Panel, drugs: list[str], lines: BoolArray, count: int | None
) -> list[str]:
    if count is None:
        return drugs
    viability = as_viability(panel)
    values = panel.response.to_numpy(np.float64).T if viability is None else viability
    chosen = values[np.ix_(panel.response.columns.isin(drugs), lines)]
    return list(compress(drugs, most_variable(chosen, count, relative=viability is not None)))


@register(Predict)
def predict(
    panel: Panel,
    *,
    reference: Panel | None = None,
    layers: str | Sequence[str] = (),
    by_tissue: bool = False,
    drugs: str | Sequence[str] = (),
    most_variable: int | None = None,
    model: str = "mixed",
    covariates: str | Sequence[str] = (),
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    permutations: int | None = None,
    early_stop: bool = True,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find which drugs can be predicted, by which markers, and whether beyond tissue.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.predict(panel, layers="protein", drugs="Simdrug-A1")
    >>> result["scores"]["gain"].item() > 0.2
    True
    """
    return run_analysis(Predict, **locals())
