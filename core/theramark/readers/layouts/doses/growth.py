"""GR values for a file's wells: from day-zero counts or doubling times, or as the file has them."""

import numpy as np
import pandas as pd

from theramark.growth import LEAST_DOUBLINGS, SLOW_DOUBLINGS, gr_values
from theramark.readers.layouts.doses.day_zero import counted_doublings
from theramark.readers.layouts.doses.durations import assay_hours, doubling_hours, time_columns
from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.layouts.doses.wells import filled
from theramark.readers.source import ViabilityScale
from theramark.readers.tables.account import Account
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning, means
from theramark.wording import listed, quoted

_USUAL_HOURS = (24, 48, 72, 96, 120, 144)
# A thousandfold growth would overfill any well.
_MOST_DOUBLINGS = 10


def with_gr_as_readout(table: Table) -> Table:
    """Columns of GR values are the values, if the file has no other or the user chose one."""
    columns, chosen = _gr_columns(table), table.given("value_column")
    others = table.columns_for(Meaning.VIABILITY, Meaning.SIGNAL)
    if chosen in columns or (columns and not (chosen or others) and table.column_for(Meaning.DOSE)):
        return table.with_meanings(dict.fromkeys(columns, Meaning.VIABILITY))
    return table


def _gr_columns(table: Table) -> list[str]:
    """NCI-60's growth percent is declared among them, so that it is no readout. It is no GR."""
    return [c for c in table.columns_for(Meaning.GR_VALUE) if means(c, Meaning.GR_VALUE)]


def add_growth(
    table: Table, layout: DoseLayout, wells: pd.DataFrame, scale: ViabilityScale
) -> None:
    """Adds `gr` and `doublings` where they are known, and `has_day_zero`.

    Where the wells differ in their `hours`, it adds those, for a cell-line table's doubling times.
    """
    treated = wells[wells["kind"] == "treated"]
    if scale == "gr":
        wells["gr"], wells["has_day_zero"] = treated["value"], False
        return
    doublings = counted_doublings(table, layout, wells, scale)
    wells["has_day_zero"] = doublings.notna().reindex(wells.index, fill_value=False)
    if doublings.isna().any():
        hours = pd.Series(assay_hours(table, layout, treated), treated.index)
        doublings = doublings.fillna(hours / _doubling_times(table, layout, treated, hours))
        if hours.notna().any():
            table.account.options["assay_hours"] = hours.max()
        if hours.nunique(dropna=False) > 1:
            wells["hours"] = hours
    if doublings.notna().any():
        wells["doublings"], wells["gr"] = doublings, gr_values(wells["viability"], doublings)
    elif len(given := _gr_columns(table)) == len(layout.values) == 1:
        table.account.use(*given)
        cells = table.cells(given[0]).take(treated["at"].to_numpy())
        wells["gr"] = pd.Series(table.parse_numbers(cells.names)[cells.codes], treated.index)


def _doubling_times(
    table: Table, layout: DoseLayout, treated: pd.DataFrame, hours: "pd.Series[float]"
) -> "pd.Series[float]":
    """In hours. One that is given once for a line holds for all of its wells."""
    if (column := table.column_for(Meaning.DOUBLING_TIME)) is None:
        return hours * np.nan
    table.account.use(column, *(time_columns(table) if hours.notna().any() else ()))
    cells = filled(table, layout, column)
    times, warning = doubling_hours(cells.names, column)
    table.account.warnings += filter(None, [warning])
    own = pd.Series(times[cells.codes[treated["at"]]], treated.index)
    lines = own.groupby([treated["cell_line"], treated["culture"]])
    own = own.fillna(lines.transform("first").where(lines.transform("nunique") == 1))
    if own.notna().any() and hours.isna().all():
        ask_for_hours(table.account, f"The column {quoted(column)}")
    return own


def ask_for_hours(account: Account, where: str) -> None:
    account.choices["assay_hours"] = []
    account.ask(
        f"{where} has doubling times, which can correct for growth. For how many hours did the "
        "cells have their drug? Of several times, give the longest.",
        "assay_hours",
        {str(hours): f"{hours} hours" for hours in _USUAL_HOURS},
    )


def growth_warnings(doses: pd.DataFrame) -> list[str]:
    """Of the lines whose GR values are lacking or doubtful, in rows like `Panel.doses`."""
    if "doublings" not in doses:
        return []
    doublings = doses["doublings"]
    found = {
        "Untreated cells of {} did not grow, or not in every run. Those wells have no GR values.": (
            doublings < LEAST_DOUBLINGS
        ),
        "Untreated cells of {} doubled less than once, so their GR values are noisy.": (
            doublings.between(LEAST_DOUBLINGS, SLOW_DOUBLINGS, inclusive="left")
        ),
        f"Untreated cells of {{}} seem to have doubled over {_MOST_DOUBLINGS} times. Check their "
        "day-zero counts, or the unit of their doubling times.": doublings > _MOST_DOUBLINGS,
    }
    return [
        text.format(listed(sorted(doses["cell_line"][rows].unique())))
        for text, rows in found.items()
        if rows.any()
    ]
