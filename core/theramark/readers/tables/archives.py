"""The files of an archive as one table, such as one for each plate or cell line."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.cells import Cells, differs, groups_of
from theramark.readers.formats.container import documents_in, members
from theramark.readers.formats.rows import HeldBody
from theramark.readers.source import Source
from theramark.readers.tables.stacking import select, stack, stack_titled, without_unit
from theramark.readers.tables.table import Table
from theramark.readers.text.pairs import part_of_pair
from theramark.readers.text.vocabulary import DRUGS, LINES, Meaning, name_key
from theramark.wording import listed, quoted


def table_of_archive(
    source: Source, open_table: Callable[[Source], Table], alike: Callable[[Table, Table], bool]
) -> Table:
    """The files' names become a column where nothing else tells their rows apart."""
    tables: list[Table] = []
    cells = 0
    with members(source) as files:
        for file in files:
            table = open_table(file)
            limits.check_cells(source.filename, cells := cells + len(table) * len(table.header))
            # A member's file is gone once the next is taken.
            table = table if isinstance(table.body, HeldBody) else stack([table], [{}])
            tables.append(_like(tables[0], table, alike) if tables else table)
    first, names = tables[0], _names(tables)
    lacks_plates = first.column_for(Meaning.WELL) and not first.column_for(Meaning.PLATE)
    facts = [{"plate": name} if lacks_plates else {} for name in names]
    whole = stack(tables, facts)
    places = [f"{t.filename}, {t.sheet}" if t.sheets else t.filename for t in tables]
    origins = Cells.of(places)
    origins = Cells(origins.codes.repeat(list(map(len, tables))), origins.names)
    if _needs_names(whole, origins):
        parts = [
            replace(stack([table], [own]), sheet=name)
            for table, own, name in zip(tables, facts, names, strict=True)
        ]
        whole = stack_titled(parts)
        added = {c: c.replace("sheet", "file") for c in whole.columns if c not in first.columns}
        whole = select(whole, dict(zip(whole.columns, whole.header, strict=True)) | added)
    else:
        whole.account.notes.append(f"Read {len(tables):,} files as one table: {listed(places, 4)}.")
    whole.account.warnings[:] = [
        f"{table.filename}: {warning}" for table in tables for warning in table.account.warnings
    ]
    whole.account.questions[:] = next(filter(None, (t.account.questions for t in tables)), [])
    whole.account.leave_out("file", "no table", documents_in(source))
    return replace(whole, source=source, sheet="", sheets=origins, part="file", short_rows=())


def _like(first: Table, table: Table, alike: Callable[[Table, Table], bool]) -> Table:
    """With the first file's spelling of each heading."""
    if table.header == first.header:
        return table
    spelled = {name_key(heading): heading for heading in first.header}
    is_long = bool(first.column_for(Meaning.DOSE, Meaning.WELL))
    if is_long:
        table = replace(table, header=[spelled.get(name_key(h), h) for h in table.header])
    # The drugs alone may have a file of their own, with other headings.
    if is_long and _has_pairs(first) != _has_pairs(table) and table.column_for(Meaning.DOSE):
        return table
    ours, theirs = (set(map(without_unit, each.header)) for each in (first, table))
    if not alike(first, table) or (is_long and ours - theirs and theirs - ours):
        raise InputError(
            f"{table.filename} is not laid out like {first.filename}: it has the columns "
            f"{listed(table.columns, 6)}, and not {listed(first.columns, 6)}. Give the files of a "
            f"response the same headings, or remove {quoted(table.filename)}."
        )
    return table


def _has_pairs(table: Table) -> bool:
    return ("dose", 2) in map(part_of_pair, table.header)


def _names(tables: Sequence[Table]) -> list[str]:
    """Each file's name without its ending, and with its folder where that is needed."""
    stems = [table.source.stem for table in tables]
    if len(set(stems)) == len(stems):
        return stems
    folders = [PurePosixPath(table.filename).parent.name for table in tables]
    if len(set(stems)) == 1 and len(set(folders)) == len(stems):
        return folders
    longer = [f"{folder} {stem}".strip() for folder, stem in zip(folders, stems, strict=True)]
    return longer if len(set(longer)) == len(stems) else [table.filename for table in tables]


def _needs_names(whole: Table, origins: Cells) -> bool:
    """Whether the columns lack a line or a drug, or the same ones recur in several files."""
    line, drug = whole.column_for(*LINES), whole.column_for(*DRUGS)
    if plate := whole.column_for(Meaning.PLATE):
        if not (line and drug) and whole.source.plate_maps:
            return bool(differs(groups_of(whole.cells(plate)), origins).any())
        keys = [line, plate]
    else:
        keys = [line, drug, *whole.columns_for(Meaning.REPLICATE, Meaning.CONDITION)]
    if not (line and drug):
        return True
    return bool(differs(groups_of(*(whole.cells(key) for key in keys if key)), origins).any())
