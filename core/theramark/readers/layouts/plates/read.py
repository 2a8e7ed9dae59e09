"""A response of plates, which needs its maps; and a map that was given as a response."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark import plates
from theramark.errors import AmbiguousFileError, InputError
from theramark.plates import WIDTH
from theramark.readers.formats.container import is_archive, unpacked
from theramark.readers.formats.rows import first_rows
from theramark.readers.formats.sheets import sheets_of
from theramark.readers.layouts import keys
from theramark.readers.layouts.doses.layout import dose_headings, has_doses
from theramark.readers.layouts.doses.read import read_doses
from theramark.readers.layouts.doses.reshaping import with_one_dose_a_row
from theramark.readers.layouts.plates.mapping.statements import PlateMap
from theramark.readers.layouts.plates.mapping.table import COLUMN_OPTIONS, SIGNAL, with_maps
from theramark.readers.layouts.plates.maps.columns import fact_headed, find_columns, well_columns
from theramark.readers.layouts.plates.maps.grids import are_map_grids
from theramark.readers.layouts.plates.maps.read import read_map, statements_in
from theramark.readers.layouts.plates.maps.words import places_of
from theramark.readers.layouts.plates.readings.files import Plates, read_plates
from theramark.readers.source import Reading, Source
from theramark.readers.tables.plates.grids import find_grids
from theramark.readers.tables.refusals import AS_MATRIX, misplaced
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import DESCRIPTIONS, DRUGS, MEASUREMENTS, Meaning
from theramark.wording import counted, joined, listed


def read_bare_plates(source: Source) -> Reading | None:
    """None for a response that is no plate reader's file. `source` is unpacked."""
    # A run records the layout "doses" of the plates that it read.
    is_mapped = source.plate_maps and source.options.layout == "doses"
    options = source.options.model_copy(update={"layout": None}) if is_mapped else source.options
    if (read := read_plates(replace(source, options=options))) is None:
        return None
    return _mapped(source, read, [], SIGNAL)


def refuse_map_grids(source: Source) -> None:
    if source.options.layout or is_archive(source):
        return
    is_map = False
    # A file that cannot be read has its own message.
    with suppress(InputError):
        sheets = sheets_of(source).items()
        is_map = are_map_grids(source, {n: find_grids(first_rows(r.read())) for n, r in sheets})
    if is_map:
        raise misplaced(source, "plate_map") from None


def read_bare_wells(table: Table) -> Reading | None:
    """For a response with one row for each well. None if it says all that they held."""
    source = table.source
    if source.options.layout not in (None, "doses") or not table.column_for(Meaning.WELL):
        return None
    if not (wells := well_columns(table)) or dose_headings(table):
        return None
    numbers = [
        column
        for column in table.outer_columns
        if table.is_numeric(column) and not table.means(column, *DESCRIPTIONS, Meaning.PLATE)
        if table.means(column, *MEASUREMENTS) or not fact_headed(column)
    ]
    has_drugs = table.column_for(*DRUGS, Meaning.WELL_TYPE)
    if not (numbers or source.options.layout or source.options.value_column):
        if has_drugs and not any(table.means(c, *MEASUREMENTS) for c in table.outer_columns):
            raise misplaced(source, "plate_map")
        return None
    is_whole = keys.line_column(table) and has_drugs and has_doses(table)
    is_bare = not (has_drugs or has_doses(table) or source.options.value_column)
    is_bare = is_bare and all(table.means(c, Meaning.SIGNAL, Meaning.VALUE) for c in numbers)
    if is_whole or not (source.plate_maps or (is_bare and numbers and _are_wells(table, wells))):
        return None
    named = [column for column in table.columns_for(*MEASUREMENTS) if column in numbers] or numbers
    if (value := table.given("value_column")) is None:
        if len(named) != 1:
            raise table.must_choose("the readings", "value_column", named or table.columns)
        value = named[0]
    own = statements_in(table, find_columns(table, [*numbers, value]))
    if len(own["well"]) != len(table) or "" in own["well"].names:
        raise InputError(f"{table.place(column=wells[0])}: each reading needs one well, as B2.")
    own["plate"] = own["plate"].map(lambda name: name or table.sheet or source.stem)
    table.account.leave_out("column", "other numbers", [c for c in numbers if c != value])
    table.account.options["value_column"] = value
    frame = pd.DataFrame({"plate": own["plate"].series(), "file": source.filename})
    frame["plate_row"], frame["plate_column"] = np.divmod(places_of(own["well"], 0), WIDTH)
    frame["value"] = table.parse_numbers(table.cells(value).names)[table.cells(value).codes]
    ends = frame.groupby("plate", sort=False)[["plate_row", "plate_column"]].max()
    sizes = {str(name): plates.plate_size(row, column) for name, row, column in ends.itertuples()}
    texts = {name: [name, source.stem] for name in sizes}
    said = pd.DataFrame({name: cells.series() for name, cells in own.items()})
    signal = table.heading(value) if table.means(value, Meaning.VIABILITY) else SIGNAL
    return _mapped(source, Plates(table.format, table.account, frame, sizes, texts), [said], signal)


def _are_wells(table: Table, columns: list[str]) -> bool:
    return len(columns) > 1 or all(map(plates.well_place, table.head(columns[0])))


def _mapped(source: Source, read: Plates, own: list[pd.DataFrame], signal: str) -> Reading:
    """`own` has what the response itself says of its wells."""
    if not source.plate_maps:
        raise AmbiguousFileError(
            f"{source.filename} looks like a plate reader's readings, of "
            f"{counted(len(read.sizes), 'plate')} ({listed(read.sizes, 3)}), and does not say "
            "what the wells held. Add a plate map (--plate-map, or plate_map in Python) with the "
            "cell line, drug and dose of each well.",
            answers=[AS_MATRIX] if len(read.sizes) == 1 or own else [],
        )
    maps = [PlateMap(source.filename, said) for said in own]
    for each in source.plate_maps:
        with unpacked(each) as plain:
            maps.append(PlateMap(each.filename, read_map(plain).table))
    table = with_maps(source, read, maps, signal)
    # The joined table's columns are none of the user's, so they are no choices.
    own_options = {name: read.account.options.get(name) for name in COLUMN_OPTIONS}
    reading = read_doses(with_one_dose_a_row(table))
    understood = reading.understanding
    options = understood.options.model_copy(update=own_options)
    choices = {name: each for name, each in understood.choices.items() if name not in own_options}
    understood = understood.model_copy(update={"options": options, "choices": choices})
    return replace(reading, understanding=understood)


def with_unused_maps(source: Source, reading: Reading) -> Reading:
    if not source.plate_maps:
        return reading
    sides = reading.table.index, reading.table.columns
    if any(len(side) > 3 and list(side) == plates.ROW_NAMES[: len(side)] for side in sides):
        raise InputError(
            f"{source.filename} looks like a plate on its side, with the letters of its rows "
            "across the top. Transpose it, so that A, B, C run down and 1, 2, 3 across."
        )
    warning = (
        f"No use is made of {joined([each.filename for each in source.plate_maps])}: a plate map "
        "is for readings of wells whose cell line, drug or dose the response does not give."
    )
    warnings = [*reading.understanding.warnings, warning]
    return replace(
        reading, understanding=reading.understanding.model_copy(update={"warnings": warnings})
    )
