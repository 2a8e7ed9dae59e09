"""Simulated screens on plates, with a known truth."""

import numpy as np
import pandas as pd

from theramark.plates import ROW_NAMES, SHAPES, well_name

BACKGROUND = 500.0


def plate_map(drugs=("Simdrug-A", "Simdrug-B"), size=96):
    """Positive controls and blanks in the first column, and DMSO in the last.

    Each row between them is a threefold series from 10 µM, and the drugs take the rows in turn.
    """
    rows, columns = SHAPES[size]
    wells = []
    for row in range(rows):
        contents = [("positive control" if row % 2 else "blank", np.nan)]
        contents += [(drugs[row % len(drugs)], 10 / 3 ** (at % 11)) for at in range(columns - 2)]
        contents += [("DMSO", np.nan)]
        wells += [(well_name(row, at), *held) for at, held in enumerate(contents)]
    return pd.DataFrame(wells, columns=["Well", "Drug", "Dose (µM)"])


def read_plate(layout, line, ec50s, *, plate=None, vehicle=50_000, noise=0.03, seed=0):
    """One row for each well of `layout`. `ec50s` is by drug; each curve falls from 1 to 0."""
    rng = np.random.default_rng(seed)
    alive = 1 / (1 + layout["Dose (µM)"] / layout["Drug"].map(ec50s))
    alive = alive.fillna((layout["Drug"] == "DMSO").astype(float))
    signal = (vehicle * alive + BACKGROUND) * rng.lognormal(0, noise, len(layout))
    return layout.assign(**{"Plate": plate or line, "Cell line": line, "Signal": signal.round()})


def screen(lines=6, **settings):
    """One plate for each line. Simdrug-A's EC50 rises with the line's number; Simdrug-B's is 1."""
    return pd.concat(
        read_plate(
            plate_map(),
            f"SIM-{at + 1:03}",
            {"Simdrug-A": 10 ** (2 * at / lines - 2), "Simdrug-B": 1.0},
            plate=f"P{at + 1}",
            seed=at,
            **settings,
        )
        for at in range(lines)
    ).reset_index(drop=True)


def gen5_text(signals):
    """One plate's readings, which run along its rows, as Gen5 exports them."""
    grid = np.reshape(np.asarray(signals, dtype=int), SHAPES[len(signals)])
    rows = [["Software Version", "3.11"], ["Plate Number", "Plate 1"], ["Simulated readings"]]
    rows += [[], ["Results"], ["", *range(1, grid.shape[1] + 1), ""]]
    rows += [[letter, *row, "Lum"] for letter, row in zip(ROW_NAMES, grid, strict=False)]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)
