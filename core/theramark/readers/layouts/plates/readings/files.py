"""Files of bare readings, as plate readers save them, to one row for each well."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.plates import ROW_NAMES, WIDTH
from theramark.readers import limits
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.container import documents_in, is_archive, members, unpacked
from theramark.readers.formats.rows import RowSource
from theramark.readers.formats.sheets import ALL_SHEETS, sheets_of
from theramark.readers.layouts.plates.readings.readouts import names_of, one_scan_a_plate, texts_of
from theramark.readers.layouts.plates.readings.scans import (
    Scan,
    cut_off,
    opening_rows,
    place_of,
    scans_of,
)
from theramark.readers.layouts.plates.readings.titles import names_a_map
from theramark.readers.source import Source
from theramark.readers.tables.account import Account
from theramark.readers.text.numbers import is_missing, is_number
from theramark.wording import counted, joined, listed

# An archive that starts with this many other files is one of tables.
_FILES_TRIED = 3
# Without its rim, a plate of 96 wells has this many.
_FEWEST_ROWS_OF_PLATE = 6


@dataclass(frozen=True, eq=False)
class Plates:
    """`wells` has `plate`, `plate_row` and `plate_column` (from 0), `value` and `file`.

    A well that was read but gave no number, such as OVRFLW, has the value NaN. `sizes` has each
    plate's number of wells. `texts` has what else a plate goes by, any of which may name its cell
    line: its barcode, title, sheet, file and folder, the most particular first.
    """

    format: str
    account: Account
    wells: pd.DataFrame
    sizes: Mapping[str, int]
    texts: Mapping[str, Sequence[str]]


def read_plates(source: Source) -> Plates | None:
    """None for a file that holds anything but bare readings of plates.

    A source that is already unpacked is not unpacked again.
    """
    if source.role != "response" or source.options.layout is not None:
        return None
    account = Account()
    with unpacked(source) as plain:
        scans = (_scans_in_archive if is_archive(plain) else _scans_in_file)(plain, account)
    if not scans:
        return None
    scans = one_scan_a_plate(source, scans, account)
    plates = dict(zip(names_of(scans), scans, strict=True))
    _check(plates, account)
    formats = dict.fromkeys(scan.format for scan in scans if scan.format)
    return Plates(
        format=f"{joined(list(formats))} plates" if formats else "Plates",
        account=account,
        wells=_wells(plates),
        sizes={name: scan.size for name, scan in plates.items()},
        texts={name: texts_of(scan) for name, scan in plates.items()},
    )


def _scans_in_archive(source: Source, account: Account) -> list[Scan]:
    scans: list[Scan] = []
    others, maps, wells = [], [], 0
    given = {PurePosixPath(each.filename).name for each in source.plate_maps}
    with members(source) as files:
        for file in files:
            if own := _scans_in_file(file, account):
                scans += own
                wells += sum(len(scan.places) for scan in own)
                limits.check_wells(source.filename, wells)
            elif PurePosixPath(file.filename).name in given:
                maps.append(file.filename)
            else:
                others.append(file.filename)
            if not scans and len(others) == _FILES_TRIED:
                break
    if scans and others:
        raise InputError(
            f"{source.filename} has plates, but no readings were found in {listed(others)}. "
            "Give a plate map as a plate map, and remove any other file."
        )
    account.leave_out("file", "the plate map", maps)
    account.leave_out("file", "no table", documents_in(source))
    return scans


def _scans_in_file(file: Source, account: Account) -> list[Scan]:
    """A workbook that has a table too is read as that, unless it comes with a plate map."""
    try:
        sources = sheets_of(file)
    except InputError:
        # A sheet that cannot be read is no reason to refuse a table on another.
        if file.plate_maps:
            raise
        return []
    if file.options.sheet not in (None, ALL_SHEETS, *sources) and not file.plate_maps:
        return []
    sheets = {name: scans_of(file, name, rows) for name, rows in sources.items()}
    scans = [scan for sheet in sheets.values() for scan in sheet.scans]
    rest = [name for name, sheet in sheets.items() if not sheet.scans]
    if not scans:
        return []
    tables = [
        n for n in rest if not (sheets[n].maps or names_a_map(n)) and _has_numbers(sources[n])
    ]
    if tables and not file.plate_maps:
        return []
    account.leave_out("sheet", f"no plate's readings, in {file.filename}", rest)
    if tables:
        account.warnings.append(
            f"{file.filename} has numbers that are not laid out as plates, and are not read, in "
            f"the sheet {listed(tables)}."
        )
    for name, sheet in sheets.items():
        if sheet.scans and sheet.maps and not sheet.scans[0].format:
            account.notes.append(
                f"{place_of(file, name)}: a map, and no reading, starts in row "
                f"{joined([str(row) for row in dict.fromkeys(sheet.maps)])}."
            )
        account.leave_out("row", f"in no plate, in {place_of(file, name)}", rows=sheet.unread)
        if len(sheet.unread) >= _FEWEST_ROWS_OF_PLATE:
            account.warnings.append(
                f"{place_of(file, name)} has numbers that are not read, from row "
                f"{sheet.unread[0]} on. If they are a plate, letter its rows from A and number its "
                "columns from 1."
            )
    return scans


def _has_numbers(rows: RowSource) -> bool:
    return sum(any(map(is_number, row.cells[1:60])) for row in opening_rows(rows)) > 5


def _check(plates: Mapping[str, Scan], account: Account) -> None:
    """Refuse what is damaged, and report the wells that have no number."""
    whole = {scan.size for scan in plates.values() if not scan.ends_early}
    lowest = max(int(scan.places[-1]) // WIDTH for scan in plates.values())
    wells, copies = defaultdict(list), defaultdict(list)
    for name, scan in plates.items():
        last = int(scan.places[-1]) // WIDTH
        if scan.fault:
            raise scan.fault
        if scan.ends_early and scan.size in whole and last < lowest:
            raise cut_off(f"{scan.place}, after the plate's row {ROW_NAMES[last]}")
        for at, word in scan.words.items():
            wells["" if is_missing(word) else word].append(f"{name}:{scan.well(at)}")
        copies[scan.values.tobytes()].append(name)
    if short := [name for name, scan in plates.items() if scan.ends_early]:
        account.warnings.append(
            f"The file ends before the last row of the plate {listed(short)}. Check that it was "
            "not cut off."
        )
    account.leave_out("well", "no reading", wells.pop("", []))
    if marked := [well for own in wells.values() for well in own]:
        account.leave_out("well", f"{listed(wells, 3)} in place of a number", marked)
        account.warnings.append(
            f"The instrument gave no number for {counted(len(marked), 'well')}, but "
            f"{listed(wells, 3)}. If the brightest wells overflowed, read again at a lower gain."
        )
    if twice := next((names for names in copies.values() if len(names) > 1), None):
        account.warnings.append(
            f"The plates {listed(twice)} have the same reading in every well. If one is a copy, "
            "leave it out."
        )


def _wells(plates: Mapping[str, Scan]) -> pd.DataFrame:
    scans = plates.values()
    codes = np.repeat(np.arange(len(plates)), [len(scan.places) for scan in scans])
    names = Cells(codes, list(plates))
    rows, columns = np.divmod(np.concatenate([scan.places for scan in scans]), WIDTH)
    return pd.DataFrame(
        {
            "plate": names.series(),
            "plate_row": rows,
            "plate_column": columns,
            "value": np.concatenate([scan.values for scan in scans]),
            "file": names.renamed(scan.file.filename for scan in scans).series(),
        }
    )
