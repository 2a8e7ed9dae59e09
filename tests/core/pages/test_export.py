"""Exports, read back by openpyxl."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from theramark import InputError
from theramark.pages import export

NAMES = [
    "SEPT2",
    "MARCH1",
    "2310009E13",
    "007",
    "=1+1",
    "{=A1}",
    " @cmd",
    "https://example.org",
    "β",
]


def test_a_workbook_holds_names_as_text_and_numbers_as_numbers():
    table = pd.DataFrame({"=name": NAMES, "value": np.nan, "count": 3, "flag": True})
    table.loc[:2, "value"] = [1e-300, -0.5, np.inf]
    stream = io.BytesIO()
    export.write_workbook([table[:0], table[:4], table[4:]], stream)
    names, values, counts, flags = openpyxl.load_workbook(stream).active.columns
    assert [(cell.value, cell.data_type) for cell in names] == [(n, "s") for n in ["=name", *NAMES]]
    assert [cell.value for cell in values[1:5]] == [1e-300, -0.5, "inf", None]
    assert (counts[-1].value, flags[-1].value) == (3, True)


def test_no_cell_of_a_csv_starts_a_formula():
    text = b"".join(export.csv_bytes([pd.DataFrame({"=name": NAMES})]))
    cells = pd.read_csv(io.BytesIO(text), header=None)[0]
    assert not cells.str.strip().str[0].isin(list("=+-@")).any()


@pytest.mark.parametrize("name", ["SEPT2", "MARCH11", "Dec1", "2310009E13", "3-10", "007", "1-Mar"])
def test_names_that_excel_changes_are_noticed(name):
    safe = ["SEPTIN2", "MARCO", "DECR1", "MARK2", "697", "17-AAG", "769-P", "JUN"]
    assert not export.excel_misreads([pd.DataFrame({"feature": safe})])
    assert export.excel_misreads([pd.DataFrame({"feature": [*safe, name]})])


def test_a_table_too_large_for_a_sheet_is_refused_and_not_cut():
    with pytest.raises(InputError, match="Take it as CSV"):
        export.write_workbook([pd.DataFrame({"a": np.zeros(2**20)})], io.BytesIO())
