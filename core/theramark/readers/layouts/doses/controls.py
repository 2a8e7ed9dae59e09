"""Counts to viability: each well against the closest controls and blanks."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from theramark.arrays import IntArray
from theramark.errors import InputError
from theramark.plates import MOST_IF_DEAD
from theramark.readers.formats.cells import groups_of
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
# One plate's dead wells are wrong if they read this much more than they should, of the vehicle.
_MOST_OFF = 0.2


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
    nothing = blank * np.nan
    positives = wells[(wells["kind"] == "positive") & ("well" in wells)]
    scopes = [["cell_line", "plate"], ["plate"], ["cell_line"], []]
    dead = closest_mean(nothing, measured, positives, scopes[:2])
    if blank.notna().any():
        if not blank.median() > 0.5 * control.median():
            return _unless_high(table, measured, control, blank, dead, "blanks"), "blanks"
        table.account.warnings.append(
            "The blanks are as high as wells with cells, and are not used."
        )
    if positives.empty:
        return nothing, ""
    dead = closest_mean(dead, measured, positives, scopes[2:])
    if (left := (dead / control).median()) <= MOST_IF_DEAD:
        # A plate with few cells has the usual background, which is much of its vehicle.
        usual = (left * control).clip(lower=dead.median())
        name = "positive controls"
        return _unless_high(table, measured, control, dead, usual, name), name
    table.account.notes.append(
        f"The positive controls keep {left:.0%} of the signal, so they do not stand for dead cells."
    )
    return nothing, ""


def _unless_high(
    table: Table,
    wells: pd.DataFrame,
    control: "pd.Series[float]",
    background: "pd.Series[float]",
    expected: "pd.Series[float]",
    name: str,
) -> "pd.Series[float]":
    """Blanks may be contaminated on one plate, or its positive control forgotten."""
    is_high = ((background - expected) / control > _MOST_OFF).reindex(wells.index)
    if not is_high.any():
        return background
    table.account.warnings.append(
        f"The {name} of {listed(sorted(wells['plate'][is_high].unique()))} read far more than "
        "dead cells do, so the signal of dead cells is subtracted in their place."
    )
    return background.mask(is_high, expected)


def _within(*scopes: list[str]) -> list[list[str]]:
    return [scope + closeness for scope in scopes for closeness in _CLOSENESS]


def closest_mean(
    known: "pd.Series[float]",
    wells: pd.DataFrame,
    references: pd.DataFrame,
    scopes: Iterable[list[str]],
) -> "pd.Series[float]":
    """`known`, filled in with the mean of the references that share the first possible scope."""
    if references.empty:
        return known
    found, values = known.to_numpy(float, copy=True), references["value"].to_numpy()

    @cache
    def codes(key: str) -> IntArray:
        numbers: IntArray = pd.factorize(pd.concat([wells[key], references[key]]))[0]
        return numbers

    tried = set()
    for scope in scopes:
        if not (lacks := np.isnan(found)).any():
            break
        # Most files have one value in most of these columns.
        keys = tuple(key for key in scope if codes(key).any())
        if keys not in tried:
            tried.add(keys)
            groups = groups_of(np.zeros(len(found) + len(values), int), *map(codes, keys))
            means = pd.Series(values).groupby(groups[len(found) :]).mean()
            found[lacks] = means.reindex(groups[: len(found)][lacks])
    return pd.Series(found, known.index, name=known.name)
