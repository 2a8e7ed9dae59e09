"""Figures of dose-response curves. The tables are those of the curves analysis."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.figures.axes import numbered, row_axis, titled
from theramark.figures.effects import Effect
from theramark.figures.marks import HOVER, paths, points
from theramark.figures.plot import Plot, new_figure
from theramark.figures.style import ACCENT, CATEGORIES, GUIDE, SENSITIVE, plain
from theramark.readout import Readout
from theramark.wording import counted

_MOST_NAMED_LINES = 70


def ranking_figure(
    ranked: pd.DataFrame, shown: Sequence[str], links: Sequence[str], effect: Effect
) -> Plot:
    """One bar for each line's area, in the order given; the `shown` lines stand out."""
    names = [plain(line) for line in ranked["cell_line"]]
    title = f"{counted(len(names), 'cell line')}, most sensitive first"
    named = len(names) <= _MOST_NAMED_LINES
    figure = new_figure(
        height=400 if named else 320,
        xaxis=row_axis(
            names if named else [], range=[-1, len(names)], tickangle=-60, **titled(title)
        ),
        yaxis={"title": {"text": effect.area_title}, "rangemode": "tozero"},
        showlegend=False,
        meta={"min_width": 100 + 13 * len(names) if named else 0},
    )
    facts = zip(names, ranked[effect.area], ranked["potency_text"], ranked["flags"], strict=True)
    hover = [
        f"{name}<br>{effect.area_title} {'unknown' if np.isnan(area) else f'{area:.2f}'}<br>"
        f"{effect.potency_name} {plain(potency)}<br>{flags}"
        for name, area, potency, flags in facts
    ]
    rows = numbered(ranked).assign(hover=hover, link=list(links)).set_index("cell_line")
    areas = {
        "type": "bar",
        "x": rows["row"].tolist(),
        "width": 0.8 if named else 1,
        "y": ranked[effect.area].tolist(),
        "marker": {"color": SENSITIVE, "opacity": 0.75, "line": {"width": 0}},
        "hovertext": hover,
        "customdata": list(links),
        "hovertemplate": HOVER,
    }
    dot = {"color": [_colour(number) for number in range(len(shown))], "size": 10}
    dots = points(rows.loc[list(shown)], "row", effect.area, marker=dot, cliponaxis=False)
    # Unseen, so that a bar can be labelled as a point is.
    tops = rows.assign(point_name=rows.index).drop(columns="link")
    unseen = {"marker": {"size": 1, "opacity": 0}, "hoverinfo": "skip", "hovertemplate": None}
    return figure.add_traces([areas, dots, points(tops, "row", effect.area, **unseen)])


def curves_figure(
    curves: pd.DataFrame, measured: pd.DataFrame, fits: pd.DataFrame, doses: Readout, effect: Effect
) -> Plot:
    """Wells, fitted lines and potencies. The three tables share a `label` for each curve.

    A click on a well follows its `link`, where `measured` has one.
    """
    title = plain(doses.with_unit("Dose"))
    figure = new_figure(
        height=420,
        xaxis={"type": "log", "title": {"text": title}, "dtick": 1, "tickformat": "~g"},
        yaxis={"title": {"text": effect.title}, "rangemode": "tozero"},
        shapes=[
            {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": GUIDE}
            for y in effect.levels
        ],
        showlegend=True,
    )
    for number, curve in enumerate(curves.to_dict("records")):
        wells, fit = (table[table["label"] == curve["label"]] for table in (measured, fits))
        name, colour = plain(curve["label"]), _colour(number)
        group = {"type": "scatter", "legendgroup": str(number)}
        fitted = {
            "x": doses.shown(fit["dose"]).tolist(),
            "y": fit["fitted"].tolist(),
            "mode": "lines",
            "line": {"color": colour, "width": 2, "dash": "dash" if curve["doubtful"] else "solid"},
            "hoverinfo": "skip",
            "showlegend": False,
        }
        dots = {
            "x": doses.shown(wells["dose"]).tolist(),
            "y": wells[effect.column].tolist(),
            "mode": "markers",
            "marker": {"color": colour, "size": 7, "opacity": 0.75},
            "name": f"{name} ({curve['flags']})" if curve["flags"] else name,
            "hovertext": _well_texts(name, wells, doses),
            "hovertemplate": f"%{{hovertext}}, {effect.name} %{{y:.2f}}<extra></extra>",
            "customdata": wells["link"].tolist() if "link" in wells else None,
        }
        figure.add_traces([group | fitted, group | dots])
        if pd.notna(curve[effect.potency]):
            diamond = {"color": colour, "size": 12, "symbol": "diamond-open", "line": {"width": 2}}
            potency = {
                "x": [doses.shown(curve[effect.potency])],
                "y": [0.5],
                "mode": "markers",
                "marker": diamond,
                "hovertext": [f"{name}<br>{effect.potency_name} {plain(curve['potency_text'])}"],
                "hovertemplate": HOVER,
                "showlegend": False,
            }
            figure.add_traces([group | potency])
    return figure


def _well_texts(name: str, wells: pd.DataFrame, doses: Readout) -> list[str]:
    places = [""] * len(wells)
    if "link" in wells:
        places = [
            f"<br>Plate {plain(at.plate)}, well {plain(at.well)}" for at in wells.itertuples()
        ]
    facts = zip(wells["replicate"], places, doses.texts(wells["dose"]), strict=True)
    return [f"{name}, replicate {number}{place}<br>{plain(dose)}" for number, place, dose in facts]


def agreement_figure(areas: pd.DataFrame, links: Sequence[str], effect: Effect) -> Plot:
    """Each replicate's area against the mean of its line's other replicates (`others`)."""
    ends = np.array([areas[effect.area].agg(["min", "max"])])
    figure = new_figure(
        xaxis={"title": {"text": f"Mean {effect.area_name} of the other replicates"}},
        yaxis={"title": {"text": f"{effect.area_title} of one replicate"}},
        showlegend=False,
    )
    named = zip(areas["cell_line"], areas["replicate"], strict=True)
    hover = [f"{plain(line)}, replicate {replicate}" for line, replicate in named]
    rows = areas.assign(hover=hover, link=list(links), point_name=areas["cell_line"])
    dot = {"color": ACCENT, "size": 7, "opacity": 0.65}
    template = "%{hovertext}<br>%{y:.2f} against %{x:.2f}<extra></extra>"
    dots = points(rows, "others", effect.area, marker=dot, hovertemplate=template)
    return figure.add_traces([paths(ends, ends, line=GUIDE), dots])


def _colour(number: int) -> str:
    return CATEGORIES[number % len(CATEGORIES)]
