"""The panel as every analysis and explorer page gets it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.methods.screening.copies import features_to_compare, near_copies
from theramark.methods.screening.spread import Spread
from theramark.methods.screening.wild import wild_values
from theramark.panel import Layer, NearCopy, Panel, Screening, WildValue

# Fewer levels than this cannot show that two lines differ.
_FEATURES_TO_SETTLE = 20
_screened: WeakKeyDictionary[Panel, Panel] = WeakKeyDictionary()


def screened(panel: Panel) -> Panel:
    """The panel with its `screening`: no value is wild, and near-copies share a patient."""
    if panel.screening is not None:
        return panel
    if panel not in _screened:
        _screened[panel] = _screen(panel)
    return _screened[panel]


def _screen(panel: Panel) -> Panel:
    spreads = {
        name: Spread.of(_by_column(layer.values))
        for name, layer in sorted(panel.layers.items())
        if layer.scale != "binary" and layer.values.size
    }
    wild = list(_wild_in(panel, spreads))
    layers = {
        name: replace(layer, values=_clipped(layer.values, own))
        if (own := [value for value in wild if value.layer == name])
        else layer
        for name, layer in panel.layers.items()
    }
    response = _clipped(panel.response, [value for value in wild if value.layer is None])
    panel = replace(panel, response=response, layers=layers)
    screening = Screening(
        wild=wild,
        copies=list(dict.fromkeys(_copies_in(panel, spreads))),
        typical_sd={name: spread.typical_sd for name, spread in spreads.items()},
    )
    return replace(panel, screening=screening)


def _by_column(table: pd.DataFrame) -> FloatArray:
    return table.to_numpy(np.float64).T


def _wild_in(panel: Panel, spreads: Mapping[str, Spread]) -> Iterator[WildValue]:
    tables: list[tuple[str | None, pd.DataFrame, Spread, bool]] = [
        (name, panel.layers[name].values, spread, _has_one_unit(panel.layers[name]))
        for name, spread in spreads.items()
    ]
    if panel.response.size:
        tables.insert(0, (None, panel.response, Spread.of(_by_column(panel.response)), False))
    for layer, table, spread, one_unit in tables:
        matrix = _by_column(table)
        found = [
            WildValue(
                layer=layer,
                name=table.columns[column],
                cell_line=table.index[line],
                value=matrix[column, line],
                # A response stays, or its line would pass for untested.
                clipped_to=None if is_gross and layer is not None else clipped_to,
            )
            for column, line, clipped_to, is_gross in wild_values(matrix, spread, one_unit=one_unit)
            if table.index[line] in panel.response.index
        ]
        yield from sorted(found, key=lambda value: (value.name, value.cell_line))


def _has_one_unit(layer: Layer) -> bool:
    """Logarithms and z-scores have. Linear features may each have their own."""
    return layer.transform != "none" or layer.scale not in ("linear", "counts")


def _clipped(table: pd.DataFrame, wild: Sequence[WildValue]) -> pd.DataFrame:
    if not wild:
        return table
    matrix = np.array(_by_column(table), order="C")
    columns = table.columns.get_indexer(pd.Index([value.name for value in wild]))
    lines = table.index.get_indexer(pd.Index([value.cell_line for value in wild]))
    matrix[columns, lines] = np.array([value.clipped_to for value in wild], np.float64)
    return pd.DataFrame(matrix.T, table.index, table.columns, copy=False)


def _copies_in(panel: Panel, spreads: Mapping[str, Spread]) -> Iterator[NearCopy]:
    """Mutations decide only where levels cannot: lines can share them and differ in all else."""
    patients = panel.patients
    by_levels: list[set[str]] = []
    for name in [*spreads, *sorted(panel.layers.keys() - spreads.keys())]:
        lines = panel.lines_in(name) if panel.layers[name].values.size else panel.response.index[:0]
        if lines.empty or (name not in spreads and any(set(lines) <= seen for seen in by_levels)):
            continue
        for one, other in near_copies(_most_variable(panel.layers[name], spreads.get(name), lines)):
            pair = {lines[one], lines[other]}
            is_settled = name not in spreads and any(pair <= seen for seen in by_levels)
            if patients[lines[one]] != patients[lines[other]] and not is_settled:
                yield NearCopy(cell_line=lines[one], other_line=lines[other])
        if name in spreads and len(spreads[name].measured) >= _FEATURES_TO_SETTLE:
            by_levels.append(set(lines))


def _most_variable(layer: Layer, spread: Spread | None, lines: "pd.Index[str]") -> FloatArray:
    """Lines by features, in an order that the file's own does not decide."""
    matrix = _by_column(layer.values)
    variation = spread.core_range if spread else np.nansum(matrix, axis=1)
    by_name = layer.values.columns.argsort()
    chosen = by_name[np.argsort(-variation[by_name], kind="stable")]
    chosen = chosen[: features_to_compare(len(lines))]
    return matrix[np.ix_(chosen, layer.values.index.get_indexer(lines))].T
