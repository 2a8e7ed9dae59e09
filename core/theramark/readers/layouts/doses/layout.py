"""Which columns of a dose-response file hold what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from theramark.readers.formats.cells import differs, groups_of
from theramark.readers.layouts import keys
from theramark.readers.tables.columns import NUMBER_LIST
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.labels import Label
from theramark.readers.text.measures import statement_in
from theramark.readers.text.pairs import part_of_pair
from theramark.readers.text.vocabulary import (
    DESCRIPTIONS,
    DRUGS,
    IDENTIFIERS,
    LINES,
    MEASUREMENTS,
    STATISTICS,
    Meaning,
    means,
    words,
)

_WELL_LABELS = (Meaning.REPLICATE, Meaning.PLATE, Meaning.WELL, Meaning.WELL_TYPE, Meaning.REMARK)
_NO_READOUTS = (*STATISTICS, Meaning.DAY_ZERO, Meaning.GR_VALUE)
_BOOKKEEPING = (*DESCRIPTIONS, *IDENTIFIERS, *_WELL_LABELS, Meaning.DOSE, Meaning.PARTNER_DOSE)
# The words of columns that only help to work out the doses.
_HELPER = re.compile(r"(fold )?dilution( \w+)?|(log ?\d*|ln)( .?m| x)?|step|point|index|(s )?no")
_NUMBERED = re.compile(r"(.*?)(?<!\d) ?(\d)")
_READOUT_WORDS = ("", "well", "abs", "read", "y")
_TIME_WORD = re.compile(r"d|days?|w|wk|weeks?|h|hours?|t|time|timepoint")


@dataclass(frozen=True)
class DoseLayout:
    """The doses are in the column `dose`, or else in `headings`.

    `headings_name` says what the other words in the value columns' headings are.
    """

    values: Sequence[str]
    dose: str | None = None
    headings: Mapping[str, Label] = field(default_factory=dict)
    line: str | None = None
    drug: str | None = None
    unit: str | None = None
    control: str | None = None
    blank: str | None = None
    day_zero: str | None = None
    headings_name: Literal["line", "drug"] | None = None
    partner: str | None = None
    partner_dose: str | None = None
    partner_unit: str | None = None

    @property
    def used(self) -> set[str | None]:
        named = (self.dose, self.line, self.drug, self.unit)
        second = (self.partner, self.partner_dose, self.partner_unit)
        return {*self.values, *named, *second, self.control, self.blank, self.day_zero}


def has_doses(table: Table) -> bool:
    chosen = table.given("value_column")
    if chosen and summarises_curve(table, chosen):
        return False
    return bool(dose_headings(table) or _dose_column(table))


def dose_headings(table: Table) -> dict[str, Label]:
    """The columns whose headings are a dose series with its controls; none if they are not."""
    # In a table of pairs, "Dose 2 (µM)" is the second drug's.
    if table.options.dose_column or {Meaning.DOSE, Meaning.PARTNER_DOSE} <= {
        *table.declared.values()
    }:
        return {}
    if not any(labels.parse_label(table.heading(c), table.style) for c in table.outer_columns[1:]):
        return {}
    pairs = zip(table.columns[1:], _as_typed(table.header[1:]), strict=True)
    found = {c: label for c, text in pairs if (label := labels.parse_label(text, table.style))}
    told = table.options.layout == "doses" and not _dose_candidates(table)
    if told and any(label.kind == "treated" for label in found.values()):
        return found
    if not labels.is_dose_series(found.values(), [table.header[0], *table.title_texts]):
        return {}
    return found if len(found) >= len(stray_columns(table, found)) else {}


def _as_typed(headings: Sequence[str]) -> Sequence[str]:
    """R and pandas save the headings 10, 10, 10 as 10, 10.1, 10.2."""
    present = set(headings)
    repeated = {text for text in present if f"{text}.1" in present}
    if len(repeated) < 3:
        return headings
    return [
        text[:-2] if text[-2:-1] == "." and text[:-2] in repeated else text for text in headings
    ]


def dose_groups(table: Table) -> dict[str, list[str]]:
    """Where several columns of doses each have values after them: each with its columns."""
    if not (named := _dose_candidates(table)):
        return {}
    doses = [
        column
        for column in table.outer_columns
        if column in named or (labels.units_in(column) and _lists_a_series(table, column))
        if len(set(table.head(column)) - {""}) > 2
    ]
    doses = [column for column in doses if not labels.LOG.search(column)] or doses
    bounds = pairwise([*map(table.index, doses), len(table.columns)])
    groups = {table.columns[start]: table.columns[start + 1 : end] for start, end in bounds}
    has_values = (any(map(table.is_numeric, _readouts(table, own))) for own in groups.values())
    return groups if len(groups) > 1 and all(has_values) else {}


def stray_columns(table: Table, headings: Mapping[str, Label]) -> list[str]:
    """Columns of numbers whose headings name no dose, nor anything else that is known."""
    others = _readouts(table, _without(table.columns[1:], list(headings)))
    return [c for c in others if table.is_numeric(c) and not table.means(c, Meaning.AVERAGE)]


def _dose_column(table: Table) -> str | None:
    """The column that lists doses, if a line has several there."""
    if given := table.given("dose_column"):
        return given
    for column in _dose_candidates(table):
        if any(map(NUMBER_LIST.fullmatch, table.head(column))) or table.options.layout == "doses":
            return column
        if all(_partner_columns(table)):
            return column
        line = keys.line_column(table, [column])
        drugs = [keys.name_column(table, line), *table.columns_for(Meaning.DRUG_ID)]
        names = [table.cells(c) for c in (line, *drugs) if c not in (None, column) and c]
        doses = table.cells(column)
        if differs(groups_of(*names), doses).any() if names else len(doses.names) > 2:
            return column
    return None


def find_layout(table: Table) -> DoseLayout | None:
    headings = dose_headings(table)
    dose = None if headings else _dose_column(table)
    if not headings and dose is None:
        return None
    line = keys.line_column(table, [*headings, dose])
    drug = keys.name_column(table, line)
    drug = None if drug == dose or drug in headings else drug
    partner, partner_dose = _partner_columns(table)
    units = table.columns_for(Meaning.UNIT)
    if partner:
        unit, partner_unit = _units_of_pair(table, units)
    else:
        unit = _first([column for column in units if any(map(labels.units_in, table.head(column)))])
        partner_unit = None
    free = _without(
        table.columns, [*headings, dose, line, drug, unit, partner, partner_dose, partner_unit]
    )
    if dose is not None:
        layout = _with_values(table, DoseLayout([], dose, line=line, drug=drug, unit=unit), free)
    else:
        line = line or _first(_text_columns(table, free))
        if line is None and not any(label.name for label in headings.values()):
            line = _first([column for column in free if _may_name_lines(table, column)])
        layout = DoseLayout(list(headings), None, headings, line, drug, unit)
    titles = [column for column in table.columns_for(Meaning.TITLE) if column != layout.line]
    is_named = layout.headings_name == "drug" or any(each.name for each in headings.values())
    layout = replace(layout, partner=partner, partner_dose=partner_dose, partner_unit=partner_unit)
    return layout if drug or is_named else replace(layout, drug=_first(titles))


def _partner_columns(table: Table) -> tuple[str | None, str | None]:
    """Those of the second drug and its dose. Without a dose, a partner is a condition."""
    declared = {meaning: column for column, meaning in table.declared.items()}
    found = declared.get(Meaning.PARTNER), declared.get(Meaning.PARTNER_DOSE)
    return found if all(found) else (None, None)


def _units_of_pair(table: Table, units: Sequence[str]) -> tuple[str | None, str | None]:
    """By their headings, or else in their order. One column may serve both drugs."""
    said = {c: part_of_pair(table.heading(c)) for c in table.outer_columns}
    first, second = ([c for c in said if said[c] == ("unit", side)] for side in (1, 2))
    rest = [column for column in said if column in units and said[column] is None]
    return _first(first or rest), _first(second or (rest if first else rest[-1:]))


def line_before_reshaping(table: Table, besides: str | None = None) -> str | None:
    """The column of lines. None if the user chose one that reshaping has yet to add."""
    chosen = table.options.line_column
    return table.find(chosen) if chosen else keys.line_column(table, [besides])


def summarises_curve(table: Table, column: str) -> bool:
    stated = statement_in(table.heading(column)) if table.means(column, Meaning.SUMMARY) else None
    return stated is not None and stated.of_curve


def _with_values(table: Table, layout: DoseLayout, free: list[str]) -> DoseLayout:
    """The value columns of a file with one dose in each row."""
    options = table.options
    numeric = _readouts(table, [c for c in free if _may_hold_wells(table, c)])
    singles = [column for column in numeric if not table.means(column, Meaning.AVERAGE)]
    choice = table.given("value_column")
    has_lines = layout.line or table.column_for(Meaning.TITLE)
    if has_lines and not choice and keys.are_lettered_replicates(table, singles, by_mean=True):
        measured, lettered = singles, True
    else:
        measured, lettered = _measurements(table, numeric), False
    line = layout.line or (_first(_text_columns(table, free)) if measured else None)
    # A lone column called "viability" is no cell line.
    in_columns = line is None and options.orientation is None and numeric != measured[:1]
    in_columns &= likeness.line_likeness(numeric) > -0.3
    if in_columns or options.orientation == "lines-in-columns":
        spreads = [c for c in free if table.means(c, Meaning.SPREAD) and table.is_numeric(c)]
        values = [column for column in free if column in numeric or column in spreads]
        return replace(layout, values=values, line=None, headings_name="line")
    plain = [column for column in numeric if not table.means(column, Meaning.VIABILITY)]
    plain.sort(key=lambda column: labels.is_untreated(table.heading(column)))
    control, blank = (
        _first([column for column in plain if table.means(column, meaning)])
        for meaning in (Meaning.CONTROL, Meaning.BLANK)
    )
    day_zero = _first([c for c in table.columns_for(Meaning.DAY_ZERO) if table.is_numeric(c)])
    layout = replace(layout, line=line, control=control, blank=blank, day_zero=day_zero)
    if lettered:
        return replace(layout, values=measured)
    numeric = _without(numeric, [control, blank])
    singles = _without(singles, [control, blank])
    candidates = [choice] if choice else _measurements(table, numeric) or singles or numeric
    stems = _stems(table, [*numeric, *candidates], may_be_drugs=layout.drug is None)
    if len({stems[column] for column in candidates}) == 1:
        values = [column for column in numeric if stems[column] == stems[candidates[0]]]
        return replace(layout, values=values if candidates[0] in values else candidates)
    readouts = [c for c in _measurements(table, numeric) if not means(c, *DRUGS, Meaning.PARTNER)]
    if candidates and layout.drug is None and not readouts:
        return replace(layout, values=numeric, headings_name="drug")
    raise table.must_choose("the viabilities", "value_column", candidates or free)


def _measurements(table: Table, numeric: Sequence[str]) -> list[str]:
    """The columns most likely to be the readout: single wells before their mean."""

    def having(among: Sequence[str], meaning: Meaning) -> list[str]:
        return [column for column in among if table.means(column, meaning)]

    if declared := [c for c in numeric if table.declared.get(c) == Meaning.VIABILITY]:
        return declared
    bare_replicates = [column for column in numeric if _is_bare_replicate(table.heading(column))]
    for among in (_without(numeric, having(numeric, Meaning.AVERAGE)), numeric):
        raw, normalised = having(among, Meaning.SIGNAL), having(among, Meaning.VIABILITY)
        found = _without(normalised, raw) or normalised or raw or bare_replicates
        if found := found or having(among, Meaning.VALUE):
            return found
    return []


def _is_bare_replicate(heading: str) -> bool:
    return bool(re.fullmatch(r"\d?", words(labels.split_replicate(heading)[0])))


def _stems(table: Table, columns: Sequence[str], *, may_be_drugs: bool) -> dict[str, str]:
    """The same for replicates, such as "OD 1" and "OD 2", but not for days or for JQ1 and JQ2."""
    names = {c: words(labels.split_replicate(table.heading(c))[0]) for c in columns}
    numbered = {c: match for c, name in names.items() if (match := _NUMBERED.fullmatch(name))}
    firsts = {match[1] for match in numbered.values() if match[2] == "1"} | {*names.values(), ""}
    for column, match in numbered.items():
        last = match[1].rpartition(" ")[2]
        is_readout = last in _READOUT_WORDS or not may_be_drugs or means(last, *MEASUREMENTS)
        if match[1] in firsts and is_readout and not _TIME_WORD.fullmatch(last):
            names[column] = match[1]
    return names


def _readouts(table: Table, columns: Sequence[str]) -> list[str]:
    return [
        column
        for column in columns
        if not (table.means(column, *_NO_READOUTS) or summarises_curve(table, column))
        if not _HELPER.fullmatch(words(table.heading(column)))
        if table.means(column, Meaning.VIABILITY) or not table.means(column, *_BOOKKEEPING)
    ]


def _may_hold_wells(table: Table, column: str) -> bool:
    is_unfilled = table.type_of(column) == "empty" and bool(table.heading(column))
    return table.is_numeric(column) or is_unfilled


def _dose_candidates(table: Table) -> list[str]:
    named = [c for c in table.columns_for(Meaning.DOSE) if not table.means(c, Meaning.UNIT)]
    # Where a file gives both, the doses are more exact than their logs.
    by_name = sorted(named, key=lambda column: "log" in column.lower())
    by_cells = [c for c in _without(table.columns[:6], by_name) if _lists_a_series(table, c)]
    return [c for c in by_name if _share_of_doses(table, c) > 0.5] + by_cells


def _share_of_doses(table: Table, column: str) -> float:
    cells = table.present(column)
    doses = [c for c in cells if NUMBER_LIST.fullmatch(c) or labels.parse_label(c, table.style)]
    return len(doses) / max(len(cells), 1)


def _lists_a_series(table: Table, column: str) -> bool:
    """Bare numbers count only in the corner, or under a unit, where no readout would stand."""
    parsed = (labels.parse_label(cell, table.style) for cell in set(table.head(column)))
    found = [label for label in parsed if label]
    in_corner = column == table.columns[0] and not table.means(column, *LINES, Meaning.DRUG_ID)
    # Beside a column of lines that are all different, "Erlotinib (µM)" heads potencies.
    line = line_before_reshaping(table, column)
    names = table.head(line) if line else []
    has_row_per_line = bool(names) and len(set(names)) == len(names)
    has_unit = labels.units_in(table.heading(column)) and not has_row_per_line
    return bool(
        (in_corner or has_unit or any(label.unit or label.screen for label in found))
        and not (table.means(column, *STATISTICS) or summarises_curve(table, column))
        and _share_of_doses(table, column) > 0.8
        and labels.is_dose_series(found, [table.heading(column)] if in_corner else [])
    )


def _text_columns(table: Table, among: Sequence[str]) -> list[str]:
    usable = [c for c in among if _may_name_lines(table, c) and not table.means(c, *_WELL_LABELS)]
    # An empty first column has lost the names, and the next one is no stand-in.
    return [
        column
        for column in usable
        if table.holds_names(column)
        or table.means(column, Meaning.TITLE)
        or (column == table.columns[0] and table.type_of(column) == "empty")
    ]


def _may_name_lines(table: Table, column: str) -> bool:
    is_id = words(column).endswith("id") or table.means(column, Meaning.PATIENT, Meaning.TITLE)
    return is_id or not table.means(column, *DESCRIPTIONS)


def _first(columns: Sequence[str]) -> str | None:
    return columns[0] if columns else None


def _without(columns: Sequence[str], unwanted: Sequence[str | None]) -> list[str]:
    dropped = set(unwanted)
    return [column for column in columns if column not in dropped]
