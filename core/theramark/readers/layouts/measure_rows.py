"""A table whose rows hold several measures, which a column or the blocks' titles name."""

from dataclasses import replace

from theramark.readers.tables.stacking import with_column
from theramark.readers.tables.table import Table
from theramark.readers.text.labels import unit_in
from theramark.readers.text.measures import measure_key
from theramark.readers.text.vocabulary import Meaning


def with_one_measure(table: Table) -> Table:
    """The rows of the user's measure or else the best, with its name as the table's title."""
    # In the first column, measures are a matrix's rows.
    named = [column for column in table.columns_for(Meaning.MEASURE) if column != table.columns[0]]
    if not named:
        return table
    cells = table.cells(named[0]).filled_down()
    keys = {name: key for name in cells.names if (key := measure_key(name))}
    asked = measure_key(table.options.measure or "")
    best = min(keys, key=lambda name: (not asked or keys[name][1] != asked[1], keys[name], name))
    same = {name for name in keys if keys[name] == keys[best]}
    table.account.use(named[0])
    kept = cells.where(same.__contains__)
    table = table.without(~kept, f"another measure than {best}")
    units = cells.take(kept).map(unit_in)
    if len(units.names) > 1:
        table = with_column(table, "unit", units)
    return replace(table, titles=[*table.titles, [best]])
