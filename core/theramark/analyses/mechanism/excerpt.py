"""The least of a `mechanism` run's inputs that repeats it."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from theramark.analyses.mechanism.parameters import MechanismParameters
from theramark.panel import Panel
from theramark.runs.inputs import Attachments, Excerpt, as_read, cut, with_names, with_synonyms
from theramark.screens.lines import reference_rows


def mechanism_excerpt(
    panel: Panel, parameters: MechanismParameters, reference: Panel | None
) -> Excerpt:
    drugs = parameters.drugs_read(panel)
    part = cut(panel, drugs, parameters.layers_read(panel), columns=["synonyms"])
    parameters = with_names(parameters, drugs=drugs, cell_lines=part.response.index)
    attached = Attachments(reference=reference and _screens(reference, panel))
    return Excerpt(with_synonyms(part, panel), parameters, attached)


def _screens(reference: Panel, panel: Panel) -> Panel:
    """Its other lines keep their names, among which the panel's are matched, and no value."""
    shared = reference_rows(panel, reference).tolist()
    layers = {
        name: replace(layer, values=_only(layer.values, shared))
        for name, layer in reference.layers.items()
        if layer.is_screen
    }
    response = _only(reference.response, shared)
    return replace(as_read(reference), response=response, layers=layers, screening=None)


def _only(values: pd.DataFrame, lines: Collection[str]) -> pd.DataFrame:
    return values[values.index.isin(lines)].reindex(values.index)
