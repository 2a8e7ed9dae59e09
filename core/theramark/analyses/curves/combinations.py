"""The combinations of a curves run: their tables, sections and words."""

from theramark.pages.page import Section, View
from theramark.tables import Tables, TableSpec

TABLES: dict[str, TableSpec] = {}


def sections(tables: Tables, view: View) -> list[Section]:
    return []


def notes(tables: Tables) -> list[str]:
    return []


def methods(tables: Tables) -> str:
    return ""


def verdict(tables: Tables) -> str:
    return ""
