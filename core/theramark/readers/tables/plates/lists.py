"""Lists of wells and their readings that say nothing of what the wells held, as grids.

`is_sure` says that the rows are known to be of plates, whatever their headings.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from theramark.plates import ROW_NAMES, WIDTH, row_name, well_place
from theramark.readers.formats.rows import Row
from theramark.readers.tables.plates.grids import Grid, titles_of
from theramark.readers.tables.plates.unlettered import are_readings
from theramark.readers.text.vocabulary import IDENTIFIERS, LINES, Meaning, means

_Place = tuple[int, int]
_PLACE_OF = {
    name: (row, column)
    for row, letter in enumerate(ROW_NAMES)
    for column in range(WIDTH)
    for name in (f"{letter}{column + 1}", f"{letter}{column + 1:02}")
}
_FEWEST_WELLS = 6
_FIRST_COLUMNS = 12
_WELL_HEADING = re.compile(r"<>|wells?( ?(positions?|pos\.?|names?|ids?))?|cycle n.*", re.I)
_ROW_HEADING, _COLUMN_HEADING = (re.compile(f"(well ?)?{w}", re.I) for w in ("row", "col(umn)?"))
# These tell the reads of one plate apart.
_READ = re.compile(r"(cycle|time|(plate ?)?repeat|read|wavelength|label|channel)\b[^:]*", re.I)
_ASIDE = re.compile(
    r"temp|t°|meas ?time|time \[ms|date|st ?dev|std|cv\b|conc/dil|group|flash", re.I
)


@dataclass(frozen=True)
class _Columns:
    """The positions of the columns that name the plate, that name the read, and of the values."""

    plate: list[int]
    read: list[int]
    values: list[int]


def wells_down(rows: Sequence[Row], *, is_sure: bool, by_instrument: bool) -> Iterator[Grid]:
    """Lists with a row for each well. `rows` are those that are not blank."""
    at = 0
    while at < len(rows):
        if not (where := _well_columns(rows, at)):
            at += 1
            continue
        top, body, places = at, [], []
        while at < len(rows) and (place := _place(cells := rows[at].cells, where)):
            body.append(cells)
            places.append(place)
            at += 1
        at = max(at, top + 1)
        distinct = set(places)
        if len(distinct) < _FEWEST_WELLS:
            continue
        width = max(map(len, body))
        body = [cells + [""] * (width - len(cells)) for cells in body]
        start, headings = _headings(rows, top, where[0], width)
        is_named = len(where) == 2 or bool(_WELL_HEADING.fullmatch(headings[where[0]]))
        is_named |= means(headings[where[0]], Meaning.WELL)
        # Compounds may have codes such as A1.
        is_plain = sum(map(bool, body[0])) == 2 and len({row for row, _ in distinct}) > 1
        if not is_named and (means(headings[where[0]], *IDENTIFIERS) or not (is_sure or is_plain)):
            continue
        if not (columns := _columns(headings, body, where, by_instrument=by_instrument)):
            continue
        # A list that is broken off by a mistyped well would lose all the wells after it.
        after = rows[at : at + 2]
        is_broken = len(after) == 2 and after[0].number == rows[at - 1].number + 1
        is_broken = is_broken and are_readings([after[0].padded(width)[c] for c in columns.values])
        is_broken = is_broken and _place(after[1].cells, where) is not None
        like = Grid(
            *([], [], []),
            row_numbers=[row.number for row in rows[start:at]],
            start=(rows[start].number, 0),
            titles=titles_of(rows[max(start - 4, 0) : start]),
            corner=headings[where[0]],
            stray=after[0] if is_broken and not _is_header(after[0], where) else None,
        )
        yield from _grids_of_list(like, headings, body, places, columns)


def _is_header(row: Row, where: Sequence[int]) -> bool:
    return bool(_WELL_HEADING.fullmatch(row.padded(where[0] + 1)[where[0]]))


def wells_across(rows: Sequence[Row], *, is_sure: bool) -> Iterator[Grid]:
    """Lists with a column for each well, and a row for each plate or each read."""
    for at, header in enumerate(rows):
        headings = header.cells if header.width >= _FEWEST_WELLS else []
        if sum(heading in _PLACE_OF for heading in headings[:_FIRST_COLUMNS]) < 3:
            continue
        wells = {c: _PLACE_OF[name] for c, name in enumerate(headings) if name in _PLACE_OF}
        margin = headings[: min(wells)]
        reads = [c for c, name in enumerate(margin) if _READ.fullmatch(name)]
        plates = [c for c, name in enumerate(margin) if means(name, Meaning.PLATE, *LINES)]
        is_plain = all(not name or _READ.match(name) or _ASIDE.match(name) for name in margin)
        if len(set(wells.values())) < max(len(wells), _FEWEST_WELLS) or not (
            is_sure or is_plain or all(means(name, Meaning.PLATE) for name in margin)
        ):
            continue
        for below in range(at + 1, len(rows)):
            row, cells = rows[below], rows[below].padded(len(headings))
            first = cells[0] if margin and not margin[0] else ""
            is_name = bool(first) and not first[0].isdigit()
            if not are_readings([cells[c] for c in wells]) or (is_name and not is_sure):
                break
            like = Grid(
                *([], [], []),
                row_numbers=[row.number],
                start=(header.number, 0),
                titles=titles_of(rows[max(at - 4, 0) : at]),
                corner="".join(margin[-1:]),
                label=_read_name(margin, cells, reads[:1]) or ("" if is_name else first),
                names=[cells[c] for c in plates] or ([first] if is_name else []),
            )
            yield _grid(like, {place: cells[c] for c, place in wells.items()})


def _well_columns(rows: Sequence[Row], at: int) -> list[int]:
    """The column of wells, or those of their rows and columns, if a list starts in this row."""
    cells = rows[at].cells[:_FIRST_COLUMNS]
    above = rows[at - 1].cells[:_FIRST_COLUMNS] if at else []
    wells = [c for c, cell in enumerate(cells) if cell.upper() in _PLACE_OF]
    if wells:
        # A plate may be called P1.
        headed = [c for c in wells if c < len(above) and means(above[c], Meaning.WELL)]
        below = rows[at + 1].padded(_FIRST_COLUMNS) if at + 1 < len(rows) else cells
        return (headed or [c for c in wells if below[c] != cells[c]])[:1] or _pair(above)
    return _pair(above)


def _pair(headings: Sequence[str]) -> list[int]:
    found = [
        next((c for c, heading in enumerate(headings) if pattern.fullmatch(heading)), -1)
        for pattern in (_ROW_HEADING, _COLUMN_HEADING)
    ]
    return [] if -1 in found else found


def _place(cells: Sequence[str], where: Sequence[int]) -> _Place | None:
    if len(cells) <= max(where):
        return None
    name = cells[where[0]]
    if len(where) == 2:
        name = row_name(name) + cells[where[1]]
    return _PLACE_OF.get(name) or well_place(name)


def _headings(rows: Sequence[Row], top: int, well: int, width: int) -> tuple[int, list[str]]:
    """The header's position and its cells. Tecan puts times and temperatures under it."""
    for at in range(top - 1, max(top - 4, -1), -1):
        cells = rows[at].padded(width)
        if cells[well].lower().startswith("cycle"):
            return at, [f"Cycle {cell}" if cell.isdecimal() else cell for cell in cells]
        if _WELL_HEADING.fullmatch(cells[well]):
            return at, cells
    is_headed = top > 0 and any(rows[top - 1].padded(width)[well + 1 :])
    return (top - 1, rows[top - 1].padded(width)) if is_headed else (top, [""] * width)


def _columns(
    headings: Sequence[str],
    body: Sequence[Sequence[str]],
    where: Sequence[int],
    *,
    by_instrument: bool,
) -> _Columns | None:
    """None for a table that says what its wells held, which no instrument knows."""
    columns = _Columns([], [], [])
    some = body[:: 1 + len(body) // 200]
    for at, heading in enumerate(headings):
        cells = [row[at] for row in some if row[at]]
        if at in where or not cells or _ASIDE.match(heading) or means(heading, Meaning.WELL):
            continue
        repeats = len(set(cells)) <= len(cells) / _FEWEST_WELLS
        if means(heading, Meaning.PLATE, Meaning.REPLICATE) and not _READ.fullmatch(heading):
            columns.plate.append(at)
        elif means(heading, *IDENTIFIERS, Meaning.DOSE):
            if not by_instrument:
                return None
        elif repeats and _READ.fullmatch(heading) and not re.search(r"\d", heading):
            columns.read.append(at)
        elif are_readings(cells):
            columns.values.append(at)
        elif not by_instrument:
            return None
    return columns if columns.values else None


def _grids_of_list(
    like: Grid,
    headings: Sequence[str],
    body: Sequence[Sequence[str]],
    places: Sequence[_Place],
    columns: _Columns,
) -> Iterator[Grid]:
    """One for each plate, read and column of values. A well that recurs is of a further read."""
    reads = [c for c in columns.read if len({row[c] for row in body}) > 1]
    keys = [*columns.plate, *reads]
    groups: defaultdict[tuple[str, ...], list[dict[_Place, Sequence[str]]]] = defaultdict(list)
    for row, place in zip(body, places, strict=True):
        passes = groups[tuple([row[c] for c in keys])]
        if not passes or place in passes[-1]:
            passes.append({})
        passes[-1][place] = row
    for passes in groups.values():
        for wells in passes:
            first = next(iter(wells.values()))
            names = [_plate_name(headings[c], first[c]) for c in columns.plate]
            for at in columns.values:
                label = f"{headings[at]} {_read_name(headings, first, reads)}".strip()
                texts = {place: row[at] for place, row in wells.items()}
                yield _grid(replace(like, label=label, names=names), texts)


def _plate_name(heading: str, cell: str) -> str:
    return f"{heading} {cell}" if means(heading, Meaning.REPLICATE) and cell.isdecimal() else cell


def _read_name(headings: Sequence[str], cells: Sequence[str], reads: Sequence[int]) -> str:
    return " ".join(f"{headings[at]} {cells[at]}" for at in reads).replace(" Nr.", "")


def _grid(like: Grid, texts: Mapping[_Place, str]) -> Grid:
    rows, columns = (sorted(set(side)) for side in zip(*texts, strict=True))
    cells = [[texts.get((row, column), "") for column in columns] for row in rows]
    return replace(like, rows=rows, columns=columns, cells=cells)
