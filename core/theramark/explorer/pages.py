"""The explorer's pages, by the name that their address has."""

from collections.abc import Callable, Mapping

from theramark.analyses.page import Page, View
from theramark.explorer.context import Context
from theramark.explorer.drug import drug_page
from theramark.explorer.enrichment import enrichment_page
from theramark.explorer.gene import gene_page
from theramark.explorer.group import group_page
from theramark.explorer.line import line_page
from theramark.explorer.overview import overview_page
from theramark.explorer.pair import pair_page

PAGES: Mapping[str, Callable[[Context, View], Page]] = {
    "overview": overview_page,
    "drug": drug_page,
    "gene": gene_page,
    "pair": pair_page,
    "line": line_page,
    "group": group_page,
    "enrichment": enrichment_page,
}
