"""The explorer's pages, by the name that their address has."""

from collections.abc import Callable, Mapping

from theramark.analyses.page import Page, View
from theramark.explorer.context import Context

PAGES: Mapping[str, Callable[[Context, View], Page]] = {}
