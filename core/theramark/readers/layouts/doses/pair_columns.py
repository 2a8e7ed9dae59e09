"""Which columns of a table of combinations hold each drug, its dose and its unit."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import pyarrow as pa

from theramark.errors import InputError
from theramark.readers.formats.cells import Cells, differs, groups_of, where
from theramark.readers.formats.rows import HeldBody
from theramark.readers.layouts.doses.layout import (
    dose_headings,
    line_before_reshaping,
    summarises_curve,
)
from theramark.readers.layouts.keys import is_no_drug
from theramark.readers.tables.stacking import other_headings, select, stack
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.numbers import is_number
from theramark.readers.text.pairs import SYNERGY_SCORE, part_of_pair
from theramark.readers.text.vocabulary import (
    DRUGS,
    MEASUREMENTS,
    STATISTICS,
    Meaning,
    name_key,
    words,
)
from theramark.wording import quoted

_TREATMENT = re.compile("(co|second|combo|combination)?treatment[12ab]?")
_FIRST, _SECOND = "first drug", "second drug"
_MEANINGS = (Meaning.DRUG, Meaning.PARTNER, Meaning.DOSE, Meaning.PARTNER_DOSE)


def with_pairs_declared(table: Table) -> Table | None:
    """None for a table that holds no combinations."""
    if {Meaning.PARTNER, Meaning.PARTNER_DOSE} <= set(table.declared.values()):
        return table
    table = _without_third_drug(table)
    named = _named_doses(table)
    if len(named) == 1 and dose_headings(table):
        table = stack([table], [{_SECOND: labels.name_in(named[0])}])
        return _declared(table, None, _SECOND, None, named[0])
    if len(named) > 1 and table.column_for(Meaning.VIABILITY, Meaning.SIGNAL):
        names = list(map(labels.name_in, named))
        if len(named) == 2 == len(set(names)):
            table = stack([table], [dict(zip((_FIRST, _SECOND), names, strict=True))])
            return _declared(table, _FIRST, _SECOND, *named)
        if len(set(names)) > 2 and all(map(_has_zero, map(table.head, named))):
            raise too_many_drugs(table.place(column=named[2]))
    drug, partner = _drugs(table)
    if partner is None:
        return None
    doses = [c for c in table.outer_columns if _holds_doses(table, c)]
    across = dose_headings(table)
    if all(part_of_pair(table.heading(c)) or not label.dose for c, label in across.items()):
        across = {}  # "Dose 2 (µM)" is no dose of 2 µM.
    if (partner_dose := _partner_dose(table, partner, doses)) and partner_dose not in across:
        own = [c for c in _of_side(table, "dose", 1) or doses if c not in (partner_dose, *across)]
        if not (across or (own and drug)):
            raise InputError(
                f"{table.place()} holds combinations, with the second drug's doses in "
                f"{quoted(partner_dose)}, but not the first drug and its doses. Head their "
                'columns "Drug 1" and "Dose 1".'
            )
        if drug and own:
            table = _with_rows_alone(table, drug, own[0], [partner, partner_dose])
        return _declared(table, drug, partner, own[0] if own else None, partner_dose)
    has_values = table.column_for(*MEASUREMENTS)
    if drug and doses and not has_values and table.is_numeric(drug) and table.is_numeric(partner):
        # "Compound 1" and "Compound 2" head each one's viabilities, here in whole percent.
        return table.with_meanings({drug: Meaning.VALUE, partner: Meaning.VALUE})
    return table if table.means(partner, Meaning.PARTNER) else None


def with_cells(table: Table, columns: Mapping[str, Cells]) -> Table:
    """With other cells in some of its columns, which are added where it lacks them."""
    table = stack([table], [{column: "" for column in columns if column not in table.columns}])
    new = {
        c: pa.chunked_array([pa.array(cells.series(), pa.string())]) for c, cells in columns.items()
    }
    raw = [new[column] if column in new else table.raw(column) for column in table.columns]
    # Stacking takes the sample anew.
    return stack([replace(table, body=HeldBody(raw, table.body.row_numbers))], [{}])


def too_many_drugs(place: str) -> InputError:
    return InputError(
        f"{place}: there is a third drug, and Theramark scores only pairs. Remove the wells with "
        "three drugs, and give each of the other wells as a first and a second drug."
    )


def _declared(table: Table, *columns: str | None) -> Table:
    """`columns` are those of `_MEANINGS`."""
    declared = {c: meaning for c, meaning in zip(columns, _MEANINGS, strict=True) if c}
    others = [column for column in table.outer_columns if column not in declared]
    remarks = [
        c for c in others if SYNERGY_SCORE.search(words(c)) or table.means(c, Meaning.PARTNER)
    ]
    numeric = [column for column in others if table.is_numeric(column)]
    numeric = [c for c in numeric if not table.means(c, Meaning.PLATE, Meaning.REPLICATE)]
    if numeric and set(numeric) <= set(remarks):
        raise InputError(
            f"{table.place()} has a score for each pair of doses, but no viabilities. Add those, "
            "or give one score for each cell line and pair."
        )
    table.account.leave_out("column", "worked out from the wells or their drugs", remarks)
    # SynergyFinder's "Row" and "Col" count a block's doses, and are no places on a plate.
    if table.find("BlockID") or table.find("PairIndex"):
        counters = [c for c in others if name_key(c) in ("row", "col") and table.is_numeric(c)]
        table.account.leave_out("column", "the number of a dose", counters)
        remarks += counters
    return table.with_meanings(dict.fromkeys(remarks, Meaning.REMARK) | declared)


def _with_rows_alone(table: Table, drug: str, dose: str, second: list[str]) -> Table:
    """Where a table of each drug alone, with its own headings, was joined to that of the pairs."""
    drugs = [c for c in table.columns_for(Meaning.DRUG) if c not in (drug, *second)]
    doses = [c for c in table.columns_for(Meaning.DOSE) if c not in (dose, *second)]
    if not (drugs and doses):
        return table
    rows = table.cells(drugs[0]).where(bool)
    if table.cells(drug).where(bool)[rows].any():
        return table
    unit = labels.unit_near([table.heading(doses[0])], may_be_molar=True)
    own = table.cells(doses[0]).map(lambda text: f"{text} {unit}" if is_number(text) else text)
    table.account.use(drugs[0], doses[0])
    filled = {drug: table.cells(drugs[0]), dose: own}
    table = with_cells(
        table, {c: where(rows, cells, table.cells(c)) for c, cells in filled.items()}
    )
    return table.with_meanings(dict.fromkeys([drugs[0], doses[0]], Meaning.REMARK))


def _of_side(table: Table, what: Literal["drug", "dose", "unit"], side: int) -> list[str]:
    return [c for c in table.outer_columns if part_of_pair(table.heading(c)) == (what, side)]


def _without_third_drug(table: Table) -> Table:
    """Its columns must be unused. "Drug 3" alone may head its viabilities."""
    if not (_of_side(table, "dose", 2) and (thirds := _of_side(table, "drug", 3))):
        return table
    given = ~table.cells(thirds[0]).where(is_no_drug)
    doses = _of_side(table, "dose", 3)[:1]
    for column in doses:
        given &= table.parse_numbers(table.cells(column).names)[table.cells(column).codes] != 0
    if given.any():
        raise too_many_drugs(table.place(int(given.argmax()), thirds[0]))
    unused = [*thirds, *doses, *_of_side(table, "unit", 3)]
    table.account.leave_out("column", "of a third drug, which no well has", unused)
    return select(table, other_headings(table, unused))


def _drugs(table: Table) -> tuple[str | None, str | None]:
    """The columns of the first drug and of the second."""
    firsts, seconds = (
        [c for c in _of_side(table, "drug", side) if table.type_of(c) != "fraction"]
        for side in (1, 2)
    )
    treatments = [c for c in table.outer_columns if _TREATMENT.fullmatch(name_key(c))]
    partners = table.columns_for(Meaning.PARTNER)
    partner = next(iter([c for c in seconds if c in partners or firsts] or partners), None)
    drugs = (*firsts, *table.columns_for(*DRUGS), *treatments)
    drug = next((column for column in drugs if column != partner), None)
    if partner or drug is None:
        return drug, partner
    later = table.outer_columns[table.outer_columns.index(drug) + 1 :]
    for column in later:
        if table.means(column, *MEASUREMENTS):
            break  # What follows has values of its own.
        if column in treatments or table.heading(column) == table.heading(drug):
            return drug, column
    return drug, None


def _holds_doses(table: Table, column: str) -> bool:
    is_dose = table.means(column, Meaning.DOSE, Meaning.PARTNER_DOSE)
    return is_dose and not table.means(column, Meaning.UNIT)


def _partner_dose(table: Table, partner: str, doses: list[str]) -> str | None:
    """By its heading; or the last of several doses, if that is not the first drug's again."""
    if said := [*_of_side(table, "dose", 2), *table.columns_for(Meaning.PARTNER_DOSE)]:
        return said[0]
    if len(doses) < 2 or table.index(doses[-1]) < table.index(partner):
        return None
    first, last = table.cells(doses[0]), table.cells(doses[-1])
    # Two drugs may be given in one ratio, but a plain "Treatment" need not be a drug.
    is_drug = table.index(doses[0]) < table.index(partner) and name_key(partner) != "treatment"
    return doses[-1] if is_drug or differs(groups_of(first), last).any() else None


def _named_doses(table: Table) -> list[str]:
    """Columns such as "JQ1 (µM)", in which each line goes through the same few doses."""
    named = [
        column
        for column in table.columns[:8]
        if labels.units_in(column) and table.is_numeric(column) and labels.name_in(column)
        if not (labels.DOSE_WITH_UNIT.search(column) or summarises_curve(table, column))
        if not table.means(column, Meaning.DOSE, Meaning.PARTNER_DOSE, *STATISTICS)
        if 2 * len(table.cells(column).names) <= len(table)
    ]
    if not named:
        return []
    if (line := line_before_reshaping(table)) is None:
        return named if len(named) > 1 and all(map(_has_zero, map(table.head, named))) else []
    lines = groups_of(table.cells(line))
    return [column for column in named if differs(lines, table.cells(column)).all()]


def _has_zero(cells: list[str]) -> bool:
    return any(re.fullmatch(r"0([.,]0*)?", cell) for cell in cells)
