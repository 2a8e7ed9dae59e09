"""Figures of two drugs together: their cell lines in order, and a block's surfaces."""

from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.figures.axes import row_axis, titled
from theramark.figures.heatmaps import RESPONSES, Colours
from theramark.figures.marks import paths, points, short
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import ACCENT, MUTED, RESISTANT, SENSITIVE, plain
from theramark.readout import Readout
from theramark.wording import signed, significant

INHIBITION = replace(
    RESPONSES, limit=100, low="−100%<br>more cells", high="100%<br>all dead", title="Inhibition"
)
# Scores within so many points are mostly noise, and should look pale and small.
_LEAST_RANGE = 20
_MOST_NAMED_LINES = 70
_MOST_NUMBERED_DOSES = 12


def synergy_colours(excess: "pd.Series[float]") -> Colours:
    limit = max(_LEAST_RANGE, 10 * int(np.ceil(excess.abs().max() / 10)))
    return replace(
        RESPONSES,
        limit=limit,
        low=f"−{limit}<br>antagonism",
        high=f"+{limit}<br>synergy",
        title="Excess inhibition (percentage points)",
    )


def scores_figure(ranked: pd.DataFrame, model: str) -> Plot:
    """`ranked` has cell_line, score, low, high, is_chosen, hover and link, in the order drawn."""
    named, rows = len(ranked) <= _MOST_NAMED_LINES, ranked.assign(x=np.arange(len(ranked)))
    lines = row_axis(
        map(short, rows["cell_line"]) if named else [],
        range=[-1, len(rows)],
        tickangle=-60,
        **titled(f"{len(rows):,} cell lines, most synergistic first"),
    )
    figure = new_figure(
        xaxis=lines,
        yaxis=titled(
            f"{model} synergy (percentage points)",
            autorangeoptions={"include": [-_LEAST_RANGE / 2, _LEAST_RANGE / 2]},
        ),
        showlegend=False,
        meta={"min_width": 100 + 13 * len(rows) if named else 0},
    )
    chosen_row, rows = rows[rows["is_chosen"]], rows.assign(point_name=rows["cell_line"])
    colours = np.where(rows["score"] > 0, SENSITIVE, RESISTANT)
    line = {"color": MUTED, "width": 1.5 if named else 0.5}
    ends = paths(rows[["x", "x"]].to_numpy(float), rows[["low", "high"]].to_numpy(), line=line)
    dots = points(rows, "x", "score", marker={"color": colours, "size": 9 if named else 5})
    ring = {"symbol": "circle-open", "size": 17, "color": ACCENT, "line": {"width": 2}}
    chosen = points(chosen_row, "x", "score", marker=ring, cliponaxis=False)
    return figure.add_traces([ends, dots, chosen])


def surface_figure(
    cells: pd.DataFrame, value: str, drugs: tuple[str, str], doses: Readout, colours: Colours
) -> Plot:
    """The column `value` over dose and partner_dose. `cells` also has hover and link."""
    grid = cells.set_index(["dose", "partner_dose"])
    values = grid[value].unstack()
    hover, links = (
        grid[name].unstack(fill_value="").to_numpy(object) for name in ("hover", "link")
    )
    numbers = values.map(lambda z: "" if np.isnan(z) else signed(round(z), "d")).to_numpy(object)
    is_roomy = max(values.shape) <= _MOST_NUMBERED_DOSES
    labels = {"text": numbers, "texttemplate": "%{text}", "textfont": {"size": 11}}
    look = {"xgap": 1, "ygap": 1, "hoverongaps": False, **(labels if is_roomy else {})}
    up, across = (
        row_axis(
            map(significant, doses.shown(levels.to_numpy(float))),
            range=[-0.5, len(levels) - 0.5],
            showline=False,
            **titled(f"{short(drug, 30)} {plain(doses.with_unit('dose'))}"),
        )
        for drug, levels in zip(drugs, values.axes, strict=True)
    )
    height = 150 + int(np.clip(36 * len(values), 120, 400))
    figure = new_figure(height=height, margin={"t": 64}, xaxis=across, yaxis=up)
    return figure.add_traces([colours.cells(values.to_numpy(), links, hovertext=hover, **look)])
