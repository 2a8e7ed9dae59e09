"""Readings for tests: made up from names, or read from a text."""

import numpy as np
import pandas as pd

from theramark.readers.read import read_source
from theramark.readers.source import Reading, ReadOptions, Source, Understanding


def reading(role, table, genes=None, **options):
    understanding = Understanding(format="CSV", options=ReadOptions(**options))
    return Reading(role, table, understanding, genes or {})


def matrix(lines, columns=("a", "b")):
    """Each row holds its own position, so that a test can tell which row a line was given."""
    values = np.repeat(np.arange(len(lines), dtype=float)[:, None], len(columns), axis=1)
    return pd.DataFrame(values, index=list(lines), columns=list(columns))


def source(folder, role, text, name="table.csv", encoding="utf-8", **options):
    path = folder / name
    path.write_text(text, encoding=encoding)
    return Source(role, path, name, ReadOptions(**options))


def read_text(folder, role, text, **options):
    return read_source(source(folder, role, text, **options))


def read_file(path, role, **options):
    return read_source(Source(role, path, path.name, ReadOptions(**options)))
