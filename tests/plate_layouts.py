"""Simulated plates in several layouts, with effects of place planted in them."""

import numpy as np
import pandas as pd

from tests.plate_screens import BACKGROUND
from theramark.plates import SHAPES, well_name


def _series_along_rows(row, column, size):
    """Dead wells in the first column, vehicle in the last, and a drug in each row."""
    if column == 0:
        return "positive control", np.nan
    if column == SHAPES[size][1] - 1:
        return "DMSO", np.nan
    return f"Simdrug-{row}-{(column - 1) // 11}", (column - 1) % 11


def _vehicle_on_both_sides(row, column, size):
    if column in (0, 11):
        return "DMSO", np.nan
    return ("blank", np.nan) if column == 1 else (f"Simdrug-{row // 2}", column - 2)


def _inner_wells_only(row, column, size):
    """Triplicates down the rows, with the rim left empty."""
    if row in (0, 7) or column in (0, 11):
        return "blank", np.nan
    return ("DMSO", np.nan) if column == 10 else (f"Simdrug-{(row - 1) // 3}", column - 1)


def _series_down_columns(row, column, size):
    """Each drug twice, half a plate apart, with the vehicle in the last row."""
    if row == 7:
        return ("DMSO" if column % 3 else "blank"), np.nan
    return f"Simdrug-{column % 6}", row


def _scattered(row, column, size):
    at = np.random.default_rng(0).permutation(384)[row * 24 + column]
    if at < 32:
        return ("DMSO" if at < 20 else "positive control"), np.nan
    return f"Simdrug-{(at - 32) // 8}", at % 8


# Each has its size, what a well holds (a name, and steps of dilution), and its number of lines.
LAYOUTS = {
    "series along rows": (96, _series_along_rows, 1),
    "vehicle on both sides": (96, _vehicle_on_both_sides, 1),
    "inner wells only": (96, _inner_wells_only, 1),
    "series down columns": (96, _series_down_columns, 1),
    "series along rows, 384 wells": (384, _series_along_rows, 1),
    "a line for each half": (384, _series_along_rows, 2),
    "scattered": (384, _scattered, 1),
}


def simulated_plates(layout, plates, *, repeats=1, noise=0.06, seed=0, **planted):
    """One row a well. Each line has `repeats` plates, and curves of its own.

    `planted` may have edge_effect, row_drift and column_drift as shares, and `misdosed`, the factor
    by which the first plate of each line is given too much.
    """
    size, held, halves = LAYOUTS[layout]
    rows, columns = SHAPES[size]
    places = [(row, column) for row in range(rows) for column in range(columns)]
    one = pd.DataFrame(
        [(*at, well_name(*at), *held(*at, size)) for at in places],
        columns=["row", "column", "Well", "Drug", "steps"],
    )
    wells = pd.concat([one] * plates, ignore_index=True)
    plate, half = np.arange(plates).repeat(size), wells["row"] * halves // rows
    line = plate // repeats * halves + half
    rng = np.random.default_rng(seed)
    curve = wells.groupby([line, "Drug"]).ngroup()
    log_ec50, slope, bottom = rng.uniform([-3, 0.7, 0], [1.5, 2, 0.4], (curve.max() + 1, 3))[
        curve
    ].T
    dose = 10 / 3 ** wells["steps"]
    given = dose * np.where(plate % repeats == 0, planted.get("misdosed", 1), 1)
    alive = bottom + (1 - bottom) / (1 + (given / 10**log_ec50) ** slope)
    alive = alive.fillna((wells["Drug"] == "DMSO").astype(float))
    is_edge = wells["row"].isin([0, rows - 1]) | wells["column"].isin([0, columns - 1])
    down = wells["row"] % (rows // halves) / (rows // halves - 1)
    alive *= 1 + planted.get("edge_effect", 0) * is_edge
    alive *= 1 + planted.get("row_drift", 0) * (down - 0.5)
    alive *= 1 + planted.get("column_drift", 0) * (wells["column"] / (columns - 1) - 0.5)
    vehicle = rng.uniform(20_000, 80_000, line.max() + 1)[line]
    signal = (vehicle * alive + BACKGROUND) * rng.lognormal(0, noise, len(wells))
    return wells[["Well", "Drug"]].assign(
        **{
            "Dose (µM)": dose,
            "Plate": [f"P{at + 1}" for at in plate],
            "Cell line": [f"SIM-{at + 1:03}" for at in line],
            "Signal": signal.round(),
        }
    )
