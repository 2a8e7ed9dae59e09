"""What a run keeps of its measures, and how its tables, page and methods state them.

A kind only marks the columns that hold measured values, with `Column.holds`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import pandas as pd

from theramark.pages.page import Chart, Listing, Page, View
from theramark.panel import Panel
from theramark.readout import Readout
from theramark.response_words import SENSITIVITY, ResponseWords
from theramark.tables import Column, Holds, Tables, TableSpec, holds_of
from theramark.wording import capitalised, joined

# By "response", "dose" and each `layer_key`. A transfer has "training", "model" and "target",
# and an `apply` may have the responses that it "checked" its intervals on.
Measures = Mapping[str, Readout]

_LAYER, _NOT_GIVEN = "layer:", "not given"
_FIELDS = ["of", *Readout.model_fields]
TABLES = {
    "measures": TableSpec("Measures", {name: Column("text", name) for name in _FIELDS}, False)
}
# A transfer has several responses, and their columns say which they describe.
_PREFIXES = {"training": "training_", "model": "training_", "target": "target_"}
# The columns that `stated_rows` may add to a page's rows, besides values in the user's unit.
STATEMENTS = ["measure", "higher_is", "layer_measure", "dose_unit"]
# How a column's help speaks of the response. A screen among the layers keeps its own words.
_DECLARED_PHRASES: list[Callable[[ResponseWords], str]] = [
    lambda words: f"means {words.high.more} {words.to}",
    lambda words: f"means {words.high.more}",
    lambda words: f"means {words.low.more}",
    lambda words: f"1 is the {words.high.most}",
    lambda words: f"the {words.high.more} of two",
    lambda words: f"when {words.high.label} lines",
    lambda words: f"negative if higher is {words.low.more}",
    lambda words: f'"{words.high.label}" or "{words.low.label}"',
]


def measures_of(panel: Panel, layers: Iterable[str]) -> dict[str, Readout]:
    of_layers = {layer_key(name): Readout.of_layer(panel.layers[name]) for name in sorted(layers)}
    return {"response": Readout.of_response(panel), **of_layers}


def measures_table(measures: Measures) -> pd.DataFrame:
    return pd.DataFrame([{"of": of, **dict(readout)} for of, readout in measures.items()])


def stored_measures(tables: Tables) -> dict[str, Readout]:
    return {row["of"]: Readout.model_validate(row) for row in tables.records("measures")}


def stored_response(tables: Tables) -> Readout:
    return stored_measures(tables)["response"]


def layer_key(layer: str) -> Holds:
    return _LAYER + layer


def of_layer(measures: Measures, layer: str) -> Readout:
    return measures.get(layer_key(layer), Readout())


def marker_holds(layer: str) -> dict[str, Holds]:
    """The `holds` of a chart of the response against one feature."""
    return {"observed": "response", "value": layer_key(layer)}


def stated_table(tables: Tables, name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of a run's table as they are given out."""
    holds = tables.specs[name].holds
    return stated_rows(rows, holds, stored_measures(tables)) if holds else rows


def stated_rows(rows: pd.DataFrame, holds: Mapping[str, Holds], measures: Measures) -> pd.DataFrame:
    """With further columns: the values in the user's unit, and what the values are."""
    in_unit: dict[str, pd.Series[float]] = {}
    statements: dict[str, str | pd.Series[str]] = {}
    for name, held in holds.items():
        readout = _readout(measures, held)
        statements |= _statements(rows, held, measures)
        if _is_level(held) and readout.is_shown_otherwise:
            in_unit[_name_in_unit(name, readout)] = readout.shown(rows[name].astype(float))
    return rows.assign(**in_unit, **statements) if holds else rows


def stated_page(page: Page, measures: Measures, view: View | None = None) -> Page:
    """Listings show values in the user's unit, and all downloads say what their values are."""
    once = (view or View()).once
    sections = [
        replace(part, blocks=[once(_stated_block, block, measures) for block in part.blocks])
        for part in page.sections
    ]
    return replace(page, sections=sections)


def _stated_block(block: Chart | Listing, measures: Measures) -> Chart | Listing:
    if isinstance(block, Chart):
        return replace(block, data=stated_rows(block.data, block.holds, measures))
    words = (measures.get("response") or measures.get("target") or Readout()).words
    rows = stated_rows(block.rows, holds_of(block.columns), measures)
    worded = {name: _worded(column, words) for name, column in block.columns.items()}
    columns = dict(_shown(name, column, measures) for name, column in worded.items())
    return replace(block, rows=rows, columns=columns)


def measure_sentences(measures: Measures) -> Iterator[str]:
    """For a methods paragraph."""
    places = {"response": "", "model": "in the first screen, ", "target": "in the second, "}
    for of, place in places.items():
        if (readout := measures.get(of)) and readout.higher_is:
            what = f"the response was {readout.label()}, and " if readout.is_known else ""
            meaning = f"a higher response meant a {readout.higher_means(readout.higher_is)} line."
            yield capitalised(place + what + meaning)
    if doses := measures.get("dose"):
        yield f"Doses were in {doses.user_unit or 'a unit that was not given'}."
    known = list(_known_layers(measures))
    if layers := [f"{name} as {_layer_label(readout, 'values')}" for name, readout in known]:
        yield f"The analysis took {joined(layers, len(layers))}."
    if screens := [name for name, readout in known if readout.higher_is]:
        yield (
            f"Statistics of the features of {joined(screens, len(screens))} were signed as for "
            "dependence on a gene or sensitivity to a drug, whichever way the values ran."
        )


def _statements(
    rows: pd.DataFrame, held: Holds, measures: Measures
) -> Mapping[str, "str | pd.Series[str]"]:
    readout = _readout(measures, held)
    if held == "feature":
        labels = {layer: _layer_label(known) for layer, known in _known_layers(measures)}
        layers = rows["feature_layer" if "feature_layer" in rows else "layer"]
        return {"layer_measure": layers.map(labels).astype("str").fillna(_NOT_GIVEN)}
    if held == "dose":
        return {"dose_unit": readout.unit or _NOT_GIVEN}
    if held.startswith(_LAYER):
        return {"layer_measure": _layer_label(readout) if _is_stated(readout) else _NOT_GIVEN}
    prefix = _PREFIXES.get(held, "")
    statements = {f"{prefix}measure": readout.label() if readout.is_known else _NOT_GIVEN}
    # A difference has its own sign: positive is more sensitive.
    if _is_level(held) and readout.higher_is:
        statements[f"{prefix}higher_is"] = readout.higher_is
    return statements


def _is_level(held: Holds) -> bool:
    """Whether the values are responses or doses, which are shown in the user's unit."""
    return held not in ("difference", "feature") and not held.startswith(_LAYER)


def _readout(measures: Measures, held: Holds) -> Readout:
    return measures.get("response" if held == "difference" else held, Readout())


def _known_layers(measures: Measures) -> Iterator[tuple[str, Readout]]:
    for of, readout in measures.items():
        if of.startswith(_LAYER) and _is_stated(readout):
            yield of.removeprefix(_LAYER), readout


def _is_stated(readout: Readout) -> bool:
    return readout.is_known or bool(readout.higher_is)


def _layer_label(readout: Readout, unnamed: str = "value") -> str:
    """As "gene effect (lower is more dependent)"."""
    return readout.label(unnamed) + (f" ({readout.direction})" if readout.higher_is else "")


def _name_in_unit(name: str, readout: Readout) -> str:
    """As "predicted_nM" or "ic50_ug_per_mL": plain letters, which every program can name."""
    unit = readout.user_unit.replace("µ", "u").replace("/", "_per_")
    return f"{name}_{re.sub(r'[^A-Za-z0-9]+', '_', unit) or 'unlogged'}"


def _worded(column: Column, words: ResponseWords) -> Column:
    """Columns are declared before any measure is known, so their help speaks of sensitivity."""
    text = column.help
    for phrase in _DECLARED_PHRASES:
        text = text.replace(phrase(SENSITIVITY), phrase(words))
    return replace(column, help=text)


def _shown(name: str, column: Column, measures: Measures) -> tuple[str, Column]:
    if column.holds is None:
        return name, column
    readout = _readout(measures, column.holds)
    if not _is_level(column.holds):
        # A difference has its own sign.
        own = Readout.of(readout) if column.holds == "difference" else readout
        title = f"{column.title}, {_layer_label(own)}" if _is_stated(own) else column.title
        return name, replace(column, title=title)
    title = (readout.with_unit if column.holds == "dose" else readout.heading)(column.title)
    remarks = [
        column.help and f"{column.help.removesuffix('.')}.",
        readout.direction and f"{capitalised(readout.direction)}.",
        f"Analysed as {readout.label()}, so averages are geometric." if readout.is_unlogged else "",
    ]
    column = replace(column, title=title, help=" ".join(filter(None, remarks)))
    return _name_in_unit(name, readout) if readout.is_shown_otherwise else name, column
