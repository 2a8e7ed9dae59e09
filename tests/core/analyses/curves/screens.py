"""Simulated screens with known curves, and ways to save and read them."""

import csv

import numpy as np
import openpyxl
import pandas as pd

from theramark.readers.read import read_source
from theramark.readers.source import ReadOptions, Source

DOSES = [0.001, 0.01, 0.1, 1, 10]
IC50 = {"A549": 0.05, "MCF7": 0.4, "697": 2.0, "NA": 300.0}


def hill(dose, ic50, slope=1.0):
    return 1 / (1 + (np.asarray(dose, float) / ic50) ** slope)


def well(line, dose, replicate=1):
    """Replicates differ by a known amount, so that a mix-up shows."""
    return round(float(hill(dose, IC50[line])) + 0.01 * (replicate - 1) * (dose > 0), 4)


def screen(replicates=1, drug="TM-1"):
    rows = [
        (line, drug, replicate, float(dose), well(line, dose, replicate))
        for line in sorted(IC50)
        for replicate in range(1, replicates + 1)
        for dose in DOSES
    ]
    return pd.DataFrame(rows, columns=["cell_line", "drug", "replicate", "dose", "viability"])


def curve(viability, dose=None, line="A", drug="D", replicate=1):
    dose = np.logspace(-3, 1, len(viability)) if dose is None else dose
    facts = {"cell_line": line, "drug": drug, "replicate": replicate}
    return pd.DataFrame({**facts, "dose": dose, "viability": np.asarray(viability, float)})


def save(folder, rows, name="TM-1.csv", sheet="Sheet1"):
    path = folder / name
    if name.endswith(".xlsx"):
        workbook = openpyxl.Workbook()
        workbook.active.title = sheet
        for row in rows:
            workbook.active.append([None if cell == "" else cell for cell in row])
        workbook.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return path


def is_recognised(path):
    return read(path).understanding.options.layout == "doses"


def read(path, **options):
    return read_source(Source("response", path, path.name, ReadOptions(**options)))


def assert_same(table, expected):
    expected = expected.sort_values(list(expected), ignore_index=True)
    pd.testing.assert_frame_equal(
        table.drop(columns="hours", errors="ignore"), expected, atol=1e-9, rtol=1e-9
    )
