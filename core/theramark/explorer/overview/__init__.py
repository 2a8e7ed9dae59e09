"""The panel as a whole, in parts that are each light enough to open at once."""

from theramark.explorer.context import Context
from theramark.explorer.overview.clusters import (
    feature_clusters,
    heatmap_section,
    response_clusters,
)
from theramark.explorer.overview.coverage import contents_section, contents_sentence, lines_section
from theramark.explorer.overview.drugs import (
    correlation_section,
    drugs_section,
    variability_section,
)
from theramark.explorer.overview.layers import components_section, mutations_section
from theramark.explorer.summaries import layer_summary
from theramark.figures.style import explore, link
from theramark.pages.page import Control, Page, Section, View
from theramark.panel import Panel

_LAYER = "layer:"


def overview_page(context: Context, view: View) -> Page:
    panel = context.panel
    parts = {"drugs": "Drugs", "lines": "Cell lines"}
    parts |= {_LAYER + name: f"Layer: {name}" for name in panel.layers}
    shown = view.one("show", list(parts))
    if shown == "drugs":
        links = {
            label: link("toolbar", show=part) for part, label in parts.items() if part != shown
        }
        links |= {f"Group: {name}": explore("group", group=name) for name in context.groups}
        if panel.layers:
            links["Gene-set enrichment"] = explore("enrichment")
        sections = [contents_section(panel, links), *_drug_sections(panel, view)]
    elif shown == "lines":
        sections = [lines_section(panel)]
    else:
        sections = _layer_sections(panel, shown.removeprefix(_LAYER), view)
    advice = "Add a layer of proteins, RNA or mutations to the panel to look for markers."
    notes = [] if panel.layers else [advice]
    controls = [Control("show", "Show", parts, [shown])]
    return Page(contents_sentence(panel), notes, controls, sections, subject="Overview")


def _drug_sections(panel: Panel, view: View) -> list[Section]:
    sections = [
        variability_section(panel),
        heatmap_section(panel, None, view) if response_clusters(panel) else None,
        correlation_section(panel, view),
        drugs_section(panel),
    ]
    return [section for section in sections if section]


def _layer_sections(panel: Panel, layer: str, view: View) -> list[Section]:
    summary = layer_summary(panel, layer)
    if summary.binary and summary.features["mean"].any():
        return [mutations_section(panel, layer, view)]
    if feature_clusters(panel, layer):
        return [heatmap_section(panel, layer, view), components_section(panel, layer, view)]
    advice = "Check on the panel's page that its cell lines were matched."
    return [Section("layer", layer, f"No feature varies between three or more lines. {advice}")]
