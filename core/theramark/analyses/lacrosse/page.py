"""The page of a `lacrosse` run."""

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.page import Page, View
from theramark.analyses.tables import Tables


def lacrosse_page(parameters: LacrosseParameters, tables: Tables, view: View) -> Page:
    return Page(f"Lacrosse found {len(tables.read('lcs'))} latent characteristics.")
