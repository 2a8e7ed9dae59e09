"""Each reading of each plate in one file, as numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.plates import SHAPES, WELL_NAMES, WIDTH
from theramark.readers import limits
from theramark.readers.formats.rows import BOUNDARY, Row, RowSource
from theramark.readers.formats.workbook import UNCALCULATED
from theramark.readers.layouts.plates.readings.instruments import Label, labels_of
from theramark.readers.layouts.plates.readings.titles import names_a_map
from theramark.readers.source import Source
from theramark.readers.tables.plates.finding import SOFTMAX, TECAN, instrument_of, readings_among
from theramark.readers.tables.plates.grids import Grid, find_grids
from theramark.readers.tables.plates.unlettered import NO_READING, are_readings, looks_read
from theramark.readers.tables.table import not_a_number
from theramark.readers.text.numbers import NumberStyle, infer_style, is_missing, parse_cells
from theramark.wording import quoted

# An instrument's own text may be this long before its first plate.
_FIRST_ROWS, _FIRST_CHARACTERS = 400, 300_000


@dataclass(frozen=True, eq=False)
class Scan:
    """One reading of one plate. `places` number its wells along the rows of the largest plate."""

    file: Source
    sheet: str
    format: str
    label: Label
    size: int
    places: IntArray
    values: FloatArray
    # What stands in the wells that have no number, by their position in `places`.
    words: dict[int, str]
    # Why it cannot be used. That matters only if it is the reading that is wanted.
    fault: InputError | None
    # Whether the file ends with it, and it has fewer rows than its plate.
    ends_early: bool

    @property
    def place(self) -> str:
        return place_of(self.file, self.sheet)

    def well(self, at: int) -> str:
        return WELL_NAMES[int(self.places[at])]


@dataclass(frozen=True)
class Sheet:
    """`maps` has the first rows of the grids that say what the wells held."""

    scans: list[Scan]
    maps: list[int]
    # The first rows of whatever else has the look of readings.
    unread: list[int]


def place_of(file: Source, sheet: str) -> str:
    return f"{file.filename}, sheet {quoted(sheet)}" if sheet else file.filename


def opening_rows(rows: RowSource) -> list[Row]:
    found, size = [], 0
    for row in islice((row for row in rows.read() if not row.is_blank), _FIRST_ROWS):
        found.append(row)
        if (size := size + len(row.text)) > _FIRST_CHARACTERS:
            break
    return found


def scans_of(file: Source, sheet: str, source: RowSource) -> Sheet:
    """A sheet that does not start with a plate is not read further."""
    rows = opening_rows(source)
    instrument = instrument_of(rows)
    grids = readings_among(rows, has_map=bool(file.plate_maps))
    is_whole = len(rows) < _FIRST_ROWS and sum(len(r.text) for r in rows) <= _FIRST_CHARACTERS
    if not is_whole and (grids or instrument):
        rows = _all_rows(file, source)
        grids = readings_among(rows, has_map=bool(file.plate_maps))
    if not grids:
        return Sheet([], [grid.start[0] for grid in find_grids(rows)][:1] if is_whole else [], [])
    are_read = [are_readings(list(chain(*grid.cells))) for grid in grids]
    has_words = not all(are_read) and not instrument
    is_map = [
        not is_read or _is_of_doses(grid, sheet, has_words=has_words, instrument=instrument)
        for grid, is_read in zip(grids, are_read, strict=True)
    ]
    maps = [grid.start[0] for grid, own in zip(grids, is_map, strict=True) if own]
    taken = set(chain.from_iterable({g.start: g.row_numbers for g in grids}.values()))
    taken |= {n for g in grids if len(g.row_numbers) <= len(g.rows) for n in g.row_numbers}
    text = [row for row in rows if row.number not in taken]
    grids = [grid for grid, own in zip(grids, is_map, strict=True) if not own]
    if not grids:
        return Sheet([], maps, [])
    _require_whole(place_of(file, sheet), instrument, grids, rows, source)
    style = _style(file, grids, source.separator)
    format = instrument or (TECAN if grids[0].corner == "<>" else "")
    scans = [
        _scan(
            file, sheet, format, grid, label, style, is_last=rows[-1].number == grid.row_numbers[-1]
        )
        for grid, label in zip(grids, labels_of(instrument, grids, text), strict=True)
    ]
    heads = {grid.start[0] for grid in grids} | set(maps)
    unread = [] if instrument else [r.number for r in text if r.number not in heads and _is_full(r)]
    return Sheet(list(_with_calculated_marked(scans)), maps, unread)


def _all_rows(file: Source, source: RowSource) -> list[Row]:
    rows, cells = [], 0
    for row in source.read():
        if not row.is_blank:
            rows.append(row)
            # In a list, a well takes a row of about four cells.
            limits.check_wells(file.filename, cells := cells + max(row.width - 3, 1))
    return rows


def _is_full(row: Row) -> bool:
    return row.width > 5 and sum(map(looks_read, row.cells)) > 5


def _is_of_doses(grid: Grid, sheet: str, *, has_words: bool, instrument: str) -> bool:
    """By its title, or because a few numbers recur among or beside the words of a map."""
    if any(
        map(names_a_map, (grid.label, grid.corner, grid.title, *([] if instrument else [sheet])))
    ):
        return True
    cells = list(filter(None, chain(*grid.cells)))
    if instrument or len(distinct := set(cells)) > len(cells) / 3:
        return False
    return has_words or any(not looks_read(cell) and not is_missing(cell) for cell in distinct)


def _require_whole(
    place: str, instrument: str, grids: Sequence[Grid], rows: Sequence[Row], source: RowSource
) -> None:
    last, end = grids[-1], rows[-1]
    own = [row for row in rows[-40:-1] if row.number in last.row_numbers[-40:]]
    is_text = source.separator is not None
    if end.number == last.row_numbers[-1]:
        before = own or rows[-2:-1]
        is_cut = is_text and bool(before) and all(end.width < row.width for row in before)
        is_cut |= instrument == SOFTMAX and rows[0].text.startswith("##")
    else:
        # A header with nothing under it.
        is_cut = _is_full(end) and end.text == next(
            (row.text for row in rows if row.number == last.start[0] < last.row_numbers[0]), None
        )
    if is_cut:
        raise cut_off(f"{place}, row {end.number}")
    for grid in grids:
        if grid.stray:
            start = " ".join(grid.stray.start.replace(BOUNDARY, " ").split()[:3])
            raise InputError(
                f"{place}, row {grid.stray.number}: the row that starts {quoted(start)} does not "
                "fit its plate. Check its letter or well, and that no row is missing or repeated."
            )


def cut_off(place: str) -> InputError:
    return InputError(
        f"{place}: the file ends in the middle of a plate. Export or copy it again. If the rest "
        "of the plate was not read, add its rows with empty cells."
    )


def _style(file: Source, grids: Sequence[Grid], separator: str | None) -> NumberStyle:
    if mark := file.options.decimal_mark:
        return NumberStyle(mark, point_is_decimal=mark == "point")
    some = [cell for grid in grids[:: 1 + len(grids) // 8] for row in grid.cells for cell in row]
    has_marks = re.search("[.,]", "".join(some))
    return infer_style([[cell] for cell in some], separator) if has_marks else NumberStyle()


def _scan(
    file: Source,
    sheet: str,
    format: str,
    grid: Grid,
    label: Label,
    style: NumberStyle,
    *,
    is_last: bool,
) -> Scan:
    texts = list(chain(*grid.cells))
    places = (np.asarray(grid.rows)[:, None] * WIDTH + np.asarray(grid.columns)).ravel()
    if "" in texts:
        places, texts = places[list(map(bool, texts))], list(filter(None, texts))
    values, others = parse_cells(pa.array(texts, pa.string()), style)
    words = {at: texts[at] for at in np.flatnonzero(np.isnan(values)).tolist()}
    ends_early = is_last and len(grid.rows) > 1 and grid.rows[0] == 0
    ends_early &= grid.rows[-1] + 1 < _height(grid)
    scan = Scan(file, sheet, format, label, grid.size, places, values, words, None, ends_early)
    for at in others.tolist():
        text = texts[at]
        if text == UNCALCULATED or (re.search(r"\d", text) and not NO_READING.fullmatch(text)):
            place = f"{scan.place}, well {scan.well(at)} of the plate from row {grid.start[0]}"
            return replace(scan, fault=not_a_number(place, text))
    return scan


def _height(grid: Grid) -> int:
    """Of the smallest plate that has the grid's columns."""
    return next(rows for rows, columns in SHAPES.values() if columns > grid.columns[-1])


def _with_calculated_marked(scans: Sequence[Scan]) -> Iterator[Scan]:
    """A grid that is the one before it on another scale was worked out from it."""
    source = scans[0]
    yield source
    for scan in scans[1:]:
        if not scan.label.is_calculated and _is_rescaled(scan, source):
            label = replace(source.label, says="", readout="rescaled", is_calculated=True)
            yield replace(scan, label=label)
        else:
            yield scan
            source = source if scan.label.is_calculated else scan


def _is_rescaled(scan: Scan, source: Scan) -> bool:
    if scan.format or not np.array_equal(scan.places, source.places):
        return False
    both = np.array([scan.values, source.values])
    both = both[:, np.isfinite(both).all(axis=0)]
    if both.shape[1] < SHAPES[96][1]:
        return False
    least, most = np.sort(np.ptp(both, axis=1))
    return bool(0 < 10 * least < most and abs(np.corrcoef(both)[0, 1]) > 0.9999)
