"""Counts to viability: each well against the closest controls and blanks."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.readers.tables.table import Table
from theramark.wording import counted, listed

# The wells that a control should share with a treated well, the closest match first.
_CLOSENESS: Sequence[list[str]] = (
    ["row", "run", "lane", "block"],
    ["row", "run", "block"],
    ["row", "run", "lane"],
    ["row", "run"],
    ["run", "lane"],
    ["block"],
    [],
)
# Positive controls that leave more than this of the vehicle's signal have not killed every cell.
_MOST_IF_DEAD = 0.2


def normalise(table: Table, wells: pd.DataFrame) -> "pd.Series[float]":
    """The treated wells' viability. It fills in the `control` and `blank` of `wells`."""
    treated, controls = (wells[wells["kind"] == kind] for kind in ("treated", "control"))
    # A control whose condition no treated well has, such as none, serves every condition.
    general = controls[~controls["condition"].isin(treated["condition"].unique())]
    control = treated["control"]
    for own, scope in ((controls, ["condition"]), (general, [])):
        control = closest_mean(control, treated, own, _within(["cell_line", "plate", *scope]))
    blank, subtracted = _background(table, wells, control)
    wells["control"], wells["blank"] = control, blank.fillna(0)
    blank = wells["blank"].loc[treated.index]
    viability = (treated["value"] - blank) / (control - blank).where(control > blank)
    if viability.isna().all():
        raise InputError(
            f"{table.filename} has no untreated wells to compare the counts with. Add them for "
            'each cell line and plate, as dose 0 or "DMSO", or choose another viability scale.'
        )
    if (lost := viability.isna()).any():
        table.account.warnings.append(
            f"Left out {counted(lost.sum(), 'well')} without a usable control, of "
            f"{listed(sorted(treated['cell_line'][lost].unique()))}."
        )
    where = " on its own plate" if "well" in wells else ""
    after = f", after subtracting the {subtracted}" if subtracted else ""
    table.account.notes.append(
        f"Each value is divided by the controls of its own line{where}{after}."
    )
    return viability


def _background(
    table: Table, wells: pd.DataFrame, control: "pd.Series[float]"
) -> tuple["pd.Series[float]", str]:
    """What a well without living cells would read, and the name of the wells that show it."""
    measured = wells[wells["kind"].isin(["treated", "day-zero"])]
    scopes = _within(["cell_line", "plate"], ["plate"], [])
    blank = closest_mean(measured["blank"], measured, wells[wells["kind"] == "blank"], scopes)
    if blank.notna().any():
        if not blank.median() > 0.5 * control.median():
            return blank, "blanks"
        table.account.warnings.append(
            "The blanks are as high as wells with cells, and are not used."
        )
    nothing, positives = blank * np.nan, wells[wells["kind"] == "positive"]
    if "well" not in wells or positives.empty:
        return nothing, ""
    scopes = [["cell_line", "plate"], ["plate"], ["cell_line"], []]
    dead = closest_mean(nothing, measured, positives, scopes)
    if (left := (dead / control).median()) <= _MOST_IF_DEAD:
        return dead, "positive controls"
    table.account.notes.append(
        f"The positive controls keep {left:.0%} of the signal, so they do not stand for dead cells."
    )
    return nothing, ""


def _within(*scopes: list[str]) -> list[list[str]]:
    return [scope + closeness for scope in scopes for closeness in _CLOSENESS]


def closest_mean(
    known: "pd.Series[float]",
    wells: pd.DataFrame,
    references: pd.DataFrame,
    scopes: Iterable[list[str]],
) -> "pd.Series[float]":
    """`known`, filled in with the mean of the references that share the first possible scope."""
    for keys in scopes:
        if references.empty or known.notna().all():
            break
        if keys:
            averages = references.groupby(keys)["value"].mean()
            known = known.fillna(wells[keys].join(averages, on=keys)["value"])
        else:
            known = known.fillna(references["value"].mean())
    return known
