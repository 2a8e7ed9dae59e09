"""The explorer's pages, by the name that their address has."""

from collections.abc import Callable, Mapping

from theramark.analyses.page import Page, View
from theramark.explorer.context import Context
from theramark.explorer.enrichment import enrichment_page
from theramark.explorer.group import group_page
from theramark.explorer.line import line_page
from theramark.explorer.overview import overview_page

PAGES: Mapping[str, Callable[[Context, View], Page]] = {
    "overview": overview_page,
    "line": line_page,
    "group": group_page,
    "enrichment": enrichment_page,
}
