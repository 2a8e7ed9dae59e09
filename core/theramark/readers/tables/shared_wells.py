"""Combinations that a publisher writes as two rows of one well, as one row with a second drug."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from theramark.arrays import BoolArray
from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.formats.rows import HeldBody
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import DRUGS, Meaning

_PARTNER, _PARTNER_DOSE = "second drug", "second dose"


def with_rows_paired(table: Table, is_shared: BoolArray, well: Sequence[str]) -> Table:
    """`is_shared` marks the rows of combinations, and the columns `well` say where each is."""
    shared = np.flatnonzero(is_shared)
    wells = groups_of(*(table.cells(column).take(shared) for column in well))
    is_pair = np.bincount(wells)[wells] == 2
    first, second = shared[is_pair][np.argsort(wells[is_pair], kind="stable")].reshape(-1, 2).T
    rows = np.arange(len(table))
    is_other, is_second = np.isin(rows, shared[~is_pair]), np.isin(rows, second)
    table.report(is_other, "a combination, but not of two drugs")
    if first.size:
        drug, *ids = map(table.cells, table.columns_for(*DRUGS))
        drug = drug.join(ids[0], lambda name, id: name or id) if ids else drug
        dose = table.cells(table.columns_for(Meaning.DOSE)[0])
        added = {}
        for heading, cells in ((_PARTNER, drug), (_PARTNER_DOSE, dose)):
            codes = np.zeros(len(table), dtype=np.int32)
            codes[first] = cells.codes[second] + 1
            names = Cells.of(["", *cells.names])
            added[heading] = Cells(names.codes[codes], names.names).take(slice(None))
        table = _with_columns(table, added, example=int(first[0]))
        table = table.with_meanings(
            {_PARTNER: Meaning.PARTNER, _PARTNER_DOSE: Meaning.PARTNER_DOSE}
        )
    if (is_other | is_second).all():
        raise table.nothing_left()
    return table.only(~(is_other | is_second))


def _with_columns(table: Table, added: Mapping[str, Cells], example: int) -> Table:
    """The row `example` joins the sample, whose own rows may all be empty in the new columns."""
    columns = [table.raw(column) for column in table.columns]
    for cells in added.values():
        coded = pa.DictionaryArray.from_arrays(cells.codes.astype(np.int32), pa.array(cells.names))
        columns.append(pa.chunked_array([coded]))
    sample = [[*row, *[""] * len(added)] for row in table.sample]
    return replace(
        table,
        header=[*table.header, *added],
        sample=[*sample, [str(column[example].as_py()).strip() for column in columns]],
        body=HeldBody(columns, table.body.row_numbers),
        positions=list(range(len(columns))),
    )
