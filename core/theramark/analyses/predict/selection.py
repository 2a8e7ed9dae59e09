"""Which lines and drugs a run models, and why it leaves some out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import NO_LAYER
from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.evaluation.shuffles import FREE, WITHIN_TISSUE
from theramark.evaluation.tables import POOLED
from theramark.methods.models.base import DrugModel, Model, Shape
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.methods.models.inputs import Inputs
from theramark.methods.permutation import Shuffler
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.readout import Readout
from theramark.runs.names import chosen_drugs, chosen_names

FEWEST_PATIENTS = 10
# With fewer ways to shuffle, p cannot fall below 0.05.
_FEWEST_ORDERS = 21
# Viability is 1 when untreated, and noise or growth takes it somewhat higher.
_HIGHEST_VIABILITY = 1.5
# Below this, a mean viability is noise around zero and must not inflate SD/mean.
LOWEST_VIABILITY = 0.01


@dataclass(frozen=True, eq=False)
class Cohort:
    """The models of one layer and tissue.

    `measured` is drugs by the panel's lines; `reasons` maps each drug left out to why. `lines`
    counts those of the tissue, and `shape` those that are modelled. `obstacle` is the model's.
    """

    layer: str
    tissue: str
    lines: int
    nulls: list[str]
    model_name: str
    shape: Shape
    drugs: list[str]
    measured: BoolArray
    reasons: dict[str, str]
    obstacle: str | None = None

    @property
    def model(self) -> Model:
        return MODELS[self.model_name]

    @property
    def joint(self) -> bool:
        return not isinstance(self.model, DrugModel)


def chosen_layers(panel: Panel, parameters: PredictParameters) -> list[str]:
    layers = chosen_names(parameters.layers, panel.layers, "layer")
    return [NO_LAYER] if parameters.model == "tissue" else layers


def layers_read(model: str, layer: str) -> list[str]:
    return [] if model == "tissue" else [layer]


def eligible_lines(
    panel: Panel, parameters: PredictParameters, layer: str, tissue: str
) -> BoolArray:
    return subsets(panel, parameters)[tissue] & _in_layer(panel, parameters, layer)


def _in_layer(panel: Panel, parameters: PredictParameters, layer: str) -> BoolArray:
    lines = panel.response.index
    return lines.isin(lines if parameters.model == "tissue" else panel.lines_in(layer))


def subsets(panel: Panel, parameters: PredictParameters) -> dict[str, BoolArray]:
    """The panel's lines in each subset that is modelled on its own."""
    tissues = panel.tissues.to_numpy(object)
    if not parameters.by_tissue:
        return {POOLED: np.ones(tissues.size, bool)}
    if (tissues == UNKNOWN_TISSUE).all():
        raise InputError(
            'No cell line has a tissue. Add a cell-line table with a "tissue" column, or turn off '
            '"Each tissue in turn".'
        )
    return {tissue: tissues == tissue for tissue in sorted(set(tissues))}


def cohorts(panel: Panel, parameters: PredictParameters) -> Iterator[Cohort]:
    drugs = np.array(chosen_drugs(parameters.drugs, panel), dtype=object)
    every_drug = panel.response.to_numpy(np.float64).T
    rows = panel.response.columns.get_indexer(pd.Index(drugs))
    responses = every_drug[rows]
    finite = np.isfinite(responses)
    viability = as_viability(panel) if parameters.most_variable else None
    in_layer = {
        layer: _in_layer(panel, parameters, layer) for layer in chosen_layers(panel, parameters)
    }
    patients, tissues = np.asarray(panel.patients, np.int64), pd.factorize(panel.tissues)[0]
    for tissue, in_subset in subsets(panel, parameters).items():
        picked = np.arange(drugs.size)
        if parameters.most_variable:
            values = (every_drug if viability is None else viability)[np.ix_(rows, in_subset)]
            relative = viability is not None
            picked = _most_variable(values, parameters.most_variable, relative=relative)
        nulls = [FREE]
        if parameters.model != "tissue" and _can_hold(tissues[in_subset], patients[in_subset]):
            nulls.append(WITHIN_TISSUE)
        for layer, has_layer in in_layer.items():
            lines = in_subset & has_layer
            measured = finite[picked] & lines
            reasons = _reasons(responses[np.ix_(picked, lines)], patients[lines])
            usable = reasons == ""
            read = [panel.layers[name] for name in layers_read(parameters.model, layer)]
            modelled = measured[usable].any(axis=0)
            features = sum(one.values.shape[1] for one in read)
            binary = features * all(one.scale == "binary" for one in read)
            kinds = np.unique(tissues[modelled]).size
            cohort = Cohort(
                layer,
                tissue,
                lines=int(in_subset.sum()),
                nulls=nulls,
                model_name=model_name(parameters.model, read),
                shape=Shape(int(modelled.sum()), features, 1, len(read), kinds, binary),
                drugs=drugs[picked][usable].tolist(),
                measured=measured[usable],
                reasons=dict(zip(drugs[picked][~usable], reasons[~usable], strict=True)),
            )
            yield _as_its_model_sees(cohort, panel) if cohort.drugs else cohort


def _can_hold(tissues: IntArray, patients: IntArray) -> bool:
    """Whether there are tissues to hold fixed, and enough shuffles left for a test if they are."""
    return bool(np.ptp(tissues)) and Shuffler(patients, tissues).has_orders(_FEWEST_ORDERS)


def _as_its_model_sees(cohort: Cohort, panel: Panel) -> Cohort:
    if cohort.joint:
        linked = Shape.of(Inputs.of(panel, [], drugs=cohort.drugs), 0).linked_drugs
        shape = replace(cohort.shape, drugs=len(cohort.drugs), linked_drugs=linked)
        cohort = replace(cohort, shape=shape)
    if obstacle := cohort.model.obstacle(cohort.shape):
        reasons = cohort.reasons | dict.fromkeys(cohort.drugs, obstacle)
        nothing = cohort.measured[:0]
        return replace(cohort, drugs=[], measured=nothing, reasons=reasons, obstacle=obstacle)
    return cohort


def as_viability(panel: Panel) -> FloatArray | None:
    """Drugs by lines: the responses as viability, if they are that or one minus it."""
    if not Readout.of_response(panel).may_be_viability:
        return None
    responses = panel.response.to_numpy(np.float64).T
    viability = responses if panel.higher_is == "resistant" else 1 - responses
    measured = viability[np.isfinite(viability)]
    if measured.size == 0:
        return None
    low, high = np.quantile(measured, [0.01, 0.99]).round(9)
    return viability if low >= 0 and high <= _HIGHEST_VIABILITY else None


def _most_variable(values: FloatArray, count: int, *, relative: bool) -> IntArray:
    """The rows with the largest SD, or SD/mean. Those too sparse to be modelled come last."""
    measured = np.isfinite(values)
    enough = measured.sum(axis=1) >= FEWEST_PATIENTS
    spread = np.full(len(values), -1, np.float32)
    if enough.any():
        values = np.where(measured, values, np.nan)[enough]
        level = np.maximum(np.nanmean(values, axis=1), LOWEST_VIABILITY) if relative else 1
        # In single precision, drugs that differ only by rounding tie, and their names decide.
        spread[enough] = np.nanstd(values, axis=1, ddof=1) / level
    return np.sort(np.argsort(-spread, kind="stable")[:count])


def _reasons(responses: FloatArray, patients: IntArray) -> np.ndarray:
    """Why each drug (row) cannot be modelled, or "" if it can."""
    measured = np.isfinite(responses)
    by_patient = np.argsort(patients)
    firsts = np.unique(patients[by_patient], return_index=True)[1]
    patients_measured = np.logical_or.reduceat(measured[:, by_patient], firsts, axis=1).sum(axis=1)
    highest = responses.max(axis=1, where=measured, initial=-np.inf)
    lowest = responses.min(axis=1, where=measured, initial=np.inf)
    reasons = np.full(len(responses), "", dtype=object)
    reasons[highest - lowest <= 1e-12 * np.abs(highest)] = "The response is the same in every line"
    reasons[patients_measured < FEWEST_PATIENTS] = (
        f"Too few lines: {FEWEST_PATIENTS} from different patients need a response and the layer"
    )
    return reasons
