"""Runs of version 1: those in tests/stored, as they are or with edits."""

import atexit
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from theramark.analyses.kinds import KINDS
from theramark.runs.result import Result
from theramark.tables import Tables
from theramark.upgrades import parameters_used, upgraded, upgraded_parameters

STORED = Path(__file__).parents[2] / "stored"
_EDITS = TemporaryDirectory()
atexit.register(_EDITS.cleanup)


def stored_runs(folder):
    """By kind, the parameters and the files of each table."""
    data = STORED / folder / "data"
    query = "SELECT kind, parameters, outcome FROM runs JOIN jobs ON jobs.run_id = runs.id"
    address = f"{(data / 'theramark.sqlite').as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        rows = database.execute(query).fetchall()
    runs = {}
    for kind, parameters, outcome in rows:
        names = json.loads(outcome)["tables"]
        parts = {table: [data / "files" / n[:2] / n for n in names[table]] for table in names}
        runs[kind] = json.loads(parameters), parts
    return runs


def opened(kind, parameters, parts):
    analysis = KINDS[kind]
    tables = upgraded(kind, parameters, Tables(analysis.tables, parts))
    chosen = analysis.parameters.model_validate(upgraded_parameters(kind, parameters))
    return Result(analysis, parameters_used(chosen, parts), tables)


def stored(folder, kind, parameters=None, **frames):
    """A run of tests/stored, with some tables replaced, or left out where the frame is None."""
    own_parameters, parts = stored_runs(folder)[kind]
    for name, frame in frames.items():
        parts[name] = [] if frame is None else [_file_of(frame)]
    return opened(kind, own_parameters | (parameters or {}), parts)


def stored_table(folder, kind, table):
    """As it lies on disk."""
    return ds.dataset(stored_runs(folder)[kind][1][table]).to_table().to_pandas()


def _file_of(frame):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    types = {f.name: pa.string() if f.type == pa.large_string() else f.type for f in table.schema}
    path = Path(_EDITS.name) / uuid4().hex
    pq.write_table(table.cast(pa.schema(types)), path)
    return path
