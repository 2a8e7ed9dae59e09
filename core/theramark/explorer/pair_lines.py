"""The parts of the pair page that show single cell lines."""

import numpy as np
import pandas as pd

from theramark.explorer.context import Context
from theramark.explorer.origin import Origin
from theramark.figures.association import pair_figure
from theramark.methods.association.pair import Pair
from theramark.methods.significance import passes
from theramark.pages.measures import layer_key, marker_holds
from theramark.pages.page import Chart, Listing, Section
from theramark.pages.sections import line_links
from theramark.readout import Readout
from theramark.tables import Column, name_columns

_AT_EACH_END = 4
# Fewer leave no choice of lines, and an interval that means little.
_FEWEST_FOR_THE_BENCH = 10


def scatter_chart(context: Context, pair: Pair, drug: str, layer: str, feature: str) -> Chart:
    lines = pair.lines.reset_index()
    curves = _curve_links(context, drug, lines)
    drawn = lines.assign(link=curves or line_links(lines["cell_line"]))
    measure, response = context.panel.layers[layer].measure, Readout.of_response(context.panel)
    figure = pair_figure(drawn, feature, measure, response, mutation=pair.mutation)
    Origin(drugs=(drug,), layer=layer, feature=feature).mark(figure)
    caption = (
        f"Each point is a cell line. Click one for its {'curve' if curves else 'page'}, or draw "
        "around some to save them as a group."
    )
    title, data = f"{drug} against {feature}", lines.drop(columns="sensitivity")
    return Chart("scatter", title, caption, figure, data, lasso=True, holds=marker_holds(layer))


def bench_section(
    pair: Pair, tissues: pd.DataFrame, effect: float, drug: str, layer: str, feature: str
) -> Section:
    """As Knowles et al. chose: the tissue where it is clearest, then a line at its extreme."""
    direction = float(np.sign(effect))
    surest = (tissues["low"] if direction > 0 else -tissues["high"])[
        (tissues["n"] >= _FEWEST_FOR_THE_BENCH) & passes(tissues["p_value"])
    ]
    clear = surest.max() > 0 and pair.counted["tissue"].nunique() > 1
    tissue = str(tissues["tissue"][surest.nlargest(1).index].item()) if clear else None
    rows = pair.bench_lines(direction, tissue, _AT_EACH_END).reset_index()
    lower, higher = "Lower it (knock-down)", "Raise it (overexpression)"
    if pair.test == "welch":
        lower, higher = "Correct or silence it", "Introduce it"
    gain, loss = ("sensitive", "resistant") if direction > 0 else ("resistant", "sensitive")
    rows["experiment"] = np.where(rows["high"], lower, higher)
    rows["expected"] = np.where(rows["high"], f"more {loss}", f"more {gain}")
    columns = _columns(drug, layer, feature) | {
        "experiment": Column("text", "Experiment"),
        "expected": Column("text", "Should become", "If the feature causes the difference."),
    }
    text = (
        f"These lines are at either end of {feature} and respond to {drug} as the association "
        "says, so changing the feature has the most room to change the response."
    )
    if tissue:
        text += f" They are from {tissue}, where the association is clearest."
    links = line_links(rows["cell_line"])
    listing = Listing("bench", "Lines to test it in", rows, columns, links=links)
    return Section("bench", "At the bench", text, blocks=[listing])


def lines_section(context: Context, pair: Pair, drug: str, layer: str, feature: str) -> Section:
    rows = pair.lines.sort_values("sensitivity", ascending=False, kind="stable").reset_index()
    columns, caption = _columns(drug, layer, feature), "The most sensitive come first."
    if not rows["counted"].all():
        columns["counted"] = Column(
            "flag", "Counted", "Of a patient's lines, or near-copies, one is tested."
        )
    links = line_links(rows["cell_line"])
    blocks = [Listing("lines", "Cell lines with both values", rows, columns, caption, links)]
    if curves := _curve_links(context, drug, rows):
        shown = {"cell_line": Column("text", "Curve of"), "observed": columns["observed"]}
        blocks.append(Listing("curves", "Dose-response curves", rows, shown, caption, curves))
    return Section("cell-lines", "Cell lines", blocks=blocks)


def _columns(drug: str, layer: str, feature: str) -> dict[str, Column]:
    return {
        **name_columns("cell_line", "tissue"),
        "value": Column("number", feature, holds=layer_key(layer)),
        "observed": Column("number", f"Response to {drug}", holds="response"),
    }


def _curve_links(context: Context, drug: str, lines: pd.DataFrame) -> list[str]:
    if context.curves_address is None:
        return []
    return [context.curve_link(drug, line) for line in lines["cell_line"]]
