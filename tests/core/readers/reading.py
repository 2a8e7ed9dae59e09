"""Reading a file given as text, bytes or rows of cells."""

import numpy as np
import openpyxl
import pandas as pd

from theramark.readers.read import read_source
from theramark.readers.source import ReadOptions, Source

CLEAN = "cell_line,Zetanib,alpha\nMCF7,1.5,0.25\nA549,,3\nHeLa,-2.125,4.5\n"
TABLE = pd.DataFrame(
    {"Zetanib": [np.nan, -2.125, 1.5], "alpha": [3, 4.5, 0.25]}, index=["A549", "HeLa", "MCF7"]
)


def read_path(path, role="response", name=None, **options):
    """Also checks what must hold of every matrix."""
    name = name or path.name
    reading = read_source(Source(role, path, name, ReadOptions(**options)))
    again = read_source(Source(role, path, name, reading.understanding.options))
    assert again.table.equals(reading.table)
    if role not in ("gene_sets", "plate_map") and reading.understanding.options.layout != "doses":
        assert reading.table.to_numpy().T.flags.c_contiguous
        assert reading.table.index.is_monotonic_increasing
        assert reading.table.columns.is_monotonic_increasing
    return reading


def read(folder, content, role="response", name="data.csv", **options):
    """The file is stored without its name, as uploads are."""
    path = folder / "upload"
    if isinstance(content, dict):
        write_workbook(path, content)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_path(path, role, name, **options)


def write_workbook(path, sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)


def assert_table(reading, expected=TABLE):
    assert list(reading.table.index) == list(expected.index)
    assert list(reading.table.columns) == list(expected.columns)
    np.testing.assert_allclose(reading.table.to_numpy(), expected.to_numpy(float), rtol=1e-12)


def remarks(reading):
    understood = reading.understanding
    worded = [each.in_words() for each in (*understood.left_out, *understood.questions)]
    return " ".join([*worded, *understood.notes, *understood.warnings])
