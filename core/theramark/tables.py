"""Result tables: their declared columns, and one way to read them from memory or from Parquet."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from cachetools import LRUCache, cached

ColumnType = Literal["text", "integer", "number", "flag", "numbers"]
# Whose measured values a column holds: a key of the run's measures, such as "response" or "dose".
# Or else "difference", for a distance on the response's scale, or "feature", for its row's layer.
Holds = str
_ARROW_TYPES: dict[ColumnType, pa.DataType] = {
    "text": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "flag": pa.bool_(),
    "numbers": pa.list_(pa.float64()),
}
COLUMN_TYPES = {arrow.id: name for name, arrow in _ARROW_TYPES.items()}
# The help of the columns "NAME, low" and "NAME, high".
INTERVAL_END = "An end of the 95% interval."
# A table whose files are this small is read once and kept, as a page asks for it many times.
_SMALL_BYTES = 100_000
# The same, while a report's views are drawn.
_SMALL_FOR_MANY_READS = 30_000_000
_MANY_NAMES = ("drug", "feature")
_MANY_ROWS, _ROWS_AT_ONCE = 10_000, 65_536


@dataclass(frozen=True)
class Column:
    type: ColumnType
    title: str
    help: str = ""
    holds: Holds | None = None


@dataclass(frozen=True)
class TableSpec:
    """A table that an analysis makes. One that is not `public` only feeds later steps and pages."""

    title: str
    columns: Mapping[str, Column]
    public: bool = True

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema({name: _ARROW_TYPES[column.type] for name, column in self.columns.items()})

    @property
    def holds(self) -> dict[str, Holds]:
        return holds_of(self.columns)

    def only(self, *names: str) -> dict[str, Column]:
        return {name: self.columns[name] for name in names}

    def without(self, *names: str) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if name not in names}

    def to_arrow(self, frame: pd.DataFrame) -> pa.Table:
        """The declared columns of `frame`, in the declared order and types."""
        if frame.empty:
            return self.schema.empty_table()
        columns = [_arrow_column(frame[name].values) for name in self.columns]
        typed = zip(columns, self.schema.types, strict=True)
        # A cast takes long even if it has nothing to do.
        return pa.table([c if c.type == to else c.cast(to) for c, to in typed], schema=self.schema)


def _arrow_column(values: Any) -> pa.Array:
    # Arrow looks for NaN ten times as slowly as NumPy, and many columns have none.
    is_whole = values.dtype == np.float64 and not np.isnan(values).any()
    return pa.array(values, from_pandas=not is_whole)


def name_columns(*names: str) -> dict[str, Column]:
    """Text columns titled after their names: "cell_line" is headed "Cell line"."""
    return {name: Column("text", name.replace("_", " ").capitalize()) for name in names}


def holds_of(columns: Mapping[str, Column]) -> dict[str, Holds]:
    return {name: column.holds for name, column in columns.items() if column.holds}


def write_parquet(table: pa.Table, to: Path | BinaryIO) -> None:
    # Compression takes out repeats as well as a dictionary would, in a third of the time. Rows are
    # in the order of the first column, so only its range lets a reader skip a group of them.
    pq.write_table(
        table,
        to,
        row_group_size=_ROWS_AT_ONCE,
        write_batch_size=_ROWS_AT_ONCE,
        use_dictionary=False,
        write_statistics=table.column_names[:1],
    )


def _frame(rows: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    """Many names stay Arrow's, even in a process that prefers Python's strings for a few."""
    text = {pa.string(): pd.StringDtype("pyarrow", np.nan)} if len(rows) > _MANY_ROWS else {}
    return cast(pd.DataFrame, rows.to_pandas(use_threads=False, types_mapper=text.get))


def _bytes_held(table: pa.Table) -> int:
    """Even a table without rows takes about a kilobyte for each column."""
    return int(table.get_total_buffer_size() + 1000 * table.num_columns)


def _read(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)


# Files never change, and every view of a result reads the same small ones. The key is no `Path`,
# as holding one would keep a bucket's file on this host.
_read_and_keep = cached(LRUCache(32_000_000, _bytes_held), key=str, lock=threading.Lock())(_read)


class Tables:
    """A run's tables. Each is a sequence of parts, so a large one is never held whole.

    `derived` has, by table, the columns that an upgrade computes as the rows are read.
    """

    def __init__(
        self,
        specs: Mapping[str, TableSpec],
        parts: Mapping[str, Sequence[pa.Table] | Sequence[Path]],
        derived: Mapping[str, Mapping[str, ds.Expression]] | None = None,
    ) -> None:
        self.specs = specs
        self.parts = parts
        self._derived = derived or {}
        self._kept: dict[tuple[str | Path, ...], pa.Table | None] = {}
        self._small_bytes = _SMALL_BYTES

    def for_many_reads(self) -> "Tables":
        """The same tables. All but the largest are read once, and kept as long as this is."""
        tables = self.with_parts(self.parts)
        tables._small_bytes = _SMALL_FOR_MANY_READS
        return tables

    def read(
        self, table: str, /, *, columns: Sequence[str] | None = None, **wanted: str | Sequence[str]
    ) -> pd.DataFrame:
        """The rows whose text columns equal, or are among, the `wanted` values."""
        among = {
            column: pa.array([values] if isinstance(values, str) else list(values), pa.string())
            for column, values in wanted.items()
        }
        if (rows := self._small(table)) is None:
            sources, condition = self._sources(table), ds.scalar(True)
            for column, values in among.items():
                condition &= sources[column].isin(values)
            chosen = {name: sources[name] for name in (sources if columns is None else columns)}
            return _frame(self._dataset(table).to_table(columns=chosen, filter=condition))
        # A filter copies what it keeps, so those that keep least come first.
        for column in sorted(among, key=lambda column: column not in _MANY_NAMES):
            values, names = among[column], rows[column]
            is_wanted = pc.equal(names, values[0]) if len(values) == 1 else pc.is_in(names, values)
            rows = rows.filter(is_wanted)
        return _frame(rows if columns is None else rows.select(list(columns)))

    def records(self, table: str) -> list[dict[str, Any]]:
        """The rows of a short table, with None for what is missing. It spares a data frame."""
        if (rows := self._small(table)) is None:
            rows = self._dataset(table).to_table(self._sources(table))
        return cast(list[dict[str, Any]], rows.to_pylist())

    def with_parts(self, parts: Mapping[str, Sequence[pa.Table] | Sequence[Path]]) -> "Tables":
        return Tables(self.specs, parts, self._derived)

    def rows(self, table: str) -> int:
        small = self._small(table)
        return int(self._dataset(table).count_rows() if small is None else small.num_rows)

    def chunks(self, table: str) -> Iterator[pd.DataFrame]:
        """The whole table in order, a piece at a time. The first piece is empty."""
        yield _frame(self.specs[table].schema.empty_table())
        if (rows := self._small(table)) is None:
            dataset, sources = self._dataset(table), self._sources(table)
            batches = dataset.to_batches(sources, batch_size=_ROWS_AT_ONCE, use_threads=False)
        else:
            batches = rows.to_batches(_ROWS_AT_ONCE)
        yield from map(_frame, batches)

    def _small(self, table: str) -> pa.Table | None:
        """The whole table, if it is in memory already or its files are small."""
        parts = self.parts.get(table, ())
        if not any(isinstance(part, Path) for part in parts):
            return self._joined(table, parts)
        # A run that is under way gains parts.
        key = (table, *parts)
        if key not in self._kept:
            size = sum(part.stat().st_size for part in parts)
            read = _read_and_keep if size <= _SMALL_BYTES else _read
            is_small = size <= self._small_bytes
            self._kept[key] = self._joined(table, [*map(read, parts)]) if is_small else None
        return self._kept[key]

    def _joined(self, table: str, parts: Sequence[pa.Table]) -> pa.Table:
        schema = self.specs[table].schema
        # Setting up a scan takes longer than reading a small file.
        if self._derived.get(table) or any(part.schema != schema for part in parts):
            return self._dataset(table).to_table(self._sources(table), use_threads=False)
        return pa.concat_tables(parts or [schema.empty_table()]).replace_schema_metadata()

    def _sources(self, table: str) -> dict[str, ds.Expression]:
        sources = {name: ds.field(name) for name in self.specs[table].columns}
        for name, expression in self._derived.get(table, {}).items():
            if name in sources:
                sources[name] = expression.cast(self.specs[table].schema.field(name).type)
        return sources

    def _dataset(self, table: str) -> ds.Dataset:
        schema = self.specs[table].schema
        return ds.dataset(list(self.parts.get(table) or [schema.empty_table()]), schema=schema)
