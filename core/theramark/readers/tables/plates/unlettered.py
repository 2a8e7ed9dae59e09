"""Grids of numbers that lack their letters or column numbers, and are known by their shape."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from theramark.plates import ROW_NAMES, SHAPES
from theramark.readers.formats.rows import Row
from theramark.readers.tables.plates.grids import Grid, is_header, numbered_columns, titles_of
from theramark.readers.text.numbers import is_missing

# What instruments write for a well that they could not read, or that the user masked.
NO_READING = re.compile(
    r"ovrflw|over(flow)?|#?sat(urated)?|#low|under|range\?|path\?|error|invalid|mask(ed)?|missed"
    r"|\?+|\*.*|.*\*|[<>].*",
    re.I,
)
_NUMBER = re.compile(r"""[-+−='"]*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?[%"]?""", re.I)
_HEIGHT_OF = {columns: rows for size, (rows, columns) in SHAPES.items() if size >= 96}


def looks_read(text: str) -> bool:
    """Whether a cell is a number, or stands in for one."""
    return bool(_NUMBER.fullmatch(text) or NO_READING.fullmatch(text))


def are_readings(cells: Sequence[str]) -> bool:
    """Whether most of what the cells say is numbers."""
    said = [cell for cell in cells if cell and not is_missing(cell)]
    some = said[:: 1 + len(said) // 25]
    return 2 * sum(map(looks_read, some)) > len(some)


def under_numbers(rows: Sequence[Row]) -> Iterator[Grid]:
    """Grids with column numbers alone. `rows` are those that are not blank.

    SoftMax Pro writes the temperature beside the first row of each read, and its time before that.
    """
    for at, header in enumerate(rows[:-1]):
        if f"11{header.separator}12" not in header.text:
            continue
        runs = [(p, c) for p, c in numbered_columns(header.cells) if len(c) in _HEIGHT_OF]
        if not runs or runs[0][1][0]:
            continue
        first, height = runs[0][0], _HEIGHT_OF[len(runs[0][1])]
        corner = "".join(header.cells[first - 1 : first])
        is_timed = corner.startswith("Temp")
        if any(header.cells[:first]) and not is_timed:
            continue
        for top, own, following in _reads(rows, at, first, height, is_timed=is_timed):
            for start, columns in runs:
                yield Grid(
                    rows=[row.number - top for row in own],
                    columns=columns,
                    cells=[row.padded(start + len(columns))[start:] for row in own],
                    row_numbers=[row.number for row in own],
                    start=(top - 1, start),
                    titles=titles_of(rows[max(at - 4, 0) : at]),
                    corner=corner,
                    label=own[0].cells[0] if is_timed and first > 1 else "",
                    stray=following,
                )


def _reads(
    rows: Sequence[Row], header: int, first: int, height: int, *, is_timed: bool
) -> Iterator[tuple[int, list[Row], Row | None]]:
    """The number of each read's top row, its rows, and any that goes on beyond the plate."""

    def belongs(row: Row, *, is_top: bool) -> bool:
        margin, cells = row.cells[:first], row.cells[first:]
        if is_timed and is_top and any(margin):
            return looks_read(margin[-1])
        return not any(margin) and are_readings(cells) and not is_header(cells)

    at, top = header + 1, rows[header].number + 1
    while True:
        own: list[Row] = []
        while at < len(rows) and rows[at].number < top + height:
            if not belongs(rows[at], is_top=not own):
                break
            own.append(rows[at])
            at += 1
        goes_on = at < len(rows) and belongs(rows[at], is_top=False)
        is_beyond = goes_on and rows[at].number <= top + height + 1
        if not own or (not is_timed and (is_beyond or len(own) < height * 3 / 4)):
            return
        yield top, own, rows[at] if is_beyond else None
        if not is_timed or goes_on or at == len(rows) or not belongs(rows[at], is_top=True):
            return
        top = rows[at].number


def without_numbers(rows: Sequence[Row], taken: set[int]) -> Iterator[Grid]:
    """Rows of numbers that are as wide as a plate, with or without letters, under no header.

    One that is not as high as a plate has its last row as `stray`.
    """

    def run_of(at: int) -> int | None:
        row = rows[at]
        if row.number in taken or row.width < min(_HEIGHT_OF):
            return None
        filled = list(filter(None, row.cells[:100]))
        filled = filled[1:] if filled and filled[0].upper() in ROW_NAMES else filled
        is_read = len(filled) > 5 and all(looks_read(c) or is_missing(c) for c in filled)
        return row.number - at if is_read else None

    for run, places in groupby(range(len(rows)), run_of):
        own = [rows[at] for at in places]
        if run is None or len(own) < 2:
            continue
        above = rows[max(own[0].number - run - 4, 0) : own[0].number - run]
        filled = [at for row in own for at, cell in enumerate(row.cells) if cell]
        first, end = min(filled), max(filled) + 1
        first += [row.padded(end)[first].upper() for row in own] == ROW_NAMES[: len(own)]
        is_headed = above and above[-1].number == own[0].number - 1
        if end - first not in _HEIGHT_OF or (is_headed and sum(map(bool, above[-1].cells)) > 5):
            continue
        yield Grid(
            rows=range(min(len(own), _HEIGHT_OF[end - first])),
            columns=range(end - first),
            cells=[row.padded(end)[first:] for row in own[: _HEIGHT_OF[end - first]]],
            row_numbers=[row.number for row in own],
            start=(own[0].number, first),
            titles=titles_of([row for row in above if not are_readings(row.cells[3:])]),
            stray=None if len(own) == _HEIGHT_OF[end - first] else own[-1],
        )
