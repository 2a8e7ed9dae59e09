"""The Jinja environment that draws a page, with the links, listings and numbers that it shows.

Text is escaped unless a template says otherwise.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from theramark.figures.labels import can_be_labelled, label_points, labels_of
from theramark.figures.style import CONFIG
from theramark.methods.significance import FALSE_DISCOVERY_RATE, p_text, passes
from theramark.pages.export import fits_sheet
from theramark.pages.page import Chart, Listing, TextControl, View
from theramark.tables import Column, ColumnType
from theramark.wording import counted, signed, significant

STATIC = Path(__file__).with_name("static")
# A caption invites a click in a sentence of its own, which holds no name.
_INVITATION = re.compile(r"(?:^|(?<=\.) )(?:Click|Hover) [^.]*\.")
# A journal's columns, in millimetres.
Width = Literal["one-column", "two-columns"]
WIDTHS: dict[Width, int] = {"one-column": 89, "two-columns": 183}
_LONG_TEXT = 18
NO_LABELS = "-"
PAGE_SIZE = 15
# A table this short is not worth a second page.
_SHOWN_WHOLE = 30
REPORT_ROWS = 1000
_P_OR_Q = re.compile(r"[pq](_|$)")
_SCORE = re.compile(r"(^|_)(pve|gain|added|spearman|r2)(_|$)")
_OPTION_LABELS = {
    "rna": "RNA",
    "ic50": "IC50",
    "ec50": "EC50",
    "emax": "Emax",
    "dss": "DSS",
    "gr": "GR values",
    "gr_aoc": "GR AOC",
    "gr50": "GR50",
    "gr_max": "GRmax",
    "bliss": "Bliss synergy",
    "hsa": "HSA synergy",
    "loewe": "Loewe synergy",
    "zip": "ZIP synergy",
    "z-score": "z-score",
    "wide": "matrix",
    "long": "one value per row",
    "doses": "raw doses",
    "variants": "list of variants",
    "features": "antibody table",
    "samples": "cell-line table",
    "drugs": "drug table",
    "genes": "gene table",
}


def new_environment(*more_templates: Path) -> Environment:
    """It finds the library's templates, and those in any further folders."""
    environment = Environment(
        loader=FileSystemLoader([Path(__file__).with_name("templates"), *more_templates]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        may_use=False,
        downloads=True,
        panel=None,
        plotly_config=CONFIG,
        widths=WIDTHS,
        labelled=labelled,
        drawn_once=lambda _, caller: caller(),
        arrange=arrange,
        arrange_for_report=arrange_for_report,
        row_writer=row_writer,
        fits_sheet=fits_sheet,
        address=address,
        stays_on_page=stays_on_page,
    )
    environment.filters.update(
        cell=cell,
        counted=counted,
        duration=duration,
        option_label=option_label,
        figure_json=lambda plot: Markup(plot.to_json()),
        uninviting=uninviting,
        labels_of=labels_of,
    )
    environment.tests["text_control"] = lambda control: isinstance(control, TextControl)
    environment.tests["chart"] = lambda block: isinstance(block, Chart)
    environment.tests["open_to_labels"] = can_be_labelled
    return environment


def address(view: View, link: str = "", panel_id: str | None = None) -> str | None:
    """Where a link leads from a view. A link that is only a query changes the names that it has.

    Any other leaves the page, which only those who may see the panel can do.
    """
    parts = urlsplit(link)
    if parts.path:
        return panel_id and urljoin(f"/panels/{panel_id}/", link)
    merged = {**view.query, **parse_qs(parts.query, keep_blank_values=True)}
    query = urlencode([(name, v) for name, values in merged.items() for v in values if v])
    return f"?{query}" + (f"#{parts.fragment}" if parts.fragment else "")


def stays_on_page(block: Chart | Listing) -> bool:
    """Whether its links only change the view, so that they work in a share link too."""
    return {link[0] for link in links_of(block)} == {"?"}


def links_of(block: Chart | Listing) -> Iterator[str]:
    if isinstance(block, Listing):
        links = [block.links]
    else:
        links = [trace.get("customdata") for trace in block.plot.data]
    listed = (np.ravel(np.asarray(some, dtype=object)) for some in links if some is not None)
    return (link for some in listed for link in some if isinstance(link, str) and link)


def labelled(chart: Chart, view: View) -> Chart:
    """With the labels that the view chooses. Names that are all of other points choose nothing."""
    if not (names := view.values(f"{chart.name}.label")) or not can_be_labelled(chart.plot):
        return chart
    plot = label_points(chart.plot.copy(), names)
    return replace(chart, plot=plot) if labels_of(plot) or NO_LABELS in names else chart


def uninviting(caption: str) -> str:
    """The caption for a place where a click would do nothing."""
    return _INVITATION.sub("", caption).strip()


@dataclass(frozen=True)
class Arranged:
    rows: list[tuple[str | None, tuple[Any, ...]]]  # Each row's link and cells.
    value_links: list[str | None]
    kinds: list[ColumnType]
    found: int
    page: int
    pages: int
    sort: str
    search: str


def arrange(listing: Listing, view: View, page_size: int = PAGE_SIZE) -> Arranged:
    table = listing.rows.reset_index(drop=True)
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
    columns = (_shown_values(shown[name], name, column) for name, column in listing.columns.items())
    links = (None if listing.links is None else listing.links[at] for at in shown.index)
    rows = list(zip(links, zip(*columns, strict=True), strict=True))
    value_links = [listing.value_links[at] if listing.value_links else None for at in shown.index]
    return Arranged(rows, value_links, kinds, len(table), page, pages, sort, search)


def arrange_for_report(listing: Listing, view: View) -> Arranged:
    """The leading rows in the reader's order. The browser searches them, so none is dropped."""
    order = {name: values for name, values in view.query.items() if name.endswith(".sort")}
    shown = arrange(listing, View(order), REPORT_ROWS)
    return replace(shown, search=view.text(f"{listing.name}.find"))


def row_writer(
    listing: Listing, kinds: Sequence[ColumnType], *, sortable: bool
) -> Callable[[Sequence[Any], str | None, str | None], Markup]:
    """Writes a row's cells, which a template is too slow at for the many rows of a report.

    It takes their values, the first one's link and the measured one's. With `sortable`, numbers
    also have their exact value, for the browser to sort by.
    """
    measured = [column.holds is not None for column in listing.columns.values()]
    value_place = listing.value_place

    def row_markup(values: Sequence[Any], link: str | None, value_link: str | None) -> Markup:
        cells = []
        for place, (value, kind) in enumerate(zip(values, kinds, strict=True)):
            text = cell(value, kind, measured[place] and not (link and place == 0))
            text = escape(text) if kind == "text" else text
            if link and place == 0:
                text = f'<a href="{escape(link)}">{text}</a>'
            elif value_link and place == value_place and sort_value(value):
                text = f'<a href="{escape(value_link)}">{text}</a>'
            is_long = isinstance(value, str) and len(value) > _LONG_TEXT
            attributes = f'class="{kind} long"' if is_long else f'class="{kind}"'
            if sortable and kind in ("number", "integer"):
                attributes += f' data-value="{sort_value(value)}"'
            cells.append(f"<td {attributes}>{text}</td>")
        return Markup("".join(cells))

    return row_markup


def cell(value: str | float | None, kind: ColumnType, is_measured: bool = False) -> str:
    """A measured value, and any under 0.01, has at least three significant digits."""
    if value is None or pd.isna(value):
        return "" if kind == "text" else "–"
    if kind == "text":
        return str(value)
    if kind == "flag":
        return "yes" if value else "no"
    number = float(value)
    if kind == "integer" or abs(number) >= 1000:
        text = signed(number, ",.0f")
    elif 0 < abs(number) < (0.1 if is_measured else 0.01):
        text = significant(number)
    elif round(number, 3) == FALSE_DISCOVERY_RATE and not passes(number):
        # It may be a q-value, which must not read as the limit that it missed.
        text = p_text(number)
    else:
        text = signed(number, "z.3f" if abs(number) < 10 else ".1f")
    return text


def sort_value(value: float | None) -> str:
    """A number as JavaScript reads it, or nothing for a missing one."""
    if value is None or pd.isna(value):
        return ""
    return f"{float(value):.9g}".replace("inf", "Infinity")


def duration(seconds: float) -> str:
    if seconds < 90:
        return counted(max(1, round(seconds)), "second")
    if seconds < 90 * 60:
        return counted(round(seconds / 60), "minute")
    return counted(round(seconds / 3600), "hour")


def option_label(value: object) -> str:
    """For values that the code defines, never for a user's text."""
    return _OPTION_LABELS.get(str(value)) or str(value).replace("_", " ").replace("-", " ")


environment = new_environment()


def _shown_values(values: "pd.Series[Any]", name: str, column: Column) -> list[Any]:
    """Scores get three decimals, and 2e-16 is 0 unless it is a measurement, a p or a q."""
    if column.type != "number" or column.holds or _P_OR_Q.match(name):
        return values.tolist()
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    return list(numbers.round(3 if _SCORE.search(name) else 12).tolist())


def _kind(values: "pd.Series[float]", declared: ColumnType) -> ColumnType:
    """A column of 0 and 1, such as a mutation's, needs no decimals."""
    if declared != "number":
        return declared
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    return "integer" if ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all() else declared
