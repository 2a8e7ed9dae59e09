"""A file's rows, whatever its format: which hold data, and their cells, held or streamed."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import IntArray
from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.source import Source
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means

# Stands between cells that may contain the file's own separator.
BOUNDARY = "\x1f"
HEADER_AGAIN = "a repeat of the header"
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 40_000
# Not "#12", which names a compound; nor "#N/A" or "#DIV/0!"; nor the heading "#".
_COMMENT = re.compile(
    rf"\s*(?:```|!(?:[Ss]eries|Sample)_"
    rf"|#(?!\d|N/?[AV]\b|[A-Z/0]+[!?]|{BOUNDARY}+[^{BOUNDARY}]))"
)
_TOTAL = re.compile(rf"\s*(?:grand )?totals?:? *(?:{BOUNDARY}|$)", re.IGNORECASE)
_NOTE = re.compile(
    rf"[\s*†‡]*(?:(?:foot)?notes?|source|legend|abbreviations?|comments?)\s*:|notes?{BOUNDARY}"
    r"|\s*[*†‡]+ ?[a-z]{2,} [a-z]{2}",
    re.IGNORECASE,
)
_NOTES_BEGIN = re.compile(r"(?:(?:foot)?notes?|legend|abbreviations|references):?", re.IGNORECASE)
# True of the first cell of every comment, total and note, and of few others.
MAY_BE_ASIDE = r"(?i)^\s*(?:[`!#*†‡]|grand|total|note|footnote|source|legend|abbrev|comment)"
_MAY_BE_ASIDE = re.compile(MAY_BE_ASIDE)

_BLOCK_CHARACTERS = 1 << 19
_BLOCK_CELLS = 2_000_000
_LEADING_COLUMNS = 8


class Row(NamedTuple):
    """One string, because a Python object for each cell would cost more than its parsing."""

    number: int
    text: str
    separator: str = BOUNDARY

    @property
    def start(self) -> str:
        return self.text[:100].replace(self.separator, BOUNDARY)

    @property
    def cells(self) -> list[str]:
        return list(map(str.strip, self.text.split(self.separator)))

    @property
    def width(self) -> int:
        return self.text.count(self.separator) + 1

    @property
    def title(self) -> str:
        return " ".join(filter(None, self.cells))

    @property
    def is_note(self) -> bool:
        """Such as "Note: 72 h, n = 3", which its commas may have cut into cells."""
        return bool(_NOTE.match(self.start))

    @property
    def is_blank(self) -> bool:
        return not self.start.strip() and not any(self.cells)  # BOUNDARY is white space.

    @property
    def is_comment(self) -> bool:
        return bool(_COMMENT.match(self.start))

    def padded(self, width: int) -> list[str]:
        return (self.cells + [""] * width)[:width]


@dataclass(frozen=True)
class RowSource:
    """`read` starts a pass over all rows. A text file has a `separator` and an `encoding`."""

    format: str
    read: Callable[[], Iterator[Row]]
    separator: str | None = None
    encoding: str | None = None


@dataclass(eq=False)
class Sieve:
    """Tells data from whatever else stands under a header. A row that it is not shown is data."""

    source: Source
    header: Sequence[Row]
    first_row: int
    width: int
    # Some programs leave out a row's last cells when they are empty. From others, that is damage.
    allows_short_rows: bool = True
    skipped: dict[str, list[int]] = field(default_factory=dict)
    short_rows: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.headings = self.header[0].padded(self.width)
        # A heading such as "Cell line" can only start another header, wherever it stands.
        is_key = means(self.headings[0], *IDENTIFIERS, Meaning.DOSE)
        self._corner_starts_header = is_key and self.source.is_measured
        self._starts = {row.start.partition(BOUNDARY)[0].strip() for row in self.header}
        self._repeats = [row.padded(self.width) for row in self.header]
        self._ending = self.header[0].cells[-1][-50:]
        self._last = self.first_row - 1
        self._started = self._after_gap = self._in_notes = False

    def holds_data(self, row: Row) -> bool:
        """Rows come in order. Most are told by their two ends, without being split."""
        if row.number > self._last + 1:
            self._started, self._after_gap = True, False
        self._last = row.number
        corner = row.text[:100].partition(row.separator)[0].strip()
        may_be_header = corner in self._starts or row.text[-100:].rstrip().endswith(self._ending)
        may_be_aside = not corner or corner.count(" ") > 1 or _MAY_BE_ASIDE.match(corner)
        if may_be_header or self._after_gap or may_be_aside:
            if row.is_blank:
                self._after_gap = self._started
                return False
            is_header = may_be_header and self._is_header(row)
            if reason := HEADER_AGAIN if is_header else self._reason_to_skip(row):
                self._in_notes &= not is_header
                self.skipped.setdefault(reason, []).append(row.number)
                return False
        self._started, self._after_gap = True, False
        return True

    def fitted(self, row: Row) -> Row:
        """The row with exactly `width` cells."""
        if row.width == self.width:
            return row
        cells = row.text.split(row.separator)
        lacking = self.width - len(cells)
        if "".join(cells[self.width :]).strip():
            advice = "Give every column a name, and put quotes around a cell with a separator in it"
        elif lacking > 0 and len(cells) > 1 and not self.allows_short_rows:
            advice = "Complete the row, or download the file again if it was cut off"
        else:
            if lacking > 0 and len(cells) > 1 and row.separator != BOUNDARY:
                self.short_rows.add(row.number)
            return row._replace(text=row.separator.join(cells[: self.width] + [""] * lacking))
        raise InputError(
            f"{self.source.filename}, row {row.number}: there are {len(cells):,} cells, but the "
            f"table has {self.width:,} columns. {advice}."
        )

    def _reason_to_skip(self, row: Row) -> str | None:
        if row.is_comment or row.is_note:
            return "a comment"
        if self.source.is_measured and row.width < self.width and _is_sentence(row):
            return "a footnote"
        if self._after_gap and self.width > 1:
            filled = [cell for cell in row.cells if cell]
            self._in_notes |= len(filled) == 1 and bool(_NOTES_BEGIN.fullmatch(filled[0]))
            if self._in_notes or (len(filled) == 1 and " " in filled[0]):
                return "a footnote"
        return "a total" if self._started and _TOTAL.match(row.start) else None

    def _is_header(self, row: Row) -> bool:
        """Also a block's own header, which has other doses, or its title in the corner."""
        cells = row.padded(self.width)
        if cells in self._repeats or (self._corner_starts_header and cells[0] == self.headings[0]):
            return True
        return cells[1:] == self.headings[1:] and sum(map(bool, cells[1:])) > 1


class Block(NamedTuple):
    """Cells in row order. `rows` counts within the body, `columns` within those asked for."""

    rows: slice
    columns: slice
    cells: pa.Array

    @property
    def width(self) -> int:
        return int(self.columns.stop - self.columns.start)

    def place(self, at: int) -> tuple[int, int]:
        """The row and the column of `cells[at]`."""
        row, column = divmod(at, self.width)
        return self.rows.start + row, self.columns.start + column


class Body(Protocol):
    """Columns are given by their position in the file. `row_numbers` are those that users see."""

    @property
    def row_numbers(self) -> IntArray: ...

    def column(self, position: int) -> pa.ChunkedArray: ...

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]: ...

    def take(self, rows: IntArray) -> "Body": ...


@dataclass(frozen=True, eq=False)
class HeldBody:
    """Each column is text, plain or dictionary-encoded."""

    columns: Sequence[pa.ChunkedArray]
    row_numbers: IntArray

    @classmethod
    def of_rows(cls, rows: Iterable[Row], sieve: Sieve) -> "HeldBody":
        numbers: list[int] = []
        parts = list(_split(_sifted(rows, sieve, numbers), sieve))
        columns = [
            pa.chunked_array(
                [cells.take(np.arange(at, len(cells), sieve.width)) for cells in parts], pa.string()
            )
            for at in range(sieve.width)
        ]
        return cls(columns, np.array(numbers, dtype=np.int64))

    def column(self, position: int) -> pa.ChunkedArray:
        return self.columns[position]

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        for start, some in in_groups(positions, len(self.row_numbers)):
            yield block_of([self.columns[at].cast(pa.string()) for at in some], start)

    def take(self, rows: IntArray) -> "HeldBody":
        return HeldBody([column.take(rows) for column in self.columns], self.row_numbers[rows])


@dataclass(eq=False)
class StreamedBody:
    """A large matrix, which is never held as text. One pass finds its rows and their names."""

    rows: RowSource
    sieve: Sieve
    row_numbers: IntArray
    _columns: dict[int, pa.ChunkedArray] = field(default_factory=dict)

    @classmethod
    def of_rows(cls, rows: RowSource, sieve: Sieve) -> "StreamedBody":
        numbers: list[int] = []
        blanks = [""] * _LEADING_COLUMNS
        leading = [
            (row.text.split(row.separator, _LEADING_COLUMNS) + blanks)[:_LEADING_COLUMNS]
            for row in _sifted(rows.read(), sieve, numbers)
        ]
        columns = [pa.chunked_array([cells], pa.string()) for cells in zip(*leading, strict=True)]
        return cls(rows, sieve, np.array(numbers, dtype=np.int64), dict(enumerate(columns)))

    def column(self, position: int) -> pa.ChunkedArray:
        if position not in self._columns:
            parts = [block.cells for block in self.blocks([position])]
            self._columns[position] = pa.chunked_array(parts, pa.string())
        return self._columns[position]

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        # Most often all cells but the first few are wanted, and then none has to be moved.
        first = min(min(positions), _LEADING_COLUMNS)
        width, wanted, start = self.sieve.width - first, np.asarray(positions) - first, 0
        is_all = np.array_equal(wanted, np.arange(width))
        numbers = set(self.row_numbers.tolist())
        rows = (row for row in self.rows.read() if row.number in numbers)
        for cells in _split(rows, self.sieve, first):
            count = len(cells) // width
            if not is_all:
                cells = cells.take((np.arange(count)[:, None] * width + wanted).ravel())
            yield Block(slice(start, start + count), slice(0, len(wanted)), cells)
            start += count

    def take(self, rows: IntArray) -> "StreamedBody":
        columns = {at: column.take(rows) for at, column in self._columns.items()}
        return replace(self, row_numbers=self.row_numbers[rows], _columns=columns)


def _is_sentence(row: Row) -> bool:
    """One that its own commas have cut into cells, each with words and a space before them."""
    first, *rest = row.text.split(row.separator)
    are_words = all(cell.startswith(" ") and re.search("[a-z]{3}|=", cell) for cell in rest)
    return " " in first.strip() and bool(rest) and are_words


def first_rows(rows: Iterator[Row]) -> list[Row]:
    """Enough rows to see a table's shape in, without the blank ones."""
    sample: list[Row] = []
    cells = count = 0
    for row in rows:
        if row.is_blank:
            continue
        sample.append(row)
        if not row.is_comment or len(sample) > 50 * _SAMPLE_ROWS:
            count += 1
            cells += row.text.count(row.separator)
        if count >= _SAMPLE_ROWS or (cells > _SAMPLE_CELLS and count >= 6):
            break
    return sample


def in_groups(positions: Sequence[int], height: int) -> Iterator[tuple[int, Sequence[int]]]:
    """As many columns at a time as make a block, each group with its offset."""
    step = max(1, _BLOCK_CELLS // max(height, 1))
    for start in range(0, len(positions), step):
        yield start, positions[start : start + step]


def block_of(columns: Sequence[pa.ChunkedArray], start: int) -> Block:
    height, width = len(columns[0]), len(columns)
    cells = pa.concat_arrays([column.combine_chunks() for column in columns])
    if width > 1:
        cells = cells.take(np.arange(height * width).reshape(width, height).T.ravel())
    return Block(slice(0, height), slice(start, start + width), cells)


def _sifted(rows: Iterable[Row], sieve: Sieve, numbers: list[int]) -> Iterator[Row]:
    """The rows of data, whose numbers are added to `numbers`."""
    for row in rows:
        if row.number >= sieve.first_row and sieve.holds_data(row):
            numbers.append(row.number)
            limits.check_cells(sieve.source.filename, len(numbers) * (sieve.width - 1))
            yield row


def _split(rows: Iterable[Row], sieve: Sieve, first: int = 0) -> Iterator[pa.Array]:
    """The cells of a few rows at a time, from the column `first` on."""
    for some in _few_at_a_time(rows):
        lists = _cells_of(some, first)
        if (lists.value_lengths().to_numpy() != sieve.width - first).any():
            lists = _cells_of(list(map(sieve.fitted, some)), first)
        yield lists.values


def _few_at_a_time(rows: Iterable[Row]) -> Iterator[list[Row]]:
    some: list[Row] = []
    size = 0
    for row in rows:
        some.append(row)
        size += len(row.text)
        if size > _BLOCK_CHARACTERS:
            yield some
            some, size = [], 0
    if some:
        yield some


def _cells_of(rows: list[Row], first: int) -> pa.ListArray:
    separator = rows[0].separator
    texts = [row.text.split(row.separator, first)[first:] or [""] for row in rows]
    if any(row.separator != separator for row in rows):
        separator = BOUNDARY
    own = [text.replace(row.separator, separator) for (text,), row in zip(texts, rows, strict=True)]
    return pc.split_pattern(pa.array(own, pa.string()), separator)
