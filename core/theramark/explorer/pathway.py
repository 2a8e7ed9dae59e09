"""Every drug against one pathway's activity, and the genes that it is scored from."""

from dataclasses import replace

import pandas as pd

from theramark.explorer.context import Context
from theramark.explorer.gene import features_page
from theramark.explorer.lookup import pathways_named
from theramark.explorer.summaries import feature_link, layer_values
from theramark.pages.features import trait
from theramark.pages.page import Listing, Page, Section, View
from theramark.panel import Panel
from theramark.tables import Column, name_columns

_GENES = {
    **name_columns("feature"),
    "gene": Column("text", "Gene"),
    "weight": Column("number", "Weight", "A gene with a negative weight counts against activity."),
    "r": Column("number", "r with the activity", "Pearson's, over the panel's lines."),
}
_SETS = {
    "pathway": Column("text", "Pathway"),
    "measured": Column("integer", "Measured genes"),
    "listed": Column("integer", "Genes in the set"),
}


def pathway_page(context: Context, view: View) -> Page:
    found = pathways_named(context.panel, view.text("pathway"))
    about = " ".join(_coverage(context.panel, *each) for each in found)
    page = features_page(context, view, trait("pathway", found[0][1]), found, about)
    genes = [_genes_section(context.panel, at, *each) for at, each in enumerate(found, start=1)]
    return replace(page, sections=[*page.sections[:1], *genes, *page.sections[1:]])


def pathways_section(panel: Panel, name: str) -> list[Section]:
    """For the overview of a layer, if it was derived: its pathways, and the sets left out."""
    layer = panel.layers[name]
    if (pathways := layer.pathways) is None:
        return []
    sizes = [(each, own.measured, own.listed) for each, own in pathways.sets.items()]
    links = [feature_link(layer, each) for each in pathways.sets]
    blocks = [
        Listing(
            "pathways", "Pathways", pd.DataFrame(sizes, columns=list(_SETS)), _SETS, links=links
        )
    ]
    if pathways.left_out:
        columns = {"pathway": Column("text", "Gene set"), "measured": _SETS["measured"]}
        rows = pd.DataFrame(list(pathways.left_out.items()), columns=list(columns))
        blocks.append(Listing("unscored", "Sets with too few measured genes", rows, columns))
    text = f"Each pathway's activity is scored from {pathways.source}. Open one to see its genes."
    return [Section("pathways", "Pathways", text, blocks=blocks)]


def _coverage(panel: Panel, layer: str, pathway: str) -> str:
    if (pathways := panel.layers[layer].pathways) is None:
        return f"The layer {layer} came with its scores, and names no genes."
    own = pathways.sets[pathway]
    return (
        f"It is scored from the {own.measured:,} of its {own.listed:,} genes in {pathways.source}."
    )


def _genes_section(panel: Panel, number: int, layer: str, pathway: str) -> Section:
    name, pathways = f"genes-{number}", panel.layers[layer].pathways
    if pathways is None or pathways.source not in panel.layers:
        return Section(name, "Genes", f"The panel does not hold the genes behind {layer}.")
    own, source, lines = (
        pathways.sets[pathway],
        panel.layers[pathways.source],
        panel.lines_in(layer),
    )
    values = layer_values(source, lines, pd.Index(list(own.weights)))
    varying = values.loc[:, values.nunique() > 1]
    rows = pd.DataFrame({"feature": values.columns, "weight": list(own.weights.values())})
    rows["gene"] = [", ".join(pathways.features[feature].genes) for feature in own.weights]
    rows["r"] = rows["feature"].map(varying.corrwith(panel.layers[layer].values[pathway]))
    rows = rows.sort_values("r", key=abs, ascending=False, kind="stable")
    text = (
        f"Its activity is the weighted mean of these in {pathways.source}. The average line has 0."
    )
    links = [feature_link(source, feature) for feature in rows["feature"]]
    caption = "Those that follow the activity most closely come first."
    listing = Listing(name, f"Genes of {pathway}", rows, _GENES, caption, links)
    return Section(name, "Genes", text, blocks=[listing])
