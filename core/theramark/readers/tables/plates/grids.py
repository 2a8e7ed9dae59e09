"""The plate-shaped grids among a file's rows, whether their cells are numbers or words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from theramark.plates import ROW_NAMES, SHAPES, WIDTH, plate_size
from theramark.readers.formats.rows import Row

_FEWEST_COLUMNS = 3
_ROW_OF = {name: at for at, name in enumerate(ROW_NAMES)}
_COLUMN_OF = {style.format(at + 1): at for at in range(WIDTH) for style in ("{}", "{:02}", "{}.0")}
_LETTER = re.compile(r"(?:row ?)?(a?[a-z])", re.I)


@dataclass(frozen=True, eq=False)
class Grid:
    """`cells[i][j]` is the text of the well in `rows[i]` and `columns[j]`, which count from 0.

    Where each letter heads several rows, as in Gen5, each of them is a grid with its own `label`.
    Those grids have one `start`.
    """

    rows: Sequence[int]
    columns: Sequence[int]
    cells: Sequence[Sequence[str]]
    # The file's number for each of `rows`.
    row_numbers: Sequence[int]
    # The file's row and column of the heading of its first column.
    start: tuple[int, int]
    # The rows between it and the grids further up, without the blank ones.
    above: Sequence[Row] = ()
    # The filled cells of the last of those rows, as far as they stand over this grid.
    titles: Sequence[Sequence[str]] = ()
    # The cell over the letters.
    corner: str = ""
    # What stands to the right of each of its rows, or else to the left, if that is always the same.
    label: str = ""
    # What the cells to the left of its wells call the plate.
    names: Sequence[str] = ()
    # The row under it, if that looks like one of its own but has no fitting letter.
    stray: Row | None = None

    @property
    def title(self) -> str:
        """The nearest text above it."""
        return " ".join(self.titles[-1]) if self.titles else ""

    @property
    def size(self) -> int:
        """The number of wells of its plate."""
        return plate_size(max(self.rows), max(self.columns))

    def wells(self) -> Iterator[tuple[int, int, str]]:
        """The row, the column and the text of each cell that is not empty."""
        for row, cells in zip(self.rows, self.cells, strict=True):
            yield from ((row, c, text) for c, text in zip(self.columns, cells, strict=True) if text)


@dataclass
class _Run:
    """Column numbers that count up, in the cells from `at` on."""

    at: int
    columns: list[int] = field(default_factory=list)


def find_grids(rows: Iterable[Row]) -> list[Grid]:
    """Each grid with numbered columns and lettered rows, from the top and then from the left.

    Rows and columns of the plate may be lacking.
    """
    filled = [row for row in rows if not row.is_blank]
    grids: list[Grid] = []
    at = free = 0
    while at < len(filled):
        runs, end = _runs(filled[at].cells), at + 1
        for number, run in enumerate(runs):
            left = runs[number - 1].at + len(runs[number - 1].columns) if number else 0
            right = runs[number + 1].at - 1 if number + 1 < len(runs) else None
            found, last = _under(filled, at, run, slice(left, right))
            above = filled[free:at]
            for grid in found:
                titles = titles_of(above, slice(left, right))
                is_first = grid.start == found[0].start
                grids.append(replace(grid, above=above, titles=titles) if is_first else grid)
            end = max(end, last)
        at, free = end, end if end > at + 1 else free
    return grids


def titles_of(above: Sequence[Row], columns: slice = slice(None)) -> list[list[str]]:
    return [cells for row in above[-4:] if (cells := list(filter(None, row.cells[columns])))]


def numbered_columns(cells: Sequence[str]) -> list[tuple[int, list[int]]]:
    """Each run of column numbers in a row: the position of its first cell, and its columns."""
    return [(run.at, run.columns) for run in _runs(cells)]


def row_of(letter: str, previous: int = -1) -> int | None:
    """After Z, a plate of 1,536 wells goes on with AA to AF, or with a to f."""
    if not (match := _LETTER.fullmatch(letter)):
        return None
    if previous >= _ROW_OF["Z"] and match[1] in "abcdef" and len(match[1]) == 1:
        return _ROW_OF[f"A{match[1].upper()}"]
    return _ROW_OF.get(match[1].upper())


def _runs(cells: Sequence[str]) -> list[_Run]:
    runs: list[_Run] = []
    for at, cell in enumerate(cells):
        if (column := _COLUMN_OF.get(cell)) is None:
            continue
        last = runs[-1] if runs else None
        if not last or last.at + len(last.columns) != at or last.columns[-1] != column - 1:
            runs.append(last := _Run(at))
        last.columns.append(column)
    # Where the numbers go on, these are the columns of a matrix.
    return [
        run
        for run in runs
        if len(run.columns) >= _FEWEST_COLUMNS
        and not "".join(cells[run.at + len(run.columns) :][:1]).isdecimal()
    ]


def _under(rows: Sequence[Row], header: int, run: _Run, own: slice) -> tuple[list[Grid], int]:
    """The grids under one run of column numbers, and the position of the row after them."""
    # A header without its corner stands one cell to the left of its columns.
    first, width = max(run.at, 1), len(run.columns)
    corner = rows[header].cells[run.at - 1] if run.at else ""
    grids: list[Grid] = []
    at, top = header + 1, rows[header].number
    while True:
        lettered, at = _lettered(rows, at, first, width)
        if not lettered:
            return grids, at
        following = rows[at] if at < len(rows) else None
        stray = following if following and _is_stray(following, lettered, first, width) else None
        for layer in range(len(next(iter(lettered.values())))):
            lines = {row: each[layer] for row, each in lettered.items() if layer < len(each)}
            cut = [(line.cells + [""] * (first + width))[: own.stop] for line in lines.values()]
            beside = (slice(first + width, None), slice(own.start, first - 1))
            sides = [{" ".join(filter(None, cells[side])) for cells in cut} for side in beside]
            grid = Grid(
                rows=list(lines),
                columns=run.columns,
                cells=[cells[first : first + width] for cells in cut],
                row_numbers=[line.number for line in lines.values()],
                start=(top, first),
                corner=corner,
                label=next((text for side in sides if len(side) == 1 for text in side if text), ""),
                names=list(margin) if len(margin := sides[1] - {""}) == 1 else (),
                stray=stray,
            )
            grids.append(grid)
        if stray or not following:
            return grids, at
        top = following.number


def _lettered(
    rows: Sequence[Row], at: int, first: int, width: int
) -> tuple[dict[int, list[Row]], int]:
    """The rows under each letter, for as long as the letters go up."""
    lettered: dict[int, list[Row]] = {}
    previous = -1
    while at < len(rows):
        cells = rows[at].cells
        letter = cells[first - 1] if first <= len(cells) else ""
        row = row_of(letter, previous)
        if row is not None and row > previous:
            lettered[previous := row] = [rows[at]]
        elif lettered and not letter and _goes_on(cells, lettered, first, width):
            lettered[previous].append(rows[at])
        else:
            break
        at += 1
    return lettered, at


def _goes_on(cells: list[str], lettered: dict[int, list[Row]], first: int, width: int) -> bool:
    """Whether a row without a letter is a further one of the last letter's."""
    own = cells[first : first + width]
    if not any(cells[first : first + width + 1]) or is_header(own):
        return False
    groups = list(lettered.values())
    return len(groups) == 1 or len(groups[-1]) < len(groups[0])


def is_header(cells: Sequence[str]) -> bool:
    return any(len(run.columns) > len(cells) / 2 for run in _runs(cells))


def _is_stray(row: Row, lettered: dict[int, list[Row]], first: int, width: int) -> bool:
    last = max(lettered)
    if last + 1 in (rows for rows, _ in SHAPES.values() if rows >= width * 2 / 3):
        return False
    cells = row.cells
    own, letter = cells[first : first + width], "".join(cells[first - 1 : first])
    is_next = row.number == lettered[last][-1].number + 1
    restarts = row_of(letter) == min(lettered) < last
    is_full = sum(map(bool, own)) > width / 2
    return is_next and is_full and len(letter) < 3 and not restarts and not is_header(own)
