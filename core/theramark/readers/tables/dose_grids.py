"""Where a sheet has grids with doses along both sides, and which texts stand around each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from theramark.readers.formats.rows import Row
from theramark.readers.text import labels
from theramark.readers.text.labels import Label
from theramark.readers.text.numbers import NumberStyle, is_missing, is_number
from theramark.readers.text.pairs import part_of_pair
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means

_MOST_COLUMNS = 400
# How far down and to the right a sheet's first grid may start.
_FIRST_ROWS, _FIRST_COLUMNS = 40, 6
_MOST_IN_MARGIN, _MOST_MERGED = 2, 6
# Combenefit marks each axis, and says what they are under the grid.
_MARK = re.compile(r"\(= ?agent ?[12]\)", re.I)


@dataclass
class DoseGrid:
    """`rows` are those of its values, and `columns` their places, counted from 0."""

    header: Row
    rows: list[Row]
    columns: range
    across: list[Label]
    down: list[Label]
    # The first column that belongs to it, with its margin.
    left: int
    corner: str
    # What stands beside the doses that go down, and over or after those that go across.
    beside: list[str]
    over: list[str] = field(default_factory=list)
    # The filled cells of the other rows about it, the nearest last.
    titles: list[list[str]] = field(default_factory=list)
    is_marked: bool = False
    # The row and the text of a dose that cannot be read.
    broken: tuple[int, str] | None = None


def starts_with_grid(first: Sequence[Row], style: NumberStyle) -> bool:
    """From a sheet's first rows, quickly for a table that has none."""
    rows = [row for row in first if row.width <= _MOST_COLUMNS]
    some = range(min(len(rows) - 2, _FIRST_ROWS))
    return any(any(_grids_under(rows, at, style, _FIRST_COLUMNS)) for at in some)


def find_grids(rows: Sequence[Row], style: NumberStyle) -> tuple[list[DoseGrid], list[Row]]:
    """The grids among rows that are not blank, and the rows that belong to none."""
    grids: list[DoseGrid] = []
    band: list[DoseGrid] = []
    between: list[Row] = []
    rest: list[Row] = []
    at = 0
    while at <= len(rows):
        found = list(_grids_under(rows, at, style)) if at < len(rows) - 2 else []
        if found or at == len(rows):
            if band and band[0].is_marked:
                _add_titles(band, between, are_above=False)
            else:
                _add_titles(found, between, are_above=True)
            rest += between
            grids, band, between = grids + found, found, []
        else:
            between.append(rows[at])
        at += 1 + max((len(grid.rows) for grid in found), default=0)
    return grids, rest


def _add_titles(band: Sequence[DoseGrid], rows: Sequence[Row], *, are_above: bool) -> None:
    """Each of the grids that stand side by side gets the cells in its own columns."""
    for grid in band:
        end = None if grid is band[-1] else grid.columns.stop
        for row in rows:
            cells = [(at, cell) for at, cell in enumerate(row.cells[:end]) if at >= grid.left]
            cells = [(at, cell) for at, cell in cells if cell and not _MARK.fullmatch(cell)]
            if not cells or (len(cells) > 2 and is_number(cells[-1][1])):
                continue
            if are_above and row is rows[-1] and not cells[0][1].endswith(":"):
                grid.over += dict.fromkeys(c for at, c in cells if at >= grid.columns.start)
                cells = [(at, cell) for at, cell in cells if at < grid.columns.start]
            grid.titles += [[cell for _, cell in cells]] if cells else []


def _grids_under(
    rows: Sequence[Row], at: int, style: NumberStyle, within: int = _MOST_COLUMNS
) -> Iterator[DoseGrid]:
    """Those whose doses across are in that row."""
    header, below = rows[at].cells, rows[at + 1].cells
    if len(below) == len(header) + 1 and _label(header[0], style):
        header = ["", *header]  # R leaves out the corner.
    left = 0
    for corner in range(min(len(header) - 3, len(below), within)):
        if corner < left or is_number(header[corner]) or not _label(below[corner], style):
            continue
        if grid := _grid_at(rows, at, header, left, corner, style):
            left = grid.columns.stop
            yield grid


def _grid_at(
    rows: Sequence[Row], at: int, header: list[str], left: int, corner: int, style: NumberStyle
) -> DoseGrid | None:
    across = _side(header[corner + 1 :], style)
    if len(across) < 3 or _label(header[corner], style) or not _is_series(across):
        return None
    below = rows[at + 1 : at + _MOST_COLUMNS]
    down = _side((row.padded(corner + 1)[corner] for row in below), style)[: len(below)]
    own = list(rows[at + 1 : at + 1 + len(down)])
    margin = [*header[left:corner], *(cell for row in own for cell in row.cells[left:corner])]
    beside = [text for text in dict.fromkeys(margin) if not is_missing(text)]
    if len(beside) > _MOST_IN_MARGIN or any(map(is_number, beside)):
        return None
    if any(map(_heads_names, header[left : corner + 1])) or not _is_series(down):
        return None
    above = [cell for row in rows[max(at - 4, 0) : at] for cell in row.cells[left:] if cell]
    if not _are_both_doses(down, across, above, header[corner:], beside):
        return None
    columns = range(corner + 1, corner + 1 + len(across))
    name = "" if is_missing(header[corner]) else header[corner]
    grid = DoseGrid(rows[at], own, columns, across, down, left, name, beside)
    grid.is_marked = any(map(_MARK.fullmatch, header[columns.stop : columns.stop + 1]))
    grid.broken = _mistyped_dose(grid, header, below[len(down) :][:1], style)
    return grid


def _are_both_doses(
    down: list[Label], across: list[Label], above: list[str], header: list[str], beside: list[str]
) -> bool:
    """Hours and numbers of cells rise from 0 too, so even steps need a unit for each side."""
    if any(means(text, Meaning.CONDITION) for text in (*above[-1:], *beside)):
        return False
    has_units = any(map(labels.units_in, above)) or bool(re.search(r"[\\/]\s*\w{3}", header[0]))
    is_plain = labels.is_dose_series(down) and labels.is_dose_series(across)
    return is_plain or has_units or any(map(_MARK.fullmatch, header))


def _side(cells: Iterable[str], style: NumberStyle) -> list[Label]:
    """The doses that the cells start with. Under merged cells, each has as many as the first."""
    found: list[Label] = []
    span = 0
    for at, cell in enumerate(cells):
        if label := _label(cell, style):
            span = span or at
        elif cell or not found or (at % span == 0 if span else at >= _MOST_MERGED):
            break
        found.append(label or found[-1])
    return found + found[-1:] * (-len(found) % span) if span else []


def _mistyped_dose(
    grid: DoseGrid, header: list[str], after: Sequence[Row], style: NumberStyle
) -> tuple[int, str] | None:
    """What ended either side, if values go on beyond it and it is no other grid's corner."""
    corner, end = grid.columns.start - 1, grid.columns.stop
    ends = [
        (grid.header.number, [*header, ""][end:][:1], [r.padded(end + 1)[end] for r in grid.rows])
    ]
    ends += [(r.number, r.cells[corner:][:1], r.cells[corner + 1 : end]) for r in after]
    for number, said, values in ends:
        text, parsed = "".join(said), [_label(value, style) for value in values]
        doses = list(filter(None, parsed))
        is_axis = doses in (grid.down, grid.across) or (has_zero(doses) and _is_series(doses))
        if text[:1].isdigit() and not is_axis and 2 * sum(map(is_number, values)) > len(values):
            return number, text
    return None


def has_zero(side: Sequence[Label]) -> bool:
    return any(label.dose == 0 for label in side)


def _heads_names(text: str) -> bool:
    """Such a column makes it a table."""
    return means(text, *IDENTIFIERS, Meaning.REPLICATE) and not part_of_pair(text)


def _is_series(side: Sequence[Label]) -> bool:
    """Doses that rise in even steps from 0 count too."""
    doses = sorted({label.dose for label in side if label.kind in ("treated", "control")})
    is_count = doses == list(range(len(doses)))
    return labels.is_dose_series(side) or (len(doses) > 2 and doses[0] == 0 and not is_count)


@lru_cache(maxsize=4096)
def _label(text: str, style: NumberStyle) -> Label | None:
    return labels.parse_label(text, style) if 0 < len(text) < 60 else None
