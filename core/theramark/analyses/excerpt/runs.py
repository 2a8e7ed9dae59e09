"""The excerpt of a run of any kind."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from theramark.analyses.apply.analysis import Apply
from theramark.analyses.curves.analysis import Curves
from theramark.analyses.curves.parameters import CurvesParameters
from theramark.analyses.excerpt.cutting import Excerpt, cut, naming, without_patient_ids
from theramark.analyses.excerpt.with_models import apply_excerpt, transfer_excerpt
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.selection import as_viability
from theramark.analyses.transfer.analysis import Transfer
from theramark.panel import Panel
from theramark.runs.analysis import Analysis
from theramark.runs.attachments import Attachments
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.runs.parameters import NamesOf, Parameters
from theramark.tables import Tables


def excerpt_of(analysis: Analysis[Any], panel: Panel, parameters: Any, tables: Tables) -> Excerpt:
    """For a finished run. `analysis` has its attachments, and `panel` is not narrowed yet."""
    panel = parameters.narrow(panel)
    if isinstance(analysis, Transfer):
        excerpt = transfer_excerpt(panel, parameters, analysis.attached, tables)
    elif isinstance(analysis, Apply):
        excerpt = apply_excerpt(panel, parameters, analysis.attached, tables)
    elif isinstance(analysis, Curves):
        excerpt = _of_curves(panel, parameters)
    else:
        excerpt = _of_one_panel(panel, parameters, analysis.attached)
    return without_patient_ids(excerpt)


def _of_one_panel(panel: Panel, parameters: Parameters, attached: Attachments) -> Excerpt:
    drugs, layers = parameters.drugs_read(panel), parameters.layers_read(panel)
    part = cut(panel, drugs, layers, columns=_names_of("column", parameters))
    if isinstance(parameters, PredictParameters) and parameters.most_variable:
        part = _on_the_same_scale(part, panel)
    given = attached.gene_sets
    sets = chosen_names(_names_of("gene_set", parameters), given, "gene set") if given else []
    parameters = naming(parameters, drugs=drugs, layers=layers, cell_lines=part.response.index)
    return Excerpt(part, parameters, Attachments(gene_sets={name: given[name] for name in sets}))


def _of_curves(panel: Panel, parameters: CurvesParameters) -> Excerpt:
    assert panel.doses is not None
    drugs = chosen_drugs(parameters.drugs, panel)
    part = replace(cut(panel, drugs, ()), doses=panel.doses[panel.doses["drug"].isin(drugs)])
    return Excerpt(
        part, naming(parameters, drugs=drugs, cell_lines=part.response.index), Attachments()
    )


def _names_of(noun: str, parameters: Parameters) -> list[str]:
    """What the parameters name of one sort."""
    fields = type(parameters).model_fields
    marked = [
        getattr(parameters, name)
        for name, spec in fields.items()
        if any(isinstance(mark, NamesOf) and mark.noun == noun for mark in spec.metadata)
    ]
    return [name for given in marked if given for name in np.atleast_1d(given).tolist()]


def _on_the_same_scale(part: Panel, whole: Panel) -> Panel:
    """All drugs decide whether responses are viabilities.

    Where the chosen ones alone would decide otherwise, the others' values stay, in order of size
    and so tied to no line or drug.
    """
    if (as_viability(part) is None) == (as_viability(whole) is None):
        return part
    others = whole.response.drop(columns=part.response.columns).to_numpy(np.float64)
    values = pd.DataFrame(np.sort(others, axis=None).reshape(others.shape), part.response.index)
    return replace(part, response=part.response.join(values.add_prefix("other values ")))
