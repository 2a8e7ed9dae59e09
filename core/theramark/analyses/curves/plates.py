"""The plates behind a curves run: their tables, sections and words."""

from collections.abc import Sequence

from theramark.figures.style import link
from theramark.pages.page import Section, View
from theramark.panel import Panel
from theramark.runs.analysis import Frames
from theramark.tables import Tables, TableSpec

TABLES: dict[str, TableSpec] = {}


def sections(tables: Tables, view: View) -> list[Section]:
    return []


def notes(tables: Tables) -> list[str]:
    return []


def methods(tables: Tables) -> str:
    return ""


def tabulate(panel: Panel, drugs: Sequence[str]) -> Frames:
    return {}


def well_link(plate: str, well: str, **view: str) -> str:
    return link("plates", plate=plate, well=well, **view)
