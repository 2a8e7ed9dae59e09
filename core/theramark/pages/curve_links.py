"""Leads each measured response on a page back to its curve.

A page only says whose responses a block shows (`Measured`). The app adds the links as it draws the
page, so a share link, a report or a panel without wells has none that could lead nowhere.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.figures.style import link
from theramark.measure import Measure
from theramark.pages.page import Chart, Listing, Measured, Page
from theramark.pages.templating import uninviting


@dataclass(frozen=True)
class Curves:
    """Where the curves of one version of a panel are, and what its response is."""

    address: str
    measure: Measure

    @property
    def noun(self) -> str:
        return "dose matrix" if self.measure.is_synergy else "curve"

    def link(self, drug: str, line: str) -> str:
        if self.measure.is_synergy:
            return self.address + link("synergy", pair=drug, cell_line=line)
        return self.address + link("viewer", drug=drug, cell_line=line)


def with_curve_links(page: Page, screens: Mapping[str, Curves]) -> Page:
    """`screens` has those with wells, by `Measured.screen`. The given page stays as it is."""

    def linked(block: Chart | Listing) -> Chart | Listing:
        if not (block.measured and (curves := screens.get(block.measured.screen))):
            return block
        if isinstance(block, Chart):
            return _linked_chart(block, block.measured, curves)
        caption = f"{block.caption} Click a measured value to see its {curves.noun}.".strip()
        return replace(
            block, caption=caption, value_links=_links(block.rows, block.measured, curves)
        )

    sections = [replace(part, blocks=list(map(linked, part.blocks))) for part in page.sections]
    return replace(page, sections=sections)


def _links(rows: pd.DataFrame, measured: Measured, curves: Curves) -> list[str]:
    drugs = [measured.drug] * len(rows) if measured.drug else rows["drug"].tolist()
    lines = [measured.cell_line] * len(rows) if measured.cell_line else rows["cell_line"].tolist()
    return list(map(curves.link, drugs, lines))


def _linked_chart(chart: Chart, measured: Measured, curves: Curves) -> Chart:
    plot, mark = chart.plot.copy(), "point"
    for trace in plot.data:
        if trace["type"] == "heatmap":
            mark, values = "cell", np.asarray(trace["z"])
            links = np.array(_links(chart.data, measured, curves), object).reshape(values.shape)
            trace["customdata"] = np.where(np.isnan(values), "", links)
        elif trace.get("ids") is not None:
            points = pd.DataFrame({"drug": trace["ids"], "cell_line": trace["ids"]})
            trace["customdata"] = np.array(_links(points, measured, curves), object)
    caption = f"{uninviting(chart.caption)} Click a {mark} to see its {curves.noun}."
    return replace(chart, plot=plot, caption=caption)
