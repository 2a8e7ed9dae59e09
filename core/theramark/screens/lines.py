"""Which row of a reference is which line of a panel."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import pandas as pd

from theramark.panel import Panel
from theramark.readers.names.lines import PLAIN_NAME, kind_of_id
from theramark.readers.names.matching import listed_synonyms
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


def everyday_names(panel: Panel) -> "pd.Series[str]":
    """By line: its own name or, for an id such as ACH-000219, the first plain one of its synonyms.

    Namesakes keep their ids too, in brackets.
    """
    plain = {
        line: next((name for name in (line, *names) if kind_of_id(name) == PLAIN_NAME), line)
        for line, names in listed_synonyms(panel.samples).items()
    }
    names = pd.Series(plain, dtype="str")
    is_shared = names.duplicated(keep=False) & (names != names.index)
    return names.mask(is_shared, names + " (" + names.index + ")")


def under_one_name(panel: Panel, reference: Panel) -> tuple[Panel, Panel]:
    """Both with every line of their layers. A line has the panel's name, or else an everyday one.

    A row that goes by the name of another line is left out.
    """
    reference = with_every_line(reference)
    rows, everyday = same_lines(reference, panel), everyday_names(reference)
    everyday = everyday.mask(everyday.isin(panel.response.index), everyday.index.to_series())
    names, layers = dict(zip(rows, rows.index, strict=True)), {}
    for name, layer in panel.layers.items():
        others = layer.values.index.difference(panel.response.index)
        found = same_lines(reference, Panel(pd.DataFrame(index=others), panel.higher_is))
        own = {row: row for row in layer.values.index.difference(found.index)}
        for row, at in found[~found.isin(rows)].items():
            is_plain = kind_of_id(str(row)) == PLAIN_NAME
            own[row] = names.setdefault(at, row if is_plain else everyday[at])
        layers[name] = replace(layer, values=_renamed(layer.values, own))
    ours = with_every_line(replace(panel, layers=layers))
    free = everyday[~everyday.isin(ours.response.index)]
    names = dict(zip(free.index, free, strict=True)) | names
    theirs = replace(
        reference,
        response=_renamed(reference.response, names),
        samples=_renamed(reference.samples, names),
        layers={
            n: replace(a, values=_renamed(a.values, names)) for n, a in reference.layers.items()
        },
    )
    return ours, theirs


def _renamed(table: pd.DataFrame, names: Mapping[Any, Any]) -> pd.DataFrame:
    """The rows that `names` has, under their new names."""
    renamed = pd.Index([names.get(row) for row in table.index], dtype="str", name="cell_line")
    kept = renamed.notna() & ~renamed.duplicated()
    return table.set_axis(renamed) if kept.all() else table[kept].set_axis(renamed[kept])
