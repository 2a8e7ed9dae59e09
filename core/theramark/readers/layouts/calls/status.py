"""The rows of a list that are no calls: they say that a line is wild type, or was not profiled."""

import re
from typing import Literal

import numpy as np

from theramark.arrays import BoolArray
from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.layouts.calls.changes import change_column
from theramark.readers.layouts.calls.effects import consequence_columns, transcript_column
from theramark.readers.tables.table import Table
from theramark.readers.text.call_words import NOT_PROFILED, WILD_TYPE, call_in
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import Meaning, name_key
from theramark.wording import listed

_STATUS = re.compile(
    "(?:is|has)?mut(?:ated|ant|ation)?(?:status|call)?|status|call|present|detected"
)
_ABSENT = re.compile(rf"{WILD_TYPE.pattern}|0(?:\.0|[/|][0.])*|\.[/|]0|loh")
_UNCALLED = re.compile(rf"{NOT_PROFILED.pattern}|\.[/|]\.")
_AMPLIFIED = re.compile(r"(?i)amp|gain|.*amplifi.*")
# A change has a position, or says what sort it is.
_CHANGE = re.compile(r"(?i)\d|del|\bins|dup|splic|fusion|promoter|trunc|loss|\bfs\b")
_NOTHING = ("-", "–", "none")


def rows_without_call(table: Table, lines: Cells, genes: Cells) -> tuple[BoolArray, BoolArray]:
    """The rows that say wild type, and those that say not known."""
    change = change_column(table)
    wild, unknown, named, has_dash, has_na = np.zeros((5, len(table)), dtype=bool)
    # With the loosest heading last, where "negative" may describe a call that another has named.
    described = list(filter(None, [change, *consequence_columns(table)]))
    for column in described:
        said = table.cells(column).map(lambda text: "dash" if text == "0" else _status_in(text))
        is_plain = table.meanings(column).get(Meaning.CONSEQUENCE) == 0
        wild |= said.among("wild") & (is_plain | ~named)
        # As a consequence, NS is nonsynonymous.
        unknown |= said.among("unknown") & (column == change)
        unknown |= said.among("amplified") & ~named
        named |= said.among("named")
        has_dash |= said.among("dash")
        has_na |= said.among("NA")
    for column in table.outer_columns:
        is_status = _STATUS.fullmatch(name_key(column))
        if column == change or not (is_status or table.means(column, Meaning.GENOTYPE)):
            continue
        cells = table.cells(column)
        said = cells.map(_status_in)
        is_flag = all(_is_yes(text) for text in cells.names if _status_in(text) == "named")
        # A genotype of WT beside KO is the line's own, and not the call's.
        if ("wild" in said.names and (is_flag or is_status)) or (is_flag and "named" in said.names):
            table.account.use(column)
            wild |= said.among("wild")
            # Beside Somatic and Germline, a row without a status still is a call.
            unknown |= said.among("unknown", "NA") & is_flag
            named |= said.among("named")
    if change:
        unknown |= _not_understood(table, change, ~(wild | unknown))
    blank = ~(named | wild | unknown)
    if described and blank.any():
        blank &= _has_no_position(table)
        # Among calls, a blank row is a call too. Not so where every line has a row for every gene.
        pairs = int(groups_of(lines, genes).max()) + 1
        is_grid = pairs == len(lines.names) * len(genes.names) and len(genes.names) > 1
        if wild.any():
            unknown |= blank & ~has_dash
        elif is_grid:
            wild, unknown = blank & ~has_na, unknown | (blank & has_na)
        wild = wild | (blank & has_dash)
    return wild, unknown & ~wild


def _not_understood(table: Table, change: str, rows: BoolArray) -> BoolArray:
    """Words in place of a change, such as "pending", are a call only if another column says so."""
    cells = table.cells(change)
    rows = rows & cells.where(
        lambda text: not _CHANGE.search(text) and _status_in(text) == "named" and not call_in(text)
    )
    if rows.any():
        rows &= ~cells.where(re.compile(r"p\.").match)
        for column in consequence_columns(table):
            rows &= ~table.cells(column).where(call_in)
        rows &= _has_no_position(table)
    if rows.any():
        table.account.warnings.append(
            f"Neither a change nor wild type, so not known: {listed(cells.take(rows).names)}."
        )
    return rows


def _has_no_position(table: Table) -> BoolArray:
    rows = np.ones(len(table), dtype=bool)
    for column in filter(None, [table.column_for(Meaning.POSITION), transcript_column(table)]):
        rows &= table.cells(column).where(is_missing)
    return rows


def _status_in(text: str) -> Literal["named", "wild", "amplified", "dash", "unknown", "NA", ""]:
    """ "named" is anything that may name a mutation."""
    if text.startswith("p."):
        return "named"
    if _ABSENT.fullmatch(text):
        return "wild"
    if _AMPLIFIED.fullmatch(text):
        return "amplified"
    if text.lower() in _NOTHING:
        return "dash"
    # ANNOVAR and COSMIC say "unknown" of a call's effect.
    if text.lower() in ("", ".", "unknown"):
        return ""
    return "unknown" if _UNCALLED.fullmatch(text) else "NA" if is_missing(text) else "named"


def _is_yes(text: str) -> bool:
    return bool(re.fullmatch(r"[\d./|]+", text)) or call_in(text) == "mutant"
