"""The explorer's pages, by the name that their address has. Each is of the screened panel."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from theramark.errors import InputError
from theramark.explorer.context import Context
from theramark.explorer.drug import drug_page
from theramark.explorer.enrichment import enrichment_page
from theramark.explorer.gene import gene_page
from theramark.explorer.group import group_page
from theramark.explorer.line import line_page
from theramark.explorer.lookup import features_of_gene, known_drug, known_feature, pathways_named
from theramark.explorer.overview.page import overview_page
from theramark.explorer.pair import pair_page
from theramark.explorer.pathway import pathway_page
from theramark.methods.screening import screened
from theramark.pages.curve_links import with_curve_links
from theramark.pages.measures import measures_of, stated_page
from theramark.pages.page import Page, View
from theramark.panel import Panel, Screening
from theramark.runs.screening import with_screening
from theramark.wording import Caveat

_Draw = Callable[[Context, View], Page]
_DRAW: Mapping[str, _Draw] = {
    "overview": overview_page,
    "drug": drug_page,
    "gene": gene_page,
    "pathway": pathway_page,
    "pair": pair_page,
    "line": line_page,
    "group": group_page,
    "enrichment": enrichment_page,
}


def _page(name: str, context: Context, view: View) -> Page:
    if context.panel.response.columns.empty:
        raise InputError(
            "This panel has no drug responses to explore. Open a screen that has its layers."
        )
    panel = screened(context.panel)
    page = _DRAW[name](replace(context, panel=panel), view)
    if panel.simulated:
        page = replace(page, notes=[Caveat("These data are simulated."), *page.notes])
    found, measures = _findings_behind(name, page, panel, view), measures_of(panel, panel.layers)
    page = stated_page(with_screening(page, found, measures), measures)
    return with_curve_links(page, {"response": context.curves}) if context.curves else page


def _findings_behind(name: str, page: Page, panel: Panel, view: View) -> Screening:
    """Those that the page's numbers rest on. A shared page must name no other drug or feature."""
    found = panel.screening or Screening()
    responses = [value for value in found.wild if value.layer is None]
    features = [value for value in found.wild if value.layer is not None]
    plates = found.plates
    if name in ("drug", "pair"):
        drug = known_drug(panel, view.text("drug"))
        responses = [value for value in responses if value.name == drug]
        plates = found.about(panel.response.index, [drug], ()).plates
    match name:
        case "pair":
            shown = known_feature(panel, view.text("layer"), view.text("feature"))
            features = [value for value in features if (value.layer, value.name) == shown]
            values = panel.layers[shown[0]].values[shown[1]].dropna()
            plates = [weak for weak in plates if weak.cell_line in values.index]
        case "gene":
            of_gene = features_of_gene(panel, view.text("gene"))
            features = [value for value in features if (value.layer, value.name) in of_gene]
        case "pathway":
            named = pathways_named(panel, view.text("pathway"))
            features = [value for value in features if (value.layer, value.name) in named]
        case "line":
            return Screening(
                wild=[value for value in found.wild if value.cell_line == page.subject],
                plates=[weak for weak in plates if weak.cell_line == page.subject],
            )
        case "enrichment":
            return Screening()
    return Screening(wild=responses + features, copies=found.copies, plates=plates)


PAGES: Mapping[str, _Draw] = {name: partial(_page, name) for name in _DRAW}
