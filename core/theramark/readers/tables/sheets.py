"""Which sheets of a workbook hold its table."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.formats.rows import first_rows
from theramark.readers.formats.workbook import Workbook
from theramark.readers.source import Source
from theramark.readers.tables.stacking import stack_titled, without_unit
from theramark.readers.tables.table import Table
from theramark.readers.tables.titles import are_lines, lines_and_drugs
from theramark.readers.text import labels, likeness
from theramark.readers.text.numbers import is_number
from theramark.wording import listed, quoted

ALL_SHEETS = "(all)"
_ASIDE = re.compile(
    r"note|read.?me|legend|about|\binfo$|instruction|\bcover|content|protocol", re.I
)
_SUMMARY = re.compile(r"summary|mean|average|overview|combined|(all|sd|sem|std|stdev)\b", re.I)
_NAMED_FOR_ROLE = {
    "response": "response|viabilit|sensitivit",
    "samples": "sample|line|model",
    "drugs": "drug|compound",
    "features": "feature|antibod",
}


def table_of_workbook(source: Source, workbook: Workbook, read: Callable[[str], Table]) -> Table:
    """Sheets that are laid out alike become one table, if their names say what each one is."""
    given = source.options.sheet
    if given not in (None, ALL_SHEETS, *workbook.names):
        raise AmbiguousFileError(
            f"{source.filename} has no sheet {quoted(str(given))}.", {"sheet": workbook.names}
        )
    candidates = _candidates(source, workbook)
    tables: dict[str, Table] = {}
    if source.is_measured and len(candidates) > 1:
        for name in candidates:
            # A sheet that cannot be read is no reason to refuse the one that is wanted.
            with suppress(InputError):
                tables[name] = read(name)
        if given is None and not tables:
            read(candidates[0])  # Its error says more than a choice of unreadable sheets.
    series = _series(tables)
    choices = [*workbook.names, ALL_SHEETS] if series else workbook.names
    if series and (given == ALL_SHEETS or (given is None and _have_telling_names(series))):
        chosen = series
    elif given in workbook.names:
        chosen = [str(given)]
    else:
        chosen = [_one_sheet(source, candidates, choices)]

    parts = [tables.get(name) or read(name) for name in chosen]
    table = stack_titled(parts) if len(parts) > 1 else parts[0]
    account = table.account
    account.options["sheet"] = ALL_SHEETS if len(chosen) > 1 else chosen[0]
    account.choices["sheet"] = choices
    others = [name for name in workbook.names if name not in chosen]
    account.leave_out("sheet", "not chosen" if given else "no part of the table", others)
    unread = [name for name in tables if name not in chosen and not _SUMMARY.match(name)]
    if given is None and chosen == series and unread:
        account.warnings.append(
            f"Laid out unlike the other sheets, and not read: {listed(unread)}."
        )
    if given is None and chosen[0] in series and chosen != series:
        account.ask(
            f"Only the sheet {quoted(chosen[0])} is read, but {listed(set(series) - {*chosen})} is "
            "laid out alike. Does it hold further replicates, cell lines or drugs?",
            "sheet",
            {ALL_SHEETS: "Yes, read them together", chosen[0]: "No"},
        )
    return table


def _candidates(source: Source, workbook: Workbook) -> list[str]:
    def holds_table(name: str) -> bool:
        counts = is_number if source.is_measured else bool
        with suppress(InputError):
            rows = first_rows(workbook.rows(name).read())
            return sum(any(map(counts, [*filter(None, row.cells)][1:])) for row in rows) > 1
        return True

    candidates = workbook.names
    for test in (workbook.shown.__contains__, lambda name: not _ASIDE.search(name), holds_table):
        if len(candidates) > 1:
            candidates = list(filter(test, candidates)) or candidates
    return candidates


def _one_sheet(source: Source, candidates: list[str], choices: list[str]) -> str:
    pattern = re.compile(_NAMED_FOR_ROLE.get(source.role, "^$"), re.I)
    candidates = list(filter(pattern.search, candidates)) or candidates
    if len(candidates) != 1:
        raise AmbiguousFileError(
            f"{source.filename} has several sheets that could be meant: {listed(candidates)}. "
            "Which is to be read?",
            {"sheet": choices},
        )
    return candidates[0]


def _series(tables: dict[str, Table]) -> list[str]:
    """The most sheets that are laid out alike, if there are two or more."""
    parts = {name: table for name, table in tables.items() if not _SUMMARY.match(name)}
    groups = [[n for n, t in parts.items() if _alike(t, parts[first])] for first in list(parts)[:3]]
    series = max(groups, key=len, default=[])
    return series if len(series) > 1 else []


def _alike(table: Table, other: Table) -> bool:
    ours, theirs = (set(map(without_unit, each.columns[1:])) for each in (table, other))
    if 2 * len(ours & theirs) > max(len(ours), len(theirs)):
        return True
    if table.header[0] == other.header[0] and (ours <= theirs or theirs <= ours):
        return True
    parsed = [
        [labels.parse_label(cell, t.style) for cell in t.header[1:60]] for t in (table, other)
    ]
    return all(labels.is_dose_series(filter(None, each)) for each in parsed)


def _have_telling_names(names: Sequence[str]) -> bool:
    """Whether the sheets are named after replicates, cell lines or drugs."""
    if all(labels.split_replicate(name)[1] for name in names):
        return True
    return likeness.are_drugs(names) or are_lines(names) or bool(lines_and_drugs(names))
