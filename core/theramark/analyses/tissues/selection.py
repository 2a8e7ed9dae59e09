"""Which lines are predicted and which are trained on, and why some drugs are left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from theramark.analyses.predict.selection import FEWEST_PATIENTS
from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.tables import MATCHED, NAMED, OTHERS, TEST_KEY, WITHIN
from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.runs.names import chosen_drugs, chosen_names


@dataclass(frozen=True, eq=False)
class Split:
    """Which of the panel's lines are in the tissue, and which may train a model for it.

    A line without a tissue may belong to this one, so it is on neither side.
    """

    layer: str
    tissue: str
    tested: BoolArray
    others: BoolArray
    named: BoolArray


def splits(panel: Panel, parameters: TissuesParameters, layer: str) -> Iterator[Split]:
    tissues, patients = panel.tissues.to_numpy(object), panel.patients.to_numpy()
    usable = panel.response.index.isin(panel.lines_in(layer)) & (tissues != UNKNOWN_TISSUE)
    known = set(tissues) - {UNKNOWN_TISSUE}
    sources = chosen_names(parameters.train_on, known, "tissue") if parameters.train_on else []
    for tissue in chosen_names(parameters.tissues, known, "tissue"):
        tested = usable & (tissues == tissue)
        others = usable & ~np.isin(patients, patients[tissues == tissue])
        yield Split(layer, tissue, tested, others, others & np.isin(tissues, sources))


def responses_of(panel: Panel, drugs: list[str]) -> FloatArray:
    """Drugs by lines, with higher meaning more sensitive."""
    return np.ascontiguousarray(panel.sign * panel.response[drugs].to_numpy(np.float64).T)


def can_model(responses: FloatArray, lines: BoolArray, patients: IntArray) -> BoolArray:
    """Whether each drug (row) varies among `lines`, and was measured in enough patients there."""
    values = responses[:, lines]
    measured = np.isfinite(values)
    by_patient = np.argsort(patients[lines])
    firsts = np.unique(patients[lines][by_patient], return_index=True)[1]
    counts = np.logical_or.reduceat(measured[:, by_patient], firsts, axis=1).sum(axis=1)
    highest = values.max(axis=1, where=measured, initial=-np.inf)
    lowest = values.min(axis=1, where=measured, initial=np.inf)
    return np.asarray((counts >= FEWEST_PATIENTS) & (highest - lowest > 1e-12 * np.abs(highest)))


def choose_drugs(
    panel: Panel, parameters: TissuesParameters
) -> Iterator[tuple[Split, list[str], dict[str, str]]]:
    """Each split, its drugs in an order that lets neighbours share work, and why not the others."""
    drugs = chosen_drugs(parameters.drugs, panel)
    responses, patients = responses_of(panel, drugs), np.asarray(panel.patients, np.int64)
    measured = np.isfinite(responses)
    needs = f"Needs a response that varies among {FEWEST_PATIENTS} lines of different patients in"
    for layer in chosen_names(parameters.layers, panel.layers, "layer"):
        for split in splits(panel, parameters, layer):
            if not parameters.tissues and split.tested.sum() < parameters.min_lines:
                reason = f"The tissue has fewer than {parameters.min_lines} lines in the layer"
                yield split, [], {"all drugs": reason}
                continue
            reasons = np.full(len(drugs), "", object)
            reasons[~can_model(responses, split.others, patients)] = f"{needs} other tissues"
            reasons[~can_model(responses, split.tested, patients)] = f"{needs} the tissue"
            gaps = np.packbits(np.hstack([measured[:, split.tested], measured]), axis=1)
            order = sorted(np.flatnonzero(reasons == ""), key=[*map(bytes, gaps)].__getitem__)
            left_out = {drug: why for drug, why in zip(drugs, reasons, strict=True) if why}
            yield split, [drugs[i] for i in order], left_out


def planned_tests(panel: Panel, parameters: TissuesParameters) -> pd.DataFrame:
    """The `TEST_KEY` of every test that the run sets out to make."""
    patients, rows = np.asarray(panel.patients, np.int64), []
    for split, drugs, _ in choose_drugs(panel, parameters):
        if not drugs:
            continue
        responses = responses_of(panel, drugs)
        measured, every = np.isfinite(responses), np.ones(len(drugs), bool)
        able = {
            WITHIN: every,
            OTHERS: every,
            MATCHED: measured[:, split.others].sum(axis=1) >= measured[:, split.tested].sum(axis=1),
            NAMED: can_model(responses, split.named, patients),
        }
        for way, chosen in able.items():
            rows += [(drug, split.layer, split.tissue, way) for drug in compress(drugs, chosen)]
    return pd.DataFrame(rows, columns=TEST_KEY)
