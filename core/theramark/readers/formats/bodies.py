"""The cells under a header: held as Arrow columns, or streamed if the table is wide."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import IntArray
from theramark.readers import limits
from theramark.readers.formats.rows import BOUNDARY, Row, RowSource, Sieve

_BLOCK_CHARACTERS = 1 << 19
_BLOCK_CELLS = 2_000_000
_LEADING_COLUMNS = 8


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
