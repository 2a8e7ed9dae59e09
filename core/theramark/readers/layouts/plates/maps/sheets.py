"""The tables and grids of a plate map's file, each as a table."""

from dataclasses import replace

from theramark.errors import InputError
from theramark.readers.formats.container import container_of
from theramark.readers.formats.rows import RowSource, first_rows
from theramark.readers.formats.sheets import sheets_of
from theramark.readers.formats.workbook import Workbook
from theramark.readers.layouts.plates.maps.columns import find_columns
from theramark.readers.layouts.plates.maps.grids import tables_of_grids
from theramark.readers.source import Source
from theramark.readers.tables.account import Account
from theramark.readers.tables.opening import open_table
from theramark.readers.tables.plates.grids import find_grids, row_of
from theramark.readers.tables.stacking import stack
from theramark.readers.tables.table import Table


def map_tables(source: Source, account: Account) -> list[Table]:
    """A workbook may have both, as a layout on one sheet and a list of plates on another."""
    sheets = sheets_of(source)
    drawn = {name: find_grids(rows.read()) for name, rows in sheets.items() if _has_grids(rows)}
    tables: list[Table] = []
    if drawn:
        book = None if "" in sheets else Workbook(source, zipped=container_of(source) == "zip")
        grids = {name: (own, book.merged(name) if book else []) for name, own in drawn.items()}
        tables += tables_of_grids(source, f"{sheets[next(iter(drawn))].format} of grids", grids)
    listed: dict[str, Table] = {}
    errors = {}
    for name in [name for name in sheets if name not in drawn] if sheets else [""]:
        # With a layout, no table is refused for looking like a plate.
        options = {"sheet": name or source.options.sheet, "layout": "long"}
        try:
            table = open_table(replace(source, options=source.options.model_copy(update=options)))
            find_columns(table)
            listed[name] = table
        except InputError as error:
            errors[name] = error
    if not (tables or listed):
        raise next(iter(errors.values()))
    account.leave_out("sheet", "no grid, and no table of wells or plates", errors)
    return tables + _with_plates(listed)


def _has_grids(rows: RowSource) -> bool:
    """A table's row such as "A, 1, 2, 3" heads none."""
    return any(row_of(grid.corner) is None for grid in find_grids(first_rows(rows.read())))


def _with_plates(sheets: dict[str, Table]) -> list[Table]:
    """Sheets that are alike and name no plate are those of the plates that they are named after."""
    headers = [table.header for table in sheets.values()]
    return [
        stack([table], [{"plate": name}])
        if headers.count(table.header) > 1 and find_columns(table).plate is None
        else table
        for name, table in sheets.items()
    ]
