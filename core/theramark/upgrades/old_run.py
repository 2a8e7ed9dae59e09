"""What an upgrade works on."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from theramark.evaluation.protocol import protocol_table
from theramark.tables import COLUMN_TYPES, Column, Tables, TableSpec
from theramark.wording import counted, joined


class OldRun:
    """A stored run on its way to today's version.

    Every stored column is kept. One that the kind declares today and the upgrade does not give is
    empty, and so is such a table. `notes` and `methods` become the run's protocol.
    """

    def __init__(self, parameters: Mapping[str, Any], tables: Tables) -> None:
        self.parameters = parameters
        self.notes: list[str] = []
        self.methods: list[str] = []
        self._today = tables.specs
        self._parts = {name: parts for name, parts in tables.parts.items() if parts}
        self._stored = {name: _stored_columns(parts[0]) for name, parts in self._parts.items()}
        self._written: dict[str, pd.DataFrame] = {}
        self._derived: dict[str, dict[str, ds.Expression]] = defaultdict(dict)
        # The first row of `facts`, which has one row, or one for each layer.
        self.facts: dict[Any, Any] = next(iter(self.read("facts").to_dict("records")), {})

    def has(self, table: str, column: str | None = None) -> bool:
        """Whether it was stored."""
        return table in self._stored and (column is None or column in self._stored[table])

    def read(self, table: str) -> pd.DataFrame:
        """A small table as stored, or as last written. A missing one has no rows or columns."""
        if table in self._written:
            return self._written[table].copy()
        if not self.has(table):
            return pd.DataFrame()
        return Tables({table: TableSpec(table, self._stored[table])}, self._parts).read(table)

    def write(self, table: str, rows: pd.DataFrame) -> None:
        """Add or replace a small table. A public one must keep its stored rows and values."""
        self._written[table] = rows

    def fill(self, table: str, /, **values: str | float) -> None:
        """Give each of these columns one value, unless it was stored. It reads no rows."""
        self._derive(table, {column: ds.scalar(value) for column, value in values.items()})

    def copy(self, table: str, /, **sources: str) -> None:
        """As `copy("scores", new="old")`, where only `old` was stored. It reads no rows."""
        stored = {new: ds.field(old) for new, old in sources.items() if self.has(table, old)}
        self._derive(table, stored)

    def with_deciding_q(self, scores: pd.DataFrame, choices: list[str]) -> pd.DataFrame:
        """Its verdicts stand, so `q_corrected` is the q that gave them, and a note says so."""
        counts = scores.dropna(subset="q_value")[choices].nunique()
        if tried := joined([counted(n, str(noun)) for noun, n in counts.items() if n > 1]):
            self.notes.append(
                f"This run's q-values were not corrected for picking the best of {tried}. Run it "
                "again for that."
            )
        free = scores["q_value"]
        deciding = scores.get("q_beyond_tissue", free).fillna(free)
        return scores.assign(q_corrected=deciding, q_corrected_free=free)

    def tables(self) -> Tables:
        """The outcome."""
        self.write("protocol", protocol_table(self.notes, self.methods))
        specs = {name: self._as_stored(name, spec) for name, spec in self._today.items()}
        written = {
            name: [specs[name].to_arrow(_with_columns(rows, specs[name]))]
            for name, rows in self._written.items()
            if name in specs
        }
        return Tables(specs, {**self._parts, **written}, self._derived)

    def _derive(self, table: str, columns: Mapping[str, ds.Expression]) -> None:
        for column, expression in columns.items():
            if not self.has(table, column):
                self._derived[table][column] = expression

    def _as_stored(self, table: str, spec: TableSpec) -> TableSpec:
        """Today's columns, and the stored ones with their own types."""
        columns = dict(spec.columns)
        for name, stored in self._stored.get(table, {}).items():
            columns[name] = replace(columns.get(name, stored), type=stored.type)
        if not self.has("measures"):
            # Or its downloads would gain columns about measures that it never recorded.
            columns = {name: replace(column, holds=None) for name, column in columns.items()}
        return replace(spec, columns=columns)


def _stored_columns(part: Path) -> dict[str, Column]:
    schema = pq.read_schema(part)
    return {field.name: Column(COLUMN_TYPES[field.type.id], field.name) for field in schema}


def _with_columns(rows: pd.DataFrame, spec: TableSpec) -> pd.DataFrame:
    return rows.assign(**{name: None for name in spec.columns if name not in rows})
