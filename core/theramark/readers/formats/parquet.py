"""The columns of a Parquet file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from theramark.arrays import IntArray
from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.rows import Block, block_of, in_groups
from theramark.readers.source import Source


class ParquetBody:
    def __init__(self, source: Source) -> None:
        self._source = source
        with self._open() as file:
            metadata, schema = file.metadata, file.schema_arrow
        limits.check_cells(source.filename, metadata.num_rows * max(metadata.num_columns - 1, 1))
        size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        limits.check_bytes(source.filename, size, decompressed=True)
        # pandas stores its index, which holds the names, after the values.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._names = sorted(schema.names, key=lambda name: name not in index)
        self.header = ["" if name.startswith("__index_level_") else name for name in self._names]
        self.row_numbers = np.arange(1, metadata.num_rows + 1)

    def sample(self, rows: int) -> list[list[str]]:
        columns = []
        with self._open() as file:
            for start in range(0, len(self._names), 1000):
                names = self._names[start : start + 1000]
                if batch := next(file.iter_batches(rows, columns=names), None):
                    columns += [_as_text(batch.column(name)).to_pylist() for name in names]
        return [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]

    def column(self, position: int) -> pa.ChunkedArray:
        with self._open() as file:
            return _as_text(self._read([position], file)[0])

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        with self._open() as file:
            for start, some in in_groups(positions, len(self.row_numbers)):
                columns = self._read(some, file)
                types = [column.type for column in columns]
                if all(pa.types.is_floating(each) or pa.types.is_integer(each) for each in types):
                    yield block_of([c.cast(pa.float64(), safe=False) for c in columns], start)
                else:
                    yield block_of(list(map(_as_text, columns)), start)

    def take(self, rows: IntArray) -> "ParquetBody":
        body = copy(self)
        body.row_numbers = self.row_numbers[rows]
        return body

    def _read(self, positions: Sequence[int], file: pq.ParquetFile) -> list[pa.ChunkedArray]:
        names = [self._names[position] for position in positions]
        table = file.read(names)
        if len(self.row_numbers) < table.num_rows:
            table = table.take(self.row_numbers - 1)
        return [table.column(name) for name in names]

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self._source.path) as file:
                yield file
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(
                f"{self._source.filename} is damaged, or is not a flat Parquet table of text and "
                "numbers with a name for each column. Write it again, or save it as CSV."
            ) from error


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        # As a text file would list a call's several consequences.
        cells = (c if isinstance(c, list) else [c] for c in column.to_pylist())
        texts = [",".join(str(each) for each in cell if each is not None) for cell in cells]
        return pa.chunked_array([texts], pa.string())
    return column.cast(pa.string()).fill_null("")
