"""A table as its publisher means it: columns declared, and flagged rows left out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.readers.formats.cells import groups_of
from theramark.readers.publishers import DROPPED_NAMES, DROPS, MARKS, PUBLISHERS, Drop, Publisher
from theramark.readers.tables.shared_wells import with_rows_paired
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import FEATURES, Meaning, name_key

T = TypeVar("T")
_DROPPED_NAME = re.compile("|".join(DROPPED_NAMES))


def with_conventions(table: Table) -> Table:
    keys = {column: name_key(column) for column in table.outer_columns}

    def columns(pattern: str) -> list[str]:
        matches = re.compile(pattern).fullmatch
        return [column for column, key in keys.items() if matches(key)]

    def fits(publisher: Publisher) -> bool:
        sides = (table.header[1:][-19:], table.head(table.columns[0])[:20])
        is_named = any(all(re.fullmatch(publisher.names, name) for name in side) for side in sides)
        if not all(map(columns, publisher.columns)) or (publisher.names and not is_named):
            return False
        return not publisher.has_negatives or any(c[:1] == "-" for row in table.sample for c in row)

    publisher = next(filter(fits, PUBLISHERS), Publisher())
    if publisher.refusal and not table.options.layout:
        raise InputError(f"{table.filename} {publisher.refusal}")
    declared = {c: meaning for each, meaning in publisher.meanings.items() for c in columns(each)}
    for drop in (*DROPS, *publisher.drops):
        column = next(iter(columns(drop.column)), None)
        if column and table.type_of(column) != "fraction":
            within = [found for each in drop.within for found in columns(each)]
            table = table.without(_dropped(table, drop, column, within), drop.reason)
            if drop in DROPS:
                declared[column] = Meaning.REMARK
                table.account.use(column)
    marks = MARKS if table.is_response else ()
    for mark in marks:
        for column in (c for c in columns(mark.column) if table.type_of(c) != "fraction"):
            table = table.without(_dropped(table, mark, column), mark.reason)
    table = _without_dropped_names(table)
    if not (publisher.name or declared):
        return table
    options = table.options.model_dump(exclude_none=True)
    table = replace(
        table,
        source=replace(table.source, options=publisher.defaults.model_copy(update=options)),
        format=publisher.name or table.format,
        publisher=publisher,
        declared={**table.declared, **declared},
        rewrites={c: rules for each, rules in publisher.rewrites.items() for c in columns(each)},
    )
    if pairs := publisher.paired:
        is_shared = _dropped(table, pairs, columns(pairs.column)[0])
        well = [found for each in pairs.within for found in columns(each)]
        return with_rows_paired(table, is_shared, well) if is_shared.any() else table
    return table


def _without_dropped_names(table: Table) -> Table:
    for column in dict.fromkeys([table.columns[0], *table.columns_for(*FEATURES)[:3]]):
        if any(map(_DROPPED_NAME.fullmatch, table.cells(column).names)):
            for pattern, reason in DROPPED_NAMES.items():
                rows = table.cells(column).where(re.compile(pattern).fullmatch)
                table = table.without(rows, reason)
    return table


def declared_for(column: str, declarations: Mapping[str, T]) -> T | None:
    key = name_key(column)
    return next((said for each, said in declarations.items() if re.fullmatch(each, key)), None)


def why_dropped(name: str) -> str | None:
    """The reason, if a name is that of no real feature or cell line."""
    if not _DROPPED_NAME.fullmatch(name):
        return None
    return next(reason for each, reason in DROPPED_NAMES.items() if re.fullmatch(each, name))


def _dropped(table: Table, drop: Drop, column: str, within: Sequence[str] = ()) -> BoolArray:
    cells = table.cells(column)
    rows = cells.where(re.compile(drop.cells, re.IGNORECASE).fullmatch)
    if drop.if_any:
        groups = groups_of(*map(table.cells, within))
        rows &= np.isin(groups, groups[cells.where(re.compile(drop.if_any).fullmatch)])
    return rows
