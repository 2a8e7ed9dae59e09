"""Plates: their sizes, the names of their wells, and how well their controls are told apart.

`wells` is always a table like `Panel.plates`.
"""

import re
from string import ascii_uppercase

import numpy as np
import pandas as pd

# Rows and columns, by the number of wells.
SHAPES = {6: (2, 3), 12: (3, 4), 24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}
ROW_NAMES = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
# Each cell line on a plate has controls of its own.
CULTURE = ["plate", "cell_line"]
GOOD_Z_PRIME = 0.5
# Below this, the signals of living and of dead cells overlap.
LEAST_Z_PRIME = 0.0

_WELL = re.compile(r"(A?[A-Z])[ _:-]?0*([1-9]\d?)", re.I)
_SD_PER_MAD = 1.4826


def well_name(row: int, column: int) -> str:
    """Rows and columns count from 0."""
    return f"{ROW_NAMES[row]}{column + 1}"


def well_place(name: str) -> tuple[int, int] | None:
    """The row and column of a name such as "B3" or "b03"; None if it names no well."""
    match = _WELL.fullmatch(name.strip())
    if not match or match[1].upper() not in ROW_NAMES or int(match[2]) > SHAPES[1536][1]:
        return None
    return ROW_NAMES.index(match[1].upper()), int(match[2]) - 1


def plate_size(last_row: int, last_column: int) -> int:
    """The smallest plate of 96 wells or more that has this row and column."""
    fitting = (size for size, (r, c) in SHAPES.items() if last_row < r and last_column < c)
    return max(96, next(fitting))


def separation(wells: pd.DataFrame) -> pd.DataFrame:
    """How far the vehicle wells lie from dead ones, indexed by plate and cell line.

    `dead_kind` is "positive", else "blank", else empty. Without such wells there is no Z' or SSMD.
    `judged_z_prime` is what a plate passes or fails by: it then takes dead wells to read 0, and it
    is never above 0 if they read more than the vehicle, as when a plate is turned round.
    """
    wells = wells[wells["kind"].isin(["control", "positive", "blank"]) & wells["is_counted"]]
    wells = wells[[*CULTURE, "kind", "signal"]].astype(dict.fromkeys(CULTURE, "str"))
    live = _spread(wells[wells["kind"] == "control"], CULTURE)
    dead = pd.DataFrame(np.nan, live.index, live.columns).assign(kind="")
    for kind in ("positive", "blank"):
        for keys in (CULTURE, ["plate"]):
            found = _spread(wells[wells["kind"] == kind], keys).assign(kind=kind)
            found = live[[]].join(found[found["n"] > 1], on=keys)
            lacks = dead["n"].isna() & found["n"].notna()
            dead.loc[lacks] = found[lacks]
    gap = (live["mean"] - dead["mean"]).replace(0, np.finfo(float).eps)
    z_prime = 1 - 3 * (live["sd"] + dead["sd"]) / gap.abs()
    robust_gap = (live["median"] - dead["median"]).abs().replace(0, np.nan)
    cv = live["sd"] / live["mean"].abs()
    return pd.DataFrame(
        {
            "vehicle_wells": live["n"].astype(int),
            "dead_wells": dead["n"].fillna(0).astype(int),
            "dead_kind": dead["kind"],
            "vehicle_mean": live["mean"],
            "dead_mean": dead["mean"],
            "vehicle_cv": cv,
            "z_prime": z_prime,
            "robust_z_prime": 1 - 3 * (live["mad"] + dead["mad"]) / robust_gap,
            "ssmd": gap / (live["sd"] ** 2 + dead["sd"] ** 2).replace(0, np.nan) ** 0.5,
            "judged_z_prime": z_prime.mask(gap < 0, z_prime - 1).fillna(1 - 3 * cv),
        }
    )


def _spread(wells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    by = [wells[key] for key in keys]
    signals = wells["signal"].groupby(by)
    distances = (wells["signal"] - signals.transform("median")).abs()
    found = signals.agg(n="size", mean="mean", sd="std", median="median")
    return pd.DataFrame(found).assign(mad=_SD_PER_MAD * distances.groupby(by).median())
