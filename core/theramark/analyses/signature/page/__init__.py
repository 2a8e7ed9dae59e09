"""The result page of a `signature` run."""

import pandas as pd

from theramark.analyses.signature.choosing import against_tissue
from theramark.analyses.signature.page.drug import drug_sections
from theramark.analyses.signature.page.verdict import notes, verdict
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.tables import BEYOND_TISSUE, KEY, NONE, TABLES
from theramark.figures.style import link
from theramark.pages.page import Listing, Page, Section, View
from theramark.pages.sections import NOT_MODELLED, left_out_sections, picker
from theramark.tables import Tables

_LISTED = [*KEY, "verdict", "markers", "r2", "full_r2", "tissue_r2", "q_value", "q_beyond_tissue"]


def signature_page(parameters: SignatureParameters, tables: Tables, view: View) -> Page:
    summary = _best_first(against_tissue(tables.read("summary")))
    skipped = Listing.of("skipped", TABLES["skipped"], tables.read("skipped"), title=NOT_MODELLED)
    if summary.empty:
        return Page("no drug could be modelled", sections=left_out_sections(skipped))
    of_drug = summary[summary["drug"] == view.one("drug", summary["drug"].tolist())]
    layer = view.one("layer", of_drug["layer"].tolist())
    chosen = of_drug[of_drug["layer"] == layer].to_dict("records")[0]
    controls = picker("drug", summary["drug"], chosen["drug"])
    controls += picker("layer", of_drug["layer"], layer)
    sections = [
        *drug_sections(parameters, tables, view, chosen),
        *_all(summary),
        *left_out_sections(skipped),
    ]
    return Page(verdict(summary), notes(parameters, summary), controls, sections)


def _best_first(summary: pd.DataFrame) -> pd.DataFrame:
    keys = summary[KEY].assign(
        none=summary["verdict"] == NONE,
        doubtful=summary["verdict"] != BEYOND_TISSUE,
        score=-summary["r2"].round(9),
    )
    return summary.loc[keys.sort_values(["none", "doubtful", "score", *KEY]).index]


def _all(summary: pd.DataFrame) -> list[Section]:
    if len(summary) == 1:
        return []
    rows = summary[_LISTED].dropna(axis="columns", how="all")
    links = [link("accuracy", drug=d, layer=layer, markers="") for d, layer in rows[KEY].to_numpy()]
    caption = "Click a heading to sort, or a drug to see its markers."
    listing = Listing.of(
        "summary", TABLES["summary"], rows, title="Every drug", caption=caption, links=links
    )
    return [Section("drugs", "All drugs", blocks=[listing])]
