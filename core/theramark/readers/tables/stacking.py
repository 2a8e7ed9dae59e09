"""Blocks, sheets and groups of columns as one table, with a column for what their titles say."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from theramark.readers.formats.cells import Cells
from theramark.readers.formats.rows import HeldBody
from theramark.readers.names.lines import organs_of
from theramark.readers.source import Source
from theramark.readers.tables.account import Account
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.labels import KEYED
from theramark.readers.text.measures import are_measures
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means
from theramark.wording import listed

ABOVE_HEADER = "above the header"
_BLOCK = "part"
_BRACKET = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")

_TITLE, _SHEET, _LINE, _DRUG = "title", "sheet", "cell line", "drug"
_JOINTS = (" + ", " - ", " / ", ", ", "_", " ")


def table_of(source: Source, format: str, columns: Mapping[str, Cells]) -> Table:
    """A table that no file holds as it is. Its rows are numbered from 0."""
    size = len(next(iter(columns.values())))
    coded = [
        pa.DictionaryArray.from_arrays(cells.codes.astype(np.int32), pa.array(cells.names))
        for cells in columns.values()
    ]
    body = HeldBody([pa.chunked_array([column]) for column in coded], np.arange(size))
    # The sample must show what each column holds, though most of its cells may be empty.
    some = [np.linspace(0, size - 1, 100).astype(int)]
    for cells in columns.values():
        example = np.empty(len(cells.names), dtype=int)
        example[cells.codes] = np.arange(size)
        some.append(example[:: 1 + len(example) // 30])
    rows = np.unique(np.concatenate(some))
    sample = zip(*(cells.take(rows).tolist() for cells in columns.values()), strict=True)
    positions = list(range(len(columns)))
    return Table(source, format, list(columns), list(map(list, sample)), body, positions)


def stack(tables: Sequence[Table], facts: Sequence[Mapping[str, str]]) -> Table:
    """Columns of one label become one. `facts` gives each table's cells in further columns."""
    headings = {c: h for table in tables for c, h in zip(table.columns, table.header, strict=True)}
    headings |= {name: name for own in facts for name in own}
    columns: dict[str, list[pa.Array]] = {label: [] for label in headings}
    for table, own in zip(tables, facts, strict=True):
        present = set(table.columns)
        for label, chunks in columns.items():
            if label in present:
                chunks += table.raw(label).cast(pa.string()).chunks
            else:
                chunks.append(pa.repeat(own.get(label, ""), len(table)))
    body = HeldBody(
        [pa.chunked_array(chunks, pa.string()) for chunks in columns.values()],
        np.concatenate([table.body.row_numbers for table in tables]),
    )
    # From all of the tables, as each may have columns of its own.
    some = np.unique(np.linspace(0, len(body.row_numbers) - 1, 200).astype(int))
    sample = zip(*(column.take(some).to_pylist() for column in body.columns), strict=True)
    sheets = [name for table in tables if table.sheets for name in table.sheets.tolist()]
    return replace(
        tables[0],
        header=list(headings.values()),
        sample=[[cell.strip() for cell in row] for row in sample],
        body=body,
        positions=list(range(len(headings))),
        account=_joined([table.account for table in tables]),
        facts={},
        sheets=Cells.of(sheets) if sheets else None,
        declared={c: m for table in tables for c, m in table.declared.items() if c in headings},
    )


def stack_titled(tables: Sequence[Table]) -> Table:
    """Whatever differs between the tables' titles, corners and sheets becomes a column."""
    tables, units = _without_own_units(tables)
    by_corner = _corners_are_titles(tables)
    depth = min(len(table.titles) for table in tables)
    facts = [_facts_of(t, depth, by_corner) | unit for t, unit in zip(tables, units, strict=True)]
    facts = _with_plain_names(facts)
    taken = {column for table in tables for column in table.columns}
    differing_facts = sorted(
        name
        for name in {name for own in facts for name in own} - taken
        if len({own.get(name) for own in facts}) > 1
    )
    if not differing_facts and _recur([table.cells(table.columns[0]).names for table in tables]):
        # Nothing says that these are replicates, so rows that recur will be asked about.
        facts = [{_BLOCK: f"{_BLOCK} {at + 1}"} for at in range(len(tables))]
        differing_facts = [_BLOCK]
    if by_corner or len({table.columns[0] for table in tables if not table.header[0]}) > 1:
        tables = [replace(table, header=["", *table.header[1:]]) for table in tables]
    table = stack(tables, [{name: own.get(name, "") for name in differing_facts} for own in facts])
    names = {name: table.cells(name).names for name in differing_facts}
    said = [name for each in names.values() for name in each if name]
    if set(differing_facts) - {_SHEET, f"{_SHEET} replicate", _BLOCK}:
        left_out = table.account.left_out
        left_out[:] = [entry for entry in left_out if entry.reason != ABOVE_HEADER]
    examples = f": {listed(said, 4)}" if said else ""
    table.account.notes.append(f"Read {len(tables):,} tables as one{examples}.")
    declared = {
        name: meaning for name in names if (meaning := _meaning_of_titles(name, names[name]))
    }
    sheet = table.sheet if len({each.sheet for each in tables}) == 1 else ""
    return replace(table.with_meanings(declared), sheet=sheet)


def with_column(table: Table, heading: str, cells: Cells) -> Table:
    parts = [table.only(cells.codes == code) for code in range(len(cells.names))]
    return stack(parts, [{heading: name} for name in cells.names])


def select(table: Table, headings: Mapping[str, str]) -> Table:
    """Some of the columns, each under a new heading."""
    places = list(map(table.index, headings))
    return replace(
        table,
        header=list(headings.values()),
        sample=[[row[at] for at in places] for row in table.sample],
        positions=[table.positions[at] for at in places],
        declared={headings[c]: meaning for c, meaning in table.declared.items() if c in headings},
    )


def other_headings(table: Table, besides: Collection[str]) -> dict[str, str]:
    """For `select`: all other columns, under their own headings."""
    return {column: table.heading(column) for column in table.columns if column not in besides}


def side_by_side(table: Table) -> Table:
    """Tables that stand beside each other, each with its own names or doses, as one."""
    corner = without_unit(table.header[0])
    if not means(corner, *IDENTIFIERS, Meaning.DOSE):
        return table
    alike = (at for at, heading in enumerate(table.header) if heading.startswith(corner))
    starts = [at for at in alike if without_unit(table.header[at]) == corner]
    if len(starts) < 2 or starts[1] == 1:
        return _by_line(table)
    parts = []
    for number, (start, end) in enumerate(pairwise([*starts, len(table.header)])):
        own = dict(zip(table.columns[start:end], table.header[start:end], strict=True))
        titles = [[row[number]] if len(row) == len(starts) else row for row in table.titles]
        part = replace(select(table, own), titles=titles)
        parts.append(part.only(np.any([part.cells(c).where(bool) for c in part.columns], axis=0)))
    return stack_titled(parts)


def by_section(table: Table, titles: Mapping[int, str]) -> Table:
    """Sections under one header as one table, if the same rows recur under their `titles`."""
    sections = np.searchsorted(list(titles), table.body.row_numbers, side="right") - 1
    is_data = ~np.isin(table.body.row_numbers, list(titles))
    parts = [
        table.only(rows).with_title(title)
        for at, title in enumerate(titles.values())
        if (rows := is_data & (sections == at)).any()
    ]
    if not _recur([part.cells(part.columns[0]).names for part in parts]):
        return table
    return stack_titled(parts)


def without_unit(heading: str) -> str:
    """ "Conc (nM)" gives "Conc"."""
    match = _BRACKET.search(heading)
    is_unit = match and labels.units_in(match[0]) and not labels.name_in(match[0])
    return heading[: match.start()] if match and is_unit and "log" not in match[0] else heading


def _recur(names: Sequence[Sequence[str]]) -> bool:
    return sum(map(len, names)) > len({name for own in names for name in own})


def _without_own_units(tables: Sequence[Table]) -> tuple[Sequence[Table], list[dict[str, str]]]:
    """Where one heading has another unit in each table, the unit becomes a fact."""
    with_units = [[h for h in table.header if without_unit(h) != h] for table in tables]
    differing = set().union(*with_units) - set(with_units[0]).intersection(*with_units)
    own = [[heading for heading in each if heading in differing] for each in with_units]
    if len({without_unit(heading) for heading in differing}) != 1 or not all(own):
        return tables, [{}] * len(tables)
    plain = [
        replace(table, header=[without_unit(h) if h in differing else h for h in table.header])
        for table in tables
    ]
    return plain, [{"unit": labels.unit_in(each[0])} for each in own]


def _corners_are_titles(tables: Sequence[Table]) -> bool:
    corners = {table.header[0] for table in tables}
    return len(corners) > 1 and not any(means(corner, *IDENTIFIERS) for corner in corners)


def _facts_of(table: Table, depth: int, by_corner: bool) -> dict[str, str]:
    """What the last `depth` titles and the sheet say and, `by_corner`, the first heading."""
    rows = table.titles[len(table.titles) - depth :]
    return _facts_in_titles([*rows, table.header[:1]] if by_corner else rows, table.sheet)


def _by_line(table: Table) -> Table:
    """Doses down, and headings such as "A549 Erlotinib" across, as a table for each line."""
    if not table.means(table.columns[0], Meaning.DOSE) or not all(table.header[1:]):
        return table
    if not (pairs := lines_and_drugs(table.header[1:])):
        return table
    headings: dict[str, dict[str, str]] = {}
    for column, (line, drug) in zip(table.columns[1:], pairs, strict=True):
        headings.setdefault(line, {table.columns[0]: table.header[0]})[column] = drug
    parts = [select(table, own) for own in headings.values()]
    return stack(parts, [{_LINE: line} for line in headings])


def _joined(accounts: Sequence[Account]) -> Account:
    """One account of what each table's own reading left out."""
    distinct = list({id(account): account for account in accounts}.values())
    if len(distinct) == 1:
        return distinct[0]
    joined = Account(notes=list(dict.fromkeys(n for account in distinct for n in account.notes)))
    entries = [entry for account in distinct for entry in account.left_out]
    for what, reason in dict.fromkeys((entry.what, entry.reason) for entry in entries):
        alike = [entry for entry in entries if (entry.what, entry.reason) == (what, reason)]
        names = dict.fromkeys(name for entry in alike for name in entry.names)
        rows = [row for entry in alike for row in entry.rows]
        count = len(names) or sum(entry.count for entry in alike)
        joined.leave_out(what, reason, names, rows=rows, count=count)
    return joined


def _facts_in_titles(rows: Sequence[Sequence[str]], sheet: str) -> dict[str, str]:
    """Such as {"Compound": "JQ1", "title replicate": "2"}."""
    facts: dict[str, str] = {}
    for cells in rows:
        keyed = [match for cell in cells if (match := KEYED.fullmatch(cell))]
        if len(cells) == 2 and means(cells[0], *IDENTIFIERS, Meaning.REPLICATE, Meaning.CONDITION):
            facts[cells[0].rstrip(": ")] = cells[1]
        elif keyed and not labels.is_replicate(keyed[0][1]):
            facts |= {match[1]: match[2] for match in keyed}
        else:
            earlier = sum(map(_is_title, facts))
            text = f"{keyed[0][2]} {keyed[0][1]}" if keyed else " ".join(cells)
            facts |= _parts_of(f"{_TITLE} {earlier + 1}" if earlier else _TITLE, text)
    return facts | _parts_of(_SHEET, sheet)


def _with_plain_names(facts: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """ "A549 cells" is the line A549, and "A549 + Erlotinib" a line and a drug."""
    plain = [dict(own) for own in facts]
    for key in (_TITLE, _SHEET):
        texts = [own.get(key, "") for own in facts]
        pairs = lines_and_drugs(texts)
        for at, (own, line) in enumerate(zip(plain, _without_shared_words(texts), strict=True)):
            own |= {key: "", _LINE: pairs[at][0], _DRUG: pairs[at][1]} if pairs else {key: line}
    return plain


def lines_and_drugs(texts: Sequence[str]) -> list[tuple[str, str]]:
    """Each label's line and drug, if the labels join some lines with some well-known drugs."""
    for joint in _JOINTS:
        for split in (str.partition, str.rpartition):
            pairs = [split(text, joint)[::2] for text in texts]
            sides = [set(side) for side in zip(*pairs, strict=True)]
            if not all(1 < len(side) < len(set(pairs)) and "" not in side for side in sides):
                continue
            first, second = map(likeness.are_drugs, sides)
            if first != second:
                return [(b, a) if first else (a, b) for a, b in pairs]
    return []


def _meaning_of_titles(column: str, names: Sequence[str]) -> Meaning | None:
    """A sheet's name may be anything, so one that tells nothing is left to be asked about."""
    if not (_is_title(column) or column == _SHEET) or are_measures(names):
        return None
    if sum(bool(organs_of(name)) for name in names) > len(names) / 2:
        return Meaning.TISSUE
    if all(map(likeness.TIME.fullmatch, names)):
        return Meaning.CONDITION
    if likeness.are_drugs(names):
        return Meaning.DRUG
    if are_lines(names):
        return Meaning.CELL_LINE
    return None if column == _SHEET else Meaning.TITLE


def are_lines(texts: Sequence[str]) -> bool:
    """Whether titles are those of cell lines, with or without further words after each."""
    starts = [text.partition(" ")[0] for text in texts]
    is_known = likeness.line_share(texts) >= 0.3
    return is_known or (len(set(starts)) > 1 and likeness.line_share(starts) >= 0.3)


def _without_shared_words(texts: Sequence[str]) -> Sequence[str]:
    shared = set(texts[0].split()).intersection(*map(str.split, texts))
    shorter = [" ".join(word for word in text.split() if word not in shared) for text in texts]
    gains = likeness.line_share(shorter) > likeness.line_share(texts)
    return shorter if all(shorter) and (gains or "cells" in shared) else texts


def _parts_of(key: str, text: str) -> dict[str, str]:
    name, replicate = labels.split_replicate(text)
    units = labels.units_in(name)
    # "JQ1 (nM)" gives the unit of the doses, but "JQ1 10 nM" is a name.
    if len(units) == 1 and not (labels.DOSE_WITH_UNIT.search(name) or are_measures([name])):
        return {key: labels.name_in(name), f"{key} replicate": replicate, "unit": units.pop()}
    return {key: name, f"{key} replicate": replicate}


def _is_title(column: str) -> bool:
    return column.rstrip("0123456789 ") == _TITLE
