"""Which lines and drugs a run models, and why it leaves some out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.analyses.names import chosen_names
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import POOLED
from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.panel import UNKNOWN_TISSUE, Direction, Panel

FEWEST_PATIENTS = 10
# Viability is 1 when untreated, and noise or growth takes it somewhat higher.
_HIGHEST_VIABILITY = 1.5
# Below this, a mean viability is noise around zero and must not inflate SD/mean.
LOWEST_VIABILITY = 0.01


@dataclass(frozen=True, eq=False)
class Cohort:
    """The models of one layer and tissue.

    `measured` is drugs by the panel's lines; `reasons` maps each drug left out to why.
    """

    layer: str
    tissue: str
    lines: int
    several_tissues: bool
    drugs: list[str]
    measured: BoolArray
    reasons: dict[str, str]


def chosen_layers(panel: Panel, parameters: PredictParameters) -> list[str]:
    return chosen_names(parameters.layers, panel.layers, "layer")


def subsets(panel: Panel, parameters: PredictParameters) -> dict[str, BoolArray]:
    """The panel's lines in each subset that is modelled on its own."""
    tissues = panel.tissues.to_numpy(object)
    if not parameters.by_tissue:
        return {POOLED: np.ones(tissues.size, bool)}
    if (tissues == UNKNOWN_TISSUE).all():
        raise InputError(
            'No cell line has a tissue. Add a samples table with a "tissue" column, or turn off '
            '"Each tissue in turn".'
        )
    return {tissue: tissues == tissue for tissue in sorted(set(tissues))}


def cohorts(panel: Panel, parameters: PredictParameters) -> Iterator[Cohort]:
    drugs = np.array(chosen_names(parameters.drugs, panel.response.columns, "drug"), dtype=object)
    every_drug = panel.response.to_numpy(np.float64).T
    rows = panel.response.columns.get_indexer(pd.Index(drugs))
    responses = every_drug[rows]
    finite = np.isfinite(responses)
    viability = as_viability(every_drug, panel.higher_is) if parameters.most_variable else None
    in_layer = {
        layer: panel.response.index.isin(panel.lines_in(layer))
        for layer in chosen_layers(panel, parameters)
    }
    patients, tissues = np.asarray(panel.patients, np.int64), pd.factorize(panel.tissues)[0]
    for tissue, in_subset in subsets(panel, parameters).items():
        picked = np.arange(drugs.size)
        if parameters.most_variable:
            values = (every_drug if viability is None else viability)[np.ix_(rows, in_subset)]
            relative = viability is not None
            picked = _most_variable(values, parameters.most_variable, relative=relative)
        for layer, has_layer in in_layer.items():
            lines = in_subset & has_layer
            measured = finite[picked] & lines
            reasons = _reasons(responses[np.ix_(picked, lines)], patients[lines])
            usable = reasons == ""
            yield Cohort(
                layer,
                tissue,
                lines=int(in_subset.sum()),
                several_tissues=np.unique(tissues[in_subset]).size > 1,
                drugs=drugs[picked][usable].tolist(),
                measured=measured[usable],
                reasons=dict(zip(drugs[picked][~usable], reasons[~usable], strict=True)),
            )


def as_viability(responses: FloatArray, higher_is: Direction) -> FloatArray | None:
    """The responses as viability, if they are that or one minus it."""
    viability = responses if higher_is == "resistant" else 1 - responses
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
