"""One evaluation for each layer, on all lines together or in each tissue."""

from collections.abc import Iterator
from functools import partial
from itertools import compress

import numpy as np

from theramark.analyses.predict.final_models import components, model_rows
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import NO_LAYER
from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.evaluation.cohort import Cohort, select
from theramark.evaluation.costs import affordable
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.rows import Rows
from theramark.evaluation.shuffles import FREE, nulls_for
from theramark.evaluation.tables import POOLED
from theramark.evaluation.variability import as_viability, most_variable
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.panel import UNKNOWN_TISSUE, Panel


class _Prediction(Evaluation):
    def prediction_rows(self, held: HeldOut) -> Rows:
        table, columns = super().prediction_rows(held)
        return table, {**columns, "components": components(self.key["model"], columns["size"])}


def predict_evaluations(panel: Panel, parameters: PredictParameters) -> Iterator[Evaluation]:
    _check(panel, parameters)
    drugs, layers = parameters.drugs_read(panel), parameters.layers_read(panel)
    cohorts = {layer: select(panel, drugs, [layer]) for layer in layers}
    cohorts = cohorts or {NO_LAYER: select(panel, drugs, [])}
    nulls = nulls_for(panel) if layers and not parameters.by_tissue else (FREE,)
    for tissue, members in _tissues(panel, parameters).items():
        kept = _most_variable(panel, drugs, members, parameters.most_variable)
        for layer, cohort in cohorts.items():
            yield _evaluation(cohort.keeping(kept).among(members), layer, tissue, nulls, parameters)


def _evaluation(
    cohort: Cohort, layer: str, tissue: str, nulls: tuple[str, ...], parameters: PredictParameters
) -> Evaluation:
    name = model_name(parameters.model, [cohort.panel.layers[read] for read in cohort.layers])
    # PLS is the paper's model, and gets the paper's effort at any size.
    scheme, test = affordable(MODELS[name], cohort, parameters, nulls, in_full=name == "pls")
    label = f"from {layer}" + (f" in {tissue}" if parameters.by_tissue else "")
    return _Prediction(
        {"layer": layer, "tissue": tissue, "model": name},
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
