"""The plates and wells that the rows of a plate map are about."""

import numpy as np

from theramark import plates
from theramark.arrays import IntArray
from theramark.errors import InputError
from theramark.plates import WELL_NAMES
from theramark.readers import limits
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts import keys
from theramark.readers.layouts.plates.maps.columns import MapColumns
from theramark.readers.layouts.plates.maps.words import places_in
from theramark.readers.tables.table import Table
from theramark.wording import quoted


def statement_places(table: Table, columns: MapColumns) -> tuple[IntArray, Cells, Cells]:
    """Each statement's row in the table, its plate and its well. A range gives several."""
    texts, names = _well_texts(table, columns), table.use(columns.plate)
    if not table.well_of and "" not in texts.names and keys.are_group_labels(names):
        table.account.notes.append("Each plate's name holds for the rows below it.")
        names = names.filled_down()
    places, count = [], 0
    for code, text in enumerate(texts.names):
        if (own := places_in(text) if text else [len(WELL_NAMES)]) is None:
            place = table.place(int(np.argmax(texts.codes == code)), columns.wells[0])
            raise InputError(
                f"{place}: {quoted(text)} is no well. Write a well as B2, and a range as B2:G11."
            )
        places.append(own)
        _check_count(table, count := count + len(own))
    lengths = np.array(list(map(len, places)))
    repeats = lengths[texts.codes]
    _check_count(table, count := int(repeats.sum()))
    rows = np.repeat(np.arange(len(table)), repeats)
    within = np.arange(count) - (repeats.cumsum() - repeats)[rows]
    codes = np.concatenate(places)[(lengths.cumsum() - lengths)[texts.codes[rows]] + within]
    return rows, names.take(rows), Cells(codes, [*WELL_NAMES, ""]).take(slice(None))


def _check_count(table: Table, count: int) -> None:
    if count > limits.MAX_WELLS:
        raise InputError(
            f"{table.filename} lists over {limits.MAX_WELLS:,} wells, which is the limit. Give "
            "what the plates share once, in rows without a plate."
        )


def _well_texts(table: Table, columns: MapColumns) -> Cells:
    if len(columns.wells) == 2:
        rows, across = map(table.use, columns.wells)
        if "" in rows.names and "" not in across.names:
            rows = keys.filled_runs(rows)
        return rows.join(across, _from_row_and_column)
    texts = table.use(next(iter(columns.wells), None))
    if not (given := list(filter(None, texts.names))) or not all(map(str.isdecimal, given)):
        return texts
    raise InputError(
        f"{table.place(column=columns.wells[0])}: the wells are numbered, which does not say "
        'whether along rows or down columns. Name them as A1, or give "Row" and "Column".'
    )


def _from_row_and_column(rows: str, columns: str) -> str:
    """Either may be a range, as in B-G and 2-11."""
    down, across = (text.replace(":", "-").replace("–", "-").split("-") for text in (rows, columns))
    first, last = (f"{plates.row_name(down[at].strip())}{across[at].strip()}" for at in (0, -1))
    return first if first == last else f"{first}:{last}"
