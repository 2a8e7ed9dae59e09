"""Combinations written in one cell, such as "A + B" or "A 1 µM + B 10 nM", as columns of each."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from theramark.readers.formats.cells import Cells
from theramark.readers.layouts.doses.layout import dose_headings
from theramark.readers.layouts.doses.pair_columns import too_many_drugs, with_cells
from theramark.readers.layouts.keys import is_no_drug
from theramark.readers.tables.stacking import other_headings, select
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.pairs import part_of_pair
from theramark.readers.text.vocabulary import MEASUREMENTS, Meaning

# Not the sign in (+)-JQ1, nor that of 1e+03.
_PLUS = re.compile(r"\s*(?<!\()(?<!\d[eE])\+(?!\))\s*")
_BETWEEN_DOSES = re.compile(rf"{_PLUS.pattern}|\s*/\s*(?=[\d.])")
_PARTNER, _DOSE, _PARTNER_DOSE = "second drug", "dose of the first drug", "dose of the second drug"


class _Given(NamedTuple):
    """A dose is as the file writes it, and empty if it is not told."""

    drug: str
    dose: str


def with_drugs_apart(table: Table) -> Table | None:
    """None unless each drug's dose can be told, and each drug is also given alone.

    Without that, "A + B" is a drug like any other.
    """
    if Meaning.PARTNER_DOSE in table.declared.values() or not (names := _names(table)):
        return None
    column, treatments = names
    doses = [c for c in table.outer_columns if table.means(c, Meaning.DOSE, Meaning.PARTNER_DOSE)]
    doses = [c for c in doses if not table.means(c, Meaning.UNIT)][:2]
    is_across = not doses and bool(dose_headings(table))
    if not (is_across or doses or table.column_for(*MEASUREMENTS)):
        return None
    rows = treatments
    for each in doses:
        unit = labels.unit_near([table.heading(each)], may_be_molar=True) if doses[1:] else ""
        rows = rows.join(table.cells(each).map(partial(_with_unit, unit=unit)), "{}\n{}".format)
    given = [_given(table, *text.split("\n"), is_across=is_across) for text in rows.names]
    if not _are_scorable(table, given, is_across=is_across):
        return None
    if many := next((code for code, own in enumerate(given, 1) if len(own) > 2), None):
        raise too_many_drugs(table.place(int((rows.codes == many - 1).argmax()), column))
    pairs = [[*own, _Given("", "")][:2] for own in given]
    dose = doses[0] if len(doses) == 1 else _DOSE
    new = {
        column: (Meaning.DRUG, rows.renamed(first.drug for first, _ in pairs)),
        dose: (Meaning.DOSE, rows.renamed(first.dose for first, _ in pairs)),
        _PARTNER: (Meaning.PARTNER, rows.renamed(second.drug for _, second in pairs)),
        _PARTNER_DOSE: (Meaning.PARTNER_DOSE, rows.renamed(second.dose for _, second in pairs)),
    }
    spent = [*doses, *table.columns_for(Meaning.PARTNER)]
    table = select(table, other_headings(table, set(spent) - {column, dose}))
    return _with(table, {c: each for c, each in new.items() if c != dose or not is_across})


def _with(table: Table, new: Mapping[str, tuple[Meaning, Cells]]) -> Table:
    table = with_cells(table, {column: cells for column, (_, cells) in new.items()})
    declared = {column: meaning for column, (meaning, _) in new.items()}
    return replace(table, declared={**table.declared, **declared})


def _names(table: Table) -> tuple[str, Cells] | None:
    """The column of treatments, and each row's with any anchor such as "JQ1 1 µM" added."""
    partners = [c for c in table.columns_for(Meaning.PARTNER) if table.holds_names(c)]
    drugs = [c for c in table.columns_for(Meaning.DRUG) if table.holds_names(c)]
    anchors = [c for c in (*partners, *table.columns_for(Meaning.CONDITION)) if c not in drugs[:1]]
    anchors = [c for c in anchors if c in partners or part_of_pair(table.heading(c))]
    if drugs and anchors and any(map(labels.DOSE_WITH_UNIT.search, table.cells(anchors[0]).names)):
        table.account.use(anchors[0])
        return drugs[0], table.cells(drugs[0]).join(table.cells(anchors[0]), _with_anchor)
    joined = (c for c in (*drugs, *partners) if any(map(_PLUS.search, table.cells(c).names)))
    return next(((column, table.cells(column)) for column in joined), None)


def _with_anchor(drug: str, anchor: str) -> str:
    return drug if is_no_drug(anchor) else f"{drug} + {anchor}"


def _with_unit(dose: str, unit: str) -> str:
    if is_missing(dose):
        return ""
    return f"{dose} {unit}" if unit and dose[-1].isdigit() and dose.strip("0.,") else dose


def _given(table: Table, treatment: str, *cells: str, is_across: bool) -> list[_Given]:
    """A row's drugs. Those without a dose in their own name share out its `cells` of doses."""
    parts = [_split(table, part) for part in _PLUS.split(treatment)]
    doses = [dose for cell in cells for dose in _BETWEEN_DOSES.split(cell)]
    if len(cells) == 1 and (match := labels.DOSE_WITH_UNIT.search(doses[-1])):
        doses = [_with_unit(dose, match[2]) for dose in doses]  # "1 + 0.1 µM"
    lacking = [at for at, part in enumerate(parts) if not part.dose]
    if len(doses) > len(lacking):
        doses = [dose for dose in doses if dose.strip("0., ")] or doses[:1]
    if len(doses) == len(lacking) and not is_across:
        for at, dose in zip(lacking, doses, strict=True):
            parts[at] = parts[at]._replace(dose=dose)
    return parts


def _split(table: Table, text: str) -> _Given:
    label = labels.parse_label(text, table.style) if labels.DOSE_WITH_UNIT.search(text) else None
    if label is None or not label.name:
        return _Given(text, "")
    return _Given(label.name, f"{labels.without_decimal_mark(label.dose)} {label.unit}")


def _are_scorable(table: Table, given: list[list[_Given]], *, is_across: bool) -> bool:
    """With doses across, the first drug has those, and is absent from a column of dose 0."""
    combined = [own for own in given if len(own) > 1]
    if not combined or not all(part.dose for own in combined for part in own[is_across:]):
        return False
    has_zero = any(label.kind == "control" for label in dose_headings(table).values())
    alone = set()
    for own in given:
        present = [p for p in own if not (is_no_drug(p.drug) or _is_zero(table, p.dose))]
        present = present[-1:] if is_across and has_zero else present
        alone |= {present[0].drug.casefold()} if len(present) == 1 else set()
    return all(own[-1].drug.casefold() in alone for own in combined)


def _is_zero(table: Table, dose: str) -> bool:
    label = labels.parse_label(dose, table.style)
    return label is not None and label.dose == 0
