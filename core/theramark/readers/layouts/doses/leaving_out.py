"""Wells that enter no curve, and how they are reported."""

import numpy as np
import pandas as pd

from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.source import MOST_NAMED
from theramark.readers.tables.table import Table
from theramark.wording import counted

# A well is impossible if it lies this far outside both 0 to 1 and most of its own curve.
_MOST_ABOVE, _MOST_BELOW = 1.0, 0.75
_MOST_IN_A_QUESTION = 5


def leave_out_wells(table: Table, layout: DoseLayout, wells: pd.DataFrame, reason: str) -> None:
    """As rows or columns, where those are left out whole."""
    in_row = np.bincount(wells["at"], minlength=len(table))
    table.report(in_row == len(layout.values), reason)
    wells = wells[in_row[wells["at"]] < len(layout.values)]
    counts = wells["column"].value_counts()
    whole = sorted(counts.index[counts == len(table)])
    table.account.leave_out("column", reason, [layout.values[at] for at in whole])
    rest = wells[~wells["column"].isin(whole)]
    table.account.leave_out("well", reason, _places(table, layout, rest), count=len(rest))


def mark_untreated(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> None:
    """Treated wells hold the solvent too, so wells with it are the better control."""
    if not (wells["solvent"] == "none").any():
        return
    controls = wells[wells["kind"] == "control"]
    # A drug in water may have untreated wells of its own, beside another's DMSO.
    is_own = controls["drug"].isin(wells["drug"][wells["kind"] == "treated"].unique())
    scope = [controls[key] for key in ("cell_line", "plate", "run")]
    scope.append(controls["drug"].astype(str).where(is_own, ""))
    has_solvent = controls["solvent"] != "none"
    spare = controls[~has_solvent & has_solvent.groupby(scope).transform("any")]
    leave_out_wells(table, layout, spare, "untreated, beside controls with the solvent")
    kinds = wells["kind"].cat.add_categories("untreated")
    wells["kind"] = kinds.mask(wells.index.isin(spare.index), "untreated")


def without_impossible(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> pd.DataFrame:
    """A typo such as 985 for 98.5 would outweigh the rest of its curve."""
    viability, answer = wells["viability"], table.options.impossible_wells
    if answer == "keep" or viability.between(-_MOST_BELOW, 1 + _MOST_ABOVE).all():
        table.account.options["impossible_wells"] = answer
        return wells
    curves = viability.groupby([wells["cell_line"], wells["drug"], wells["partner"]])
    high, low = (curves.transform("quantile", share, "nearest") for share in (0.7, 0.3))
    too_high = viability > high.clip(lower=1) + _MOST_ABOVE
    impossible = wells[too_high | (viability < low.clip(upper=0) - _MOST_BELOW)]
    if impossible.empty:
        return wells
    places = _places(table, layout, impossible)
    table.account.leave_out("well", "no possible viability", places, count=len(impossible))
    table.account.options["impossible_wells"] = "leave-out"
    if answer is None:
        some = zip(places[:_MOST_IN_A_QUESTION], impossible.itertuples(), strict=False)
        named = [f"{place} ({well.cell_line}, {well.value:g})" for place, well in some]
        table.account.ask(
            f"Left out {counted(len(impossible), 'well')} whose viability is impossible: "
            f"{'; '.join(named)}. Correct the file if that is a slip. Is it right to leave it out?",
            "impossible_wells",
            {"leave-out": "Yes, leave it out", "keep": "No, keep it"},
        )
    return wells.drop(index=impossible.index)


def _places(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> list[str]:
    some = zip(wells["at"][:MOST_NAMED], wells["column"][:MOST_NAMED], strict=True)
    return [", ".join(table.address(row, layout.values[at])) for row, at in some]
