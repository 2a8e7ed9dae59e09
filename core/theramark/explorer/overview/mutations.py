"""The map of a layer of 0 and 1, such as mutations."""

import numpy as np
import pandas as pd

from theramark.explorer.origin import Origin
from theramark.explorer.overview.clusters import MOST_ROWS, drawn_lines
from theramark.explorer.summaries import feature_link, layer_summary, layer_values, per_panel
from theramark.figures.maps import share_map
from theramark.figures.marks import short
from theramark.figures.style import link
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.pages.sections import line_links
from theramark.panel import Panel
from theramark.tables import Column

_MOST_OPTIONS = 2000
_COLUMNS = {
    "feature": Column("text", "Feature"),
    "carriers": Column("integer", "Lines that carry it"),
    "lines": Column("integer", "Lines profiled"),
    "percent": Column("number", "Share, %"),
}


def mutations_section(panel: Panel, layer: str, view: View) -> Section:
    listing = _frequencies(panel, layer)
    features = listing.rows["feature"].tolist()
    chosen = view.one("mutation", features)
    lines = layer_summary(panel, layer).filled.index
    calls = layer_values(panel.layers[layer], lines, pd.Index([chosen]))[chosen]
    groups = {f"With {chosen}": calls.index[calls == 1].tolist()}
    text = f"{chosen} is found in {calls.sum():,.0f} of {calls.count():,} profiled lines."
    options = sorted({chosen, *features[:_MOST_OPTIONS]})
    return Section(
        "mutations",
        "Mutation map" if panel.layers[layer].kind == "mutation" else f"Map of {layer}",
        text,
        [Control.of("mutation", "Feature", options, [chosen])],
        [_map(panel, layer, chosen), listing],
        links={f"{chosen} against all drugs": feature_link(panel.layers[layer], chosen)},
        groups=groups,
    )


@per_panel
def _frequencies(panel: Panel, layer: str) -> Listing:
    features = layer_summary(panel, layer).features.rename_axis("feature").reset_index()
    features["carriers"] = (features["mean"] * features["lines"]).round()
    features["percent"] = 100 * features["mean"]
    rows = features.loc[features["carriers"] > 0, list(_COLUMNS)]
    rows = rows.astype({"carriers": int, "lines": int})
    rows = rows.sort_values(["carriers", "feature"], ascending=[False, True], ignore_index=True)
    links = [link("mutations", mutation=feature) for feature in rows["feature"].tolist()]
    return Listing("frequencies", "Most frequent first", rows, _COLUMNS, links=links)


def _map(panel: Panel, layer: str, chosen: str) -> Chart:
    features = _frequencies(panel, layer).rows
    top = features.iloc[np.argsort(features["feature"] != chosen, kind="stable")[:MOST_ROWS]]
    lines = layer_summary(panel, layer).filled.index
    calls = layer_values(panel.layers[layer], lines, pd.Index(top["feature"]))
    drawn, remark = drawn_lines(len(calls))
    calls = calls.iloc[np.lexsort(calls.to_numpy().T[::-1] != 1)[drawn]]
    labels = [f"{short(n)}  {p:.0f}%" for n, p in zip(top["feature"], top["percent"], strict=True)]
    figure = share_map(calls.T, labels, line_links(calls.index))
    Origin(layer=layer, feature=chosen).mark(figure)
    caption = (
        f"The chosen feature and then the most frequent: {len(top)} of {len(features):,}. Each "
        "column is a cell line; green carries the feature, and dark grey was not called. "
        f"Click a cell line to open it.{remark}"
    )
    if panel.layers[layer].kind == "mutation":
        caption += " Long genes are often mutated by chance, so frequent does not mean driver."
    data = calls.melt(value_name="carries", ignore_index=False).reset_index()
    return Chart("mutation-map", f"Lines that carry each feature of {layer}", caption, figure, data)
