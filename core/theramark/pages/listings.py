"""Searches, sorts and pages a listing, as the address asks."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from theramark.pages.page import Listing, View
from theramark.tables import ColumnType

PAGE_SIZE = 15
# A table this short is not worth a second page.
_SHOWN_WHOLE = 30
REPORT_ROWS = 1000


@dataclass(frozen=True)
class Arranged:
    rows: list[tuple[str | None, tuple[Any, ...]]]  # Each row's link and cells.
    kinds: list[ColumnType]
    found: int
    page: int
    pages: int
    sort: str
    search: str


def arrange(listing: Listing, view: View, page_size: int = PAGE_SIZE) -> Arranged:
    table = listing.rows[list(listing.columns)].reset_index(drop=True)
    kinds = [_kind(table[name], column.type) for name, column in listing.columns.items()]
    search = view.text(f"{listing.name}.find")
    if search:
        hits = np.zeros(len(table), dtype=bool)
        for name, column in listing.columns.items():
            if column.type == "text":
                hits |= table[name].astype("str").str.contains(search, case=False, regex=False)
        table = table[hits]
    orders = ["", *listing.columns, *(f"-{name}" for name in listing.columns)]
    sort = view.one(f"{listing.name}.sort", orders)
    if sort:
        by, ascending = sort.removeprefix("-"), not sort.startswith("-")
        fold = (lambda text: text.str.lower()) if listing.columns[by].type == "text" else None
        table = table.sort_values(by, ascending=ascending, kind="stable", key=fold)
    page_size = max(page_size, len(table)) if len(table) <= _SHOWN_WHOLE else page_size
    pages = max(1, math.ceil(len(table) / page_size))
    page = int(view.one(f"{listing.name}.page", [str(number + 1) for number in range(pages)]))
    shown = table.iloc[(page - 1) * page_size : page * page_size]
    rows = [
        (None if listing.links is None else listing.links[position], tuple(cells))
        for position, *cells in shown.itertuples(name=None)
    ]
    return Arranged(rows, kinds, len(table), page, pages, sort, search)


def arrange_for_report(listing: Listing, view: View) -> Arranged:
    """The leading rows in the reader's order. The browser searches them, so none is dropped."""
    order = {name: values for name, values in view.query.items() if name.endswith(".sort")}
    shown = arrange(listing, View(order), REPORT_ROWS)
    return replace(shown, search=view.text(f"{listing.name}.find"))


def _kind(values: "pd.Series[float]", declared: ColumnType) -> ColumnType:
    """A column of 0 and 1, such as a mutation's, needs no decimals."""
    return "integer" if declared == "number" and values.dropna().isin((0, 1)).all() else declared
