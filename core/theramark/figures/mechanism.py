"""What a drug is like: its nearest treatments as bars, and its place among them on a map."""

import numpy as np
import pandas as pd

from theramark.figures import style
from theramark.figures.axes import numbered, padded, row_axis, titled
from theramark.figures.labels import label_points
from theramark.figures.marks import bars, points, short
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import muted, plain
from theramark.wording import signed

MOST_COLOURED = 6
_ROW_PIXELS, _MAP_HEIGHT = 24, 560
_NAMED = 3


def similarity_figure(rows: pd.DataFrame) -> Plot:
    """`rows` has name, detail, similarity, link, and the flags found and own."""
    rows = numbered(rows).assign(hover=_hover(rows))
    details = rows["detail"].mask(rows["own"], "your compound")
    labels = [
        short(name, 22) + (muted(f" · {short(detail, 18)}") if detail else "")
        for name, detail in zip(rows["name"], details, strict=True)
    ]
    figure = new_figure(
        height=90 + _ROW_PIXELS * len(rows),
        xaxis=titled("Similarity", range=[min(0, rows["similarity"].min()), 1]),
        yaxis=row_axis(labels),
        showlegend=False,
    )
    colours = np.where(rows["found"], style.ACCENT, style.MUTED).tolist()
    trace = bars(rows, "similarity", colours)
    trace["marker"]["opacity"] = np.where(rows["own"], 0.4, 1)
    return figure.add_traces([trace])


def map_figure(rows: pd.DataFrame, drug: str) -> Plot:
    """`rows` are as for `similarity_figure`, most alike first, with x, y and `colour`, a category
    that is NaN for grey. The drug lies at the origin."""
    rows = rows.assign(hover=_hover(rows), point_name=rows["name"])
    x_span, y_span = (padded(np.append(rows[axis], 0), 0.05, 0.1) for axis in "xy")
    parts = [("other drugs", rows[rows["colour"].isna()], {"color": style.MUTED, "opacity": 0.45})]
    for name, (colour, symbol) in zip(rows["colour"].cat.categories, style.LOOKS, strict=False):
        parts.append((name, rows[rows["colour"] == name], {"color": colour, "symbol": symbol}))
    traces = [
        points(
            part,
            "x",
            "y",
            name=short(name),
            marker={**look, "size": 7 + 5 * part["found"].to_numpy(), "line": {"width": 0}},
        )
        for name, part, look in parts
    ]
    itself = pd.DataFrame({"x": [0], "y": 0, "hover": f"<b>{plain(drug)}</b>", "point_name": drug})
    star = {"color": style.SENSITIVE, "symbol": "star", "size": 20}
    figure = new_figure(
        height=_MAP_HEIGHT,
        xaxis={"visible": False, "range": x_span},
        yaxis={"visible": False, "range": y_span},
        legend={**style.LEGEND, "itemsizing": "constant"},
    )
    figure.add_traces([*traces, points(itself, "x", "y", name=short(drug), marker=star)])
    return label_points(figure, rows["name"].head(_NAMED).tolist())


def _hover(rows: pd.DataFrame) -> list[str]:
    return [
        "<br>".join(
            filter(
                None, [f"<b>{plain(name)}</b>", short(detail, 60), f"Similarity: {signed(value)}"]
            )
        )
        for name, detail, value in rows[["name", "detail", "similarity"]].to_numpy(object)
    ]
