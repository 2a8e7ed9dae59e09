"""Finding the header among a file's first rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from statistics import median_low

from theramark.errors import InputError
from theramark.readers.formats.bodies import Body, HeldBody
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.rows import Row
from theramark.readers.formats.subheadings import join_subheadings
from theramark.readers.text.likeness import is_line_name
from theramark.readers.text.numbers import is_missing, is_number
from theramark.readers.text.vocabulary import (
    DESCRIPTIONS,
    FEATURES,
    IDENTIFIERS,
    Meaning,
    means,
)

_CELLS_TO_JUDGE = 100
_ROW_NUMBER_HEADING = re.compile(r"|#|no\.?|index|row|x|unnamed: 0|\.\.\.1", re.I)


@dataclass(frozen=True)
class GctSize:
    """What a GCT file's size line promises."""

    version: str
    rows: int
    columns: int
    leading_columns: int

    def check(self, filename: str, rows: int, all_columns: int) -> None:
        if (rows, columns := all_columns - self.leading_columns) != (self.rows, self.columns):
            raise InputError(
                f"{filename}, row 2: the size line gives {self.rows} rows and {self.columns} "
                f"columns, but the file has {rows} rows and {columns} columns. It may have been "
                "cut: download it again, or correct the size line."
            )


@dataclass(frozen=True)
class Header:
    """`facts` are the rows under it that describe each column, such as its tissue, by name."""

    rows: Sequence[Row]
    names: list[str]
    first_body_row: int
    gct: GctSize | None = None
    facts: Mapping[str, Row] = field(default_factory=dict)


def find_header(filename: str, rows: Sequence[Row], *, measured: bool) -> Header:
    """`measured` says that the body holds numbers or calls, and not annotations."""
    if rows and rows[0].cells[0] in ("#1.2", "#1.3"):
        return _gct_header(filename, rows)
    # cBioPortal ends its comments with "#1", which would pass for a name in the body.
    comments = list(takewhile(lambda row: row.is_comment or re.match(r"#\d", row.text), rows))
    table = [row for row in rows[len(comments) :] if not row.is_comment]
    if not table:
        raise InputError(f"{filename} holds no table. Check that it is the file you meant.")
    cells = [row.cells for row in table]
    at = _header_position(table, cells)
    row, names, below = table[at], cells[at], cells[at + 1 :]
    if comments and at == 0 and _is_commented_header(comments[-1].cells, names, below):
        row, names = comments[-1], comments[-1].cells
        names[0] = names[0].lstrip("# ")
    elif _lacks_corner(names, below):
        names = ["", *names]
    header_rows = [row]
    if measured and names is cells[at] and (joined := join_subheadings(table, at)):
        header_rows, names = joined
    header = Header(header_rows, names, header_rows[-1].number + 1)
    under = [each for each in table[:-1] if each.number >= header.first_body_row]
    return _with_facts(header, under) if measured else header


def _with_facts(header: Header, under: Sequence[Row]) -> Header:
    """Takes in the rows under the header that hold no values."""
    names, facts, last = list(header.names), {}, header.rows[-1]
    for row in under:
        name, *rest = (cell.strip() for cell in row.text.split(row.separator, _CELLS_TO_JUDGE))
        rest = rest[: _CELLS_TO_JUDGE - 1]
        filled = [cell for cell in rest if not is_missing(cell)]
        numbers = sum(map(is_number, filled))
        # In capitals, AGE or TYPE may as well be a gene with its mutation calls.
        if name.isupper() and "_" not in name:
            break
        if means(name, *FEATURES) and not numbers and not any(rest[3:]) and len(rest) > 3:
            # The headings of the first columns, which pandas and Sanger put last.
            names[: len(filled) + 1] = [name, *filled]
        elif filled and _are_labels(name, filled, names):
            facts[name] = row
        else:
            break
        last = row
    return replace(header, names=names, first_body_row=last.number + 1, facts=facts)


def _are_labels(name: str, cells: Sequence[str], headings: Sequence[str]) -> bool:
    """Some lines have numbers for names, and all COSMIC ids are numbers."""
    numbers = sum(map(is_number, cells))
    if means(name, Meaning.LINE_ID):
        return True
    if means(name, Meaning.CELL_LINE):
        return numbers < len(cells) / 4 and not any(map(_is_key_heading, headings[1:9]))
    if name.isalpha() and means(name, Meaning.CONDITION, Meaning.REPLICATE) and numbers:
        # Times and batches are a few whole numbers, in a matrix with its lines across.
        is_matrix = not headings[0] or means(headings[0], *FEATURES, Meaning.DRUG)
        return is_matrix and all(map(str.isdecimal, cells)) and len(set(cells)) <= len(cells) / 2
    is_group = name.lower() in ("group", "class", "category", "batch")
    return not numbers and (is_group or means(name, *DESCRIPTIONS))


def _is_key_heading(heading: str) -> bool:
    return means(heading, *IDENTIFIERS)


def table_positions(
    names: Sequence[str], sample: Sequence[Sequence[str]], body: Body
) -> tuple[list[int], int | None]:
    """The positions of the table's columns, without empty margins; and that of any row numbers."""

    def is_filled(at: int) -> bool:
        if any(row[at] for row in sample):
            return True
        return isinstance(body, HeldBody) and any(map(str.strip, Cells.of(body.column(at)).names))

    positions = [at for at, name in enumerate(names) if name or is_filled(at)]
    if len(positions) > 1 and sample and _ROW_NUMBER_HEADING.fullmatch(names[positions[0]]):
        first, second = ([row[at] for row in sample] for at in positions[:2])
        counts_up = any(first == [str(n + at) for at in range(len(first))] for n in (0, 1))
        words = sum(not is_number(cell) and not is_missing(cell) for cell in second)
        # Beside a tissue, numbers can only be the names. R keeps a subset's old row numbers.
        has_names = words > len(second) / 2 and not means(names[positions[1]], *DESCRIPTIONS)
        unnamed = has_names and (counts_up or all(map(is_line_name, second[:3])))
        named = any(_is_key_heading(names[at]) for at in positions[1 : 8 if counts_up else 2])
        if all(map(str.isdigit, first)) and (named or unnamed):
            return positions[1:], positions[0]
    return positions, None


def _header_position(table: Sequence[Row], cells: Sequence[list[str]]) -> int:
    filled = [sum(map(bool, row)) for row in cells]
    most = max(filled)
    if most == 2 and len(cells[0]) == 1 and len(cells) > 2 and _is_data(cells[1], cells[2:]):
        return 0  # One heading over R's row names and one column.
    at = next(
        at
        for at, count in enumerate(filled)
        if count > most / 2 or (most == 2 and _extent(cells[at]) == max(map(_extent, cells)))
    )
    while at + 2 < len(cells) and _is_title(
        cells[at], cells[at + 1 : at + 12], gap=table[at + 1].number > table[at].number + 1
    ):
        at += 1
    return at


def _is_title(row: list[str], below: Sequence[list[str]], *, gap: bool) -> bool:
    """Whether a row with several cells, such as "Plate:, 3", still stands above the header."""
    if row[0].endswith(":") and sum(map(bool, row)) == 2 and not is_number(below[0][-1]):
        return True
    numbers = [_count_numbers(other) for other in below]
    if _extent(row) >= median_low(map(_extent, below)):
        # Names of groups leave gaps, over a header that has none.
        has_gaps = not all(row[1 : _extent(row)]) and all(below[0][1 : _extent(row)])
        return has_gaps and numbers[0] == 0 and all(numbers[1:])
    if any(numbers):
        return numbers[0] == 0 and sum(map(bool, below[0])) >= sum(map(bool, row))
    return gap or len(row) != len(below[0]) - 1


def _is_commented_header(comment: list[str], row: list[str], below: Sequence[list[str]]) -> bool:
    if len(comment) != len(row) or len(row) < 2 or not all(comment[1:]):
        return False
    if comment[0] == "#CHROM":
        return True
    # Some lines have numbers for names, such as 697.
    if not _is_key_heading(comment[0]) and 4 * _count_numbers(comment) > len(comment[1:50]):
        return False
    return _is_data(row, below)


def _is_data(row: list[str], below: Sequence[list[str]]) -> bool:
    if any(map(_is_key_heading, row)):
        return False
    if _count_numbers(row) and row[0]:
        return True
    # Text that comes again lower in its column is a value, unless the whole header does.
    below = [cells for cells in below if cells != row]
    return any(
        cell and cell == other for cells in below for cell, other in zip(row, cells, strict=False)
    )


def _lacks_corner(names: list[str], below: Sequence[list[str]]) -> bool:
    """R writes no heading over its row names."""
    longer = [row for row in below if len(row) == len(names) + 1]
    return len(longer) > len(below) / 2 and any(row[-1] for row in longer) and bool(names[0])


def _extent(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _count_numbers(row: list[str]) -> int:
    return sum(map(is_number, row[1:50]))


def _gct_header(filename: str, rows: Sequence[Row]) -> Header:
    version = rows[0].cells[0][1:]
    sizes = " ".join(rows[1].cells).split() if len(rows) > 2 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(
            f"{filename}, row 2: a GCT file gives its numbers of rows and columns here, and its "
            "header in row 3. Restore them, or delete the first two rows."
        )
    height, width, row_fields, column_fields = [*map(int, sizes), 1, 0][:4]
    size = GctSize(version, height, width, 1 + row_fields)
    return Header([rows[2]], rows[2].cells, rows[2].number + 1 + column_fields, size)
