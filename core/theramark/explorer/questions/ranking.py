"""Ranked pairs as a volcano plot linked to a listing, and in words."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from theramark.explorer.questions.choices import Choices
from theramark.figures.association import MOST_POINTS, Box, volcano_figure
from theramark.figures.style import link
from theramark.methods.association.general_sensitivity import FEWEST_UNRELATED, general_sensitivity
from theramark.methods.association.scan import column
from theramark.methods.significance import FALSE_DISCOVERY_RATE, passes
from theramark.pages.associations import PairLinks, goes_with
from theramark.pages.page import Chart, Listing, Section, View
from theramark.panel import Panel
from theramark.tables import Column
from theramark.wording import capitalised, counted, signed

STATISTICS = ("n", "effect", "low", "high", "p_value", "q_value")


def results(table: pd.DataFrame, beyond: str) -> pd.DataFrame:
    """The tested pairs under one adjustment: n, effect, low, high, p, q and found."""
    names = {column(name, beyond): name.removesuffix("_value") for name in STATISTICS}
    rows = table[["drug", "layer", "feature", "test", *names]].rename(columns=names)
    return rows.assign(found=passes(rows["q"])).dropna(subset="p")


def finding(panel: Panel, pair: "pd.Series[str]", setting: str, *details: str) -> str:
    """A sentence on a pair that passed, with its `statistics`."""
    claim = goes_with(pair, panel.layers[pair["layer"]].kind)
    return f"{capitalised(claim)}{setting} {statistics(pair, *details)}."


def statistics(pair: "pd.Series[str]", *details: str) -> str:
    """The pair's r and any `details`, in brackets."""
    effect = f"r\xa0=\xa0{signed(float(pair['effect']))}"
    return f"({', '.join([effect, *details])})"


def general_note(panel: Panel, drugs: Sequence[str]) -> str:
    unrelated = general_sensitivity(panel).unrelated[list(drugs)]
    if unrelated.max() < FEWEST_UNRELATED:
        return (
            f"General drug sensitivity (GLDS) is not adjusted for: it takes {FEWEST_UNRELATED} "
            f"unrelated drugs, and the panel has {unrelated.max()}."
        )
    source = f"{unrelated.iloc[0]:,} drugs" if len(drugs) == 1 else "the drugs"
    return (
        f"General drug sensitivity (GLDS) comes from {source} that share no target with the one "
        "tested and do not closely follow it."
    )


def ranking_section(
    table: pd.DataFrame, choices: Choices, names: Mapping[str, Column], family: str
) -> Section:
    """`table` is ranked. Its rows are named by the `names` columns, and q is over the `family`."""
    beyond, setting = choices.ranking(table), choices.setting(table)
    label, *details = names
    pairs = results(table, beyond)
    detail = reduce(lambda text, more: text + " · " + more, (table[name] for name in details))
    points = pairs.assign(label=pairs[label], detail=detail)
    box = _brushed(choices.view)
    figure = volcano_figure(points, PairLinks(pairs, choices.carried), "Correlation (r)", box)
    caption = "Click a point to see its cell lines; drag a box to filter the table."
    if len(pairs) > MOST_POINTS:
        caption += f" Past the first {MOST_POINTS:,}, pairs are shaded by their density."
    chart = Chart(
        "volcano", f"Effect and significance{setting}", caption, figure, pairs, brush="box"
    )
    rows, title, links = table[table["p_value"].notna()], f"Ranking{setting}", {}
    if box:
        inside = pairs["effect"].between(*box[:2]) & (-np.log10(pairs["p"])).between(*box[2:])
        rows = table.loc[pairs.index[inside]]
        title = f"{counted(len(rows), 'pair')} in the box{setting}"
        links["Clear the box"] = link("ranking", box="")
    caption = (
        f"Those with q at most {FALSE_DISCOVERY_RATE} come first, strongest at the top. q is "
        f"Benjamini–Hochberg over {family}. Mutations take Welch's t-test, and other features "
        f"{choices.method.title()}'s correlation. Of several lines from one patient, one counts."
    )
    columns = {**names, **choices.columns(table)}
    listing = Listing("pairs", title, rows, columns, caption, PairLinks(rows, choices.carried))
    return Section("ranking", "Ranking", blocks=[chart, listing], links=links)


def _brushed(view: View) -> Box | None:
    try:
        x0, x1, y0, y1 = corners = [float(part) for part in view.text("box").split(",")]
    except ValueError:
        return None
    if not all(map(math.isfinite, corners)):
        return None
    return min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1)
