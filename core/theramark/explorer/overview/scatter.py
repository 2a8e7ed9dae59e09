"""A scatter plot of cell lines that can be lassoed into a group."""

from typing import Any

import pandas as pd

from theramark.explorer.origin import Origin
from theramark.figures.marks import Spec
from theramark.figures.profiles import lasso_scatter
from theramark.figures.style import plain
from theramark.pages.page import Chart
from theramark.pages.sections import line_links
from theramark.panel import Panel

_COLOURED_TISSUES = 6


def tissue_colours(panel: Panel) -> "pd.Series[Any]":
    tissues = panel.tissues
    largest = tissues.value_counts().index[:_COLOURED_TISSUES]
    return tissues.where(tissues.isin(largest)).astype(pd.CategoricalDtype(largest))


def lines_chart(
    name: str,
    title: str,
    caption: str,
    lines: pd.DataFrame,
    axes: tuple[Spec, Spec],
    origin: Origin,
) -> Chart:
    """`lines` is indexed by cell line, and has x, y, tissue and `colour`."""
    # Assigning a column to an empty frame gives it that column's lines.
    rows = lines.dropna(subset="x").rename_axis("cell_line").reset_index()
    named = zip(rows["cell_line"].tolist(), rows["tissue"].tolist(), strict=True)
    drawn = rows.assign(
        hover=[f"<b>{plain(line)}</b><br>{plain(tissue)}" for line, tissue in named],
        link=line_links(rows["cell_line"].tolist()),
    )
    caption += " Click a cell line to open it, or draw around several to save them as a group."
    data = rows.drop(columns="colour")
    figure = origin.mark(lasso_scatter(drawn, *axes))
    return Chart(name, title, caption, figure, data, half_width=True, lasso=True)
