"""A day-zero plate takes the others' map, though it is often seeded in fewer wells, or in all."""

import pandas as pd

from theramark import plates
from theramark.readers.tables.table import Table

_REASONS = {
    "day-zero": "on a day-zero plate, and reads like a well without cells",
    "blank": "a blank on a day-zero plate that reads like a well with cells",
}
# So many wells show what seeded ones read, which must be this many times the background.
_FEWEST_SEEDED, _LEAST_SIGNAL = 4, 1.5
# Of the way from the background to the seeded wells.
_EMPTY_BELOW, _SEEDED_ABOVE = 0.2, 0.7


def mark_unseeded(table: Table, wells: pd.DataFrame) -> None:
    """Sets `left_out` for the wells of day-zero plates that hold other than the map says."""
    is_later = wells["plate"].isin(wells["plate"][wells["kind"] == "treated"].unique())
    early = wells[~is_later & wells["is_counted"]]
    starts = early[early["kind"] == "day-zero"].sort_values("signal", ascending=False)
    if starts.empty:
        return
    blanks = wells["signal"][is_later & (wells["kind"] == "blank")]
    background = blanks.median() if len(blanks) else 0.0
    by_line = starts.groupby(plates.CULTURE)["signal"]
    seeded = starts["signal"].where(by_line.cumcount() == _FEWEST_SEEDED - 1)
    seeded = seeded.groupby([starts[key] for key in plates.CULTURE]).transform("max")
    seeded = seeded.reindex(early.index)
    seeded = seeded.fillna(seeded.groupby(early["plate"]).transform("min"))
    seeded = seeded.where(seeded > _LEAST_SIGNAL * background)
    share = (early["signal"] - background) / (seeded - background)
    is_wrong = {"day-zero": share < _EMPTY_BELOW, "blank": share > _SEEDED_ABOVE}
    for kind, reason in _REASONS.items():
        wrong = early[(early["kind"] == kind) & is_wrong[kind] & (early["left_out"] == "")]
        wells.loc[wrong.index, ["left_out", "is_counted"]] = reason, False
        table.account.leave_out(
            "well", reason, map(plates.well_entry, wrong["plate"], wrong["well"])
        )
