"""A file of any format to one table. Of a workbook, the sheets that hold it are chosen."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.container import container_of, is_archive
from theramark.readers.formats.delimited import delimited_rows, parse_body
from theramark.readers.formats.header import Header, find_header, table_positions
from theramark.readers.formats.parquet import ParquetBody
from theramark.readers.formats.rows import (
    HEADER_AGAIN,
    Body,
    HeldBody,
    Row,
    RowSource,
    Sieve,
    StreamedBody,
    first_rows,
)
from theramark.readers.formats.sheets import ALL_SHEETS
from theramark.readers.formats.workbook import UNCALCULATED, Workbook
from theramark.readers.source import Source
from theramark.readers.tables.archives import table_of_archive
from theramark.readers.tables.checkerboards import checkerboard_table
from theramark.readers.tables.refusals import refuse_other_formats
from theramark.readers.tables.stacking import (
    ABOVE_HEADER,
    are_lines,
    by_section,
    lines_and_drugs,
    side_by_side,
    stack_titled,
    without_unit,
)
from theramark.readers.tables.table import Table, tidy, uncalculated
from theramark.readers.text import labels, likeness
from theramark.readers.text.numbers import is_number
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means
from theramark.wording import listed, quoted

# A table with more columns, or with more columns of numbers, is a matrix and is streamed.
_MOST_HELD_COLUMNS, _MOST_HELD_NUMBERS = 250, 60
# In a longer table, a repeated header only shows that files were joined.
_MOST_ROWS_IN_BLOCKS = 200_000
# A footnote that says what the values are counts as a title.
_ON_VALUES = re.compile(r"\b(values|data|numbers) (are|in|represent|show)\b", re.IGNORECASE)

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


def open_table(source: Source) -> Table:
    """`source` is unpacked."""
    if is_archive(source):
        return table_of_archive(source, open_table, _alike)
    container = container_of(source)
    if container in ("zip", "xls"):
        return _table_of_workbook(source, Workbook(source, zipped=container == "zip"))
    if source.options.sheet is not None:
        raise InputError(f"{source.filename} is not a workbook. Leave the sheet unset.")
    if container == "hdf5":
        raise InputError(f"{source.filename} can only be a response or a layer. Save it as CSV.")
    if container == "parquet":
        body = ParquetBody(source)
        sample = body.sample(min(200, 5 + 100_000 // max(len(body.header), 1)))
        return _trimmed(source, "Parquet", body.header, _required(source, sample), body)
    rows = delimited_rows(source)
    return checkerboard_table(source, [""], lambda _: rows) or _table_of_rows(source, rows)


def _table_of_rows(source: Source, rows: RowSource) -> Table:
    first = first_rows(rows.read())
    refuse_other_formats(source, first)
    table, sieve = _one_table(source, rows, first)
    if not source.is_measured:
        return table
    if len(table) >= _MOST_ROWS_IN_BLOCKS:
        return side_by_side(table)
    if HEADER_AGAIN in sieve.skipped:
        blocks = _blocks([row for row in rows.read() if not row.is_blank], sieve)
        tables = [
            _one_table(source, replace(rows, read=block.__iter__, encoding=None), block[:200])[0]
            for block in blocks
        ]
        if len(tables) > 1:
            return stack_titled([side_by_side(each) for each in tables])
    if source.role == "response":
        table = replace(table, titles=[*_footnotes_on_values(rows, sieve), *table.titles])
    below = (row for row in first if row.number >= sieve.first_row and not row.is_comment)
    if _is_section(next(below, first[0])):
        rest = (row for row in rows.read() if row.number >= sieve.first_row)
        titles = {row.number: tidy(row.title) for row in rest if _is_section(row)}
        table = by_section(table, titles) if titles else table
    return side_by_side(table)


def _footnotes_on_values(rows: RowSource, sieve: Sieve) -> list[list[str]]:
    aside = {row for why, found in sieve.skipped.items() if why != HEADER_AGAIN for row in found}
    notes = [row.title for row in rows.read() if row.number in aside] if aside else []
    return [[note] for note in notes if _ON_VALUES.search(note)]


def _is_section(row: Row) -> bool:
    first, *others = row.cells
    return bool(first) and not any(others)


def _blocks(rows: list[Row], sieve: Sieve) -> list[list[Row]]:
    """The rows, cut above each further header and its titles."""
    headers = set(sieve.skipped[HEADER_AGAIN])
    starts = []
    for at, row in enumerate(rows):
        if row.number in headers and rows[at - 1].number not in headers:
            start = at
            while start > at - 3 and start > 0 and _is_title(rows[start - 1]):
                start -= 1
            starts.append(start)
    blocks = [rows[start:end] for start, end in pairwise([0, *starts, len(rows)])]
    blocks = [block for block in blocks if not all(map(_is_title, block))]
    return [block for block in blocks if block[-1].number not in headers]


def _is_title(row: Row) -> bool:
    first, *others = filter(None, row.cells)
    is_key = first.endswith(":") or means(first, *IDENTIFIERS, Meaning.REPLICATE, Meaning.PLATE)
    return (
        not others or (len(others) == 1 and is_key) or (":" in first and not is_number(others[0]))
    )


def _one_table(source: Source, rows: RowSource, first: Sequence[Row]) -> tuple[Table, Sieve]:
    header = find_header(source.filename, first, measured=source.is_measured)
    width = len(header.names)
    if UNCALCULATED in header.names:
        raise uncalculated(f"{source.filename}, row {header.rows[-1].number}")
    new_sieve = partial(Sieve, source, header.rows, header.first_body_row, width)
    below = first_rows(row for row in rows.read() if row.number >= header.first_body_row)
    cells = _required(source, [row.cells for row in filter(new_sieve().holds_data, below)])
    # Among values, one short row has more likely lost a cell from its middle, or been cut off.
    often_short = sum(1 < len(row) < width for row in cells) > 1 and all(row[-1] for row in cells)
    is_regular = rows.separator and len(header.rows) == 1 and header.rows[0].cells[-1]
    sieve = new_sieve(allows_short_rows=often_short or not (is_regular and source.is_measured))
    sample = [(row + [""] * width)[:width] for row in cells]
    above = [row for row in first if row.number < header.first_body_row]
    body = _body(rows, sieve, sample, has_plain_start=not any("\n" in row.text for row in above))
    format = f"GCT {header.gct.version}" if header.gct else rows.format
    table = _trimmed(source, format, header.names, sample, body)
    titles = [row for row in above if row.number < header.rows[0].number and not header.gct]
    _report(table, header, sieve, titles)
    if header.gct:
        header.gct.check(source.filename, len(table), len(table.columns))
    facts = {name: row.padded(width) for name, row in header.facts.items()}
    return replace(
        table,
        separator=rows.separator,
        titles=[list(filter(None, row.cells)) for row in titles],
        facts={name: [tidy(row[at]) for at in table.positions] for name, row in facts.items()},
        gct=header.gct,
        short_rows=sieve.short_rows,
    ), sieve


def _body(rows: RowSource, sieve: Sieve, sample: list[list[str]], *, has_plain_start: bool) -> Body:
    is_wide = sieve.width > _MOST_HELD_COLUMNS
    if rows.separator and (is_wide or sum(map(is_number, sample[0])) > _MOST_HELD_NUMBERS):
        return StreamedBody.of_rows(rows, sieve)
    suits_arrow = rows.encoding and rows.separator != " " and has_plain_start
    parsed = parse_body(rows, sieve, sample) if suits_arrow else None
    return parsed or HeldBody.of_rows(rows.read(), sieve)


def _report(table: Table, header: Header, sieve: Sieve, titles: Sequence[Row]) -> None:
    account = table.account
    account.leave_out("row", ABOVE_HEADER, rows=[row.number for row in titles])
    described = range(header.rows[-1].number + 1, header.first_body_row)
    account.leave_out("row", "describing the columns", rows=described)
    for reason, numbers in sieve.skipped.items():
        account.leave_out("row", reason, rows=numbers)


def _required(source: Source, sample: list[list[str]]) -> list[list[str]]:
    if not sample:
        raise InputError(
            f"{source.filename} has a header and no rows under it. "
            "Check that it is the file you meant, and that it is complete."
        )
    return sample


def _trimmed(
    source: Source, format: str, names: list[str], sample: list[list[str]], body: Body
) -> Table:
    positions, numbering = table_positions(names, sample, body)
    header = [tidy(names[at]) for at in positions]
    sample = [[row[at] for at in positions] for row in sample]
    table = Table(source, format, header, sample, body, positions)
    if numbering is not None:
        label = names[numbering] or f"column {numbering + 1}"
        table.account.leave_out("column", "row numbers", [label])
    return table


def _table_of_workbook(source: Source, workbook: Workbook) -> Table:
    """Sheets that are laid out alike become one table, if their names say what each one is."""
    given = source.options.sheet
    if given not in (None, ALL_SHEETS, *workbook.names):
        raise AmbiguousFileError(
            f"{source.filename} has no sheet {quoted(str(given))}.", {"sheet": workbook.names}
        )
    candidates = _candidate_sheets(source, workbook)
    asked = [name for name in workbook.names if name == given]
    if grids := checkerboard_table(source, asked or candidates, workbook.rows, workbook.names):
        return grids
    tables: dict[str, Table] = {}
    if source.is_measured and len(candidates) > 1:
        for name in candidates:
            # A sheet that cannot be read is no reason to refuse the one that is wanted.
            with suppress(InputError):
                tables[name] = _sheet(source, workbook, name)
        if given is None and not tables:
            # Its error says more than a choice of unreadable sheets.
            _sheet(source, workbook, candidates[0])
    series = _alike_sheets(tables)
    choices = [*workbook.names, ALL_SHEETS] if series else workbook.names
    if series and (given == ALL_SHEETS or (given is None and _have_telling_names(series))):
        chosen = series
    elif given in workbook.names:
        chosen = [str(given)]
    else:
        chosen = [_one_sheet(source, candidates, choices)]

    parts = [tables.get(name) or _sheet(source, workbook, name) for name in chosen]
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


def _sheet(source: Source, workbook: Workbook, name: str) -> Table:
    table = _table_of_rows(source, workbook.rows(name))
    sheets = Cells.constant(name, len(table)) if len(workbook.names) > 1 else None
    return replace(table, sheet=name, sheets=sheets)


def _candidate_sheets(source: Source, workbook: Workbook) -> list[str]:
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


def _alike_sheets(tables: dict[str, Table]) -> list[str]:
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
