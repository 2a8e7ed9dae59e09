"""Which wells of a curve form one replicate."""

import pandas as pd

from theramark.readers.formats.cells import Cells


def number_replicates(wells: pd.DataFrame) -> "pd.Series[int]":
    """Numbers each curve's replicates from 1, in a way that the order of the rows cannot change.

    Rows and runs outrank columns: where both repeat a dose, the columns are technical repeats.
    """
    curve = wells.groupby(["cell_line", "drug"]).ngroup()
    numbers = pd.Series(1, index=wells.index)
    pending = wells[["dose", "viability", "run", "plate", "condition", "row", "repeat"]]
    pending = pending.assign(curve=curve)
    pending = pending[curve.isin(curve[pending.duplicated(["curve", "dose"])])]
    for keys in (["run", "plate", "condition", "row"], ["repeat"]):
        if pending.empty:
            return numbers
        distinct = pending.drop_duplicates(["curve", "dose", *keys])
        repeated = distinct["curve"][distinct.duplicated(["curve", "dose"])]
        settled = pending["curve"].isin(repeated)
        numbers.update(_series_numbers(pending[settled], keys))
        pending = pending[~settled]
    # Nothing pairs these wells across doses. Pairing them by size would fake a replicate effect.
    scrambled = pd.util.hash_pandas_object(pending[["dose", "viability"]].round(9), index=False)
    pending = pending.loc[scrambled.sort_values().index]
    numbers.update(pending.groupby(["curve", "dose"]).cumcount() + 1)
    return numbers


def _series_numbers(wells: pd.DataFrame, keys: list[str]) -> "pd.Series[int]":
    """In the order of their labels, and of their values where the labels tie."""
    keys = ["curve", *keys]
    series = wells.groupby(keys, as_index=False)["viability"].agg(["mean", "min", "max"]).round(9)
    order = series.drop(columns="row", errors="ignore")
    for name in order.select_dtypes("category"):
        order[name] = Cells.of(order[name]).map(lambda label: label.zfill(12)).categorical()
    ranked = series.loc[order.sort_values(order.columns.tolist()).index]
    ranked["number"] = ranked.groupby("curve").cumcount() + 1
    return wells[keys].join(ranked.set_index(keys)["number"], on=keys)["number"]
