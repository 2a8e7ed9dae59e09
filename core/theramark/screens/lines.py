"""Which row of a reference is which line of a panel."""

from dataclasses import replace
from functools import reduce

import pandas as pd

from theramark.panel import Panel
from theramark.stored_models.kinship import same_lines


def with_every_line(panel: Panel) -> Panel:
    """The panel with the other lines of its layers, which have no response."""
    indexes = (layer.values.index for layer in panel.layers.values())
    lines = reduce(pd.Index.union, indexes, panel.response.index)
    if len(lines) == len(panel.response):
        return panel
    return replace(panel, response=panel.response.reindex(lines))


def reference_rows(panel: Panel, reference: Panel) -> "pd.Series[str]":
    """From each of the panel's lines that the reference surely has, to its name there."""
    return same_lines(with_every_line(reference), panel)
