"""The result page of a `tissues` run: tissues, then one tissue's drugs, then one drug's lines."""

from theramark.analyses.tissues.page.drugs import drug_section, drugs_section
from theramark.analyses.tissues.page.overview import overview_section
from theramark.analyses.tissues.page.verdict import (
    doubts,
    judged,
    labels,
    notes,
    ranked_layers,
    verdict,
)
from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.summaries import summary_table
from theramark.analyses.tissues.tables import TABLES
from theramark.pages.page import Listing, Page, View
from theramark.pages.sections import left_out_sections
from theramark.tables import Tables


def tissues_page(parameters: TissuesParameters, tables: Tables, view: View) -> Page:
    every, contrasts = judged(tables.read("scores")), tables.read("contrasts")
    summary = summary_table(every)
    ways = labels(parameters, summary)
    layers = ranked_layers(summary)
    layer = view.one("layer", layers)
    largest_first = summary[summary["layer"] == layer].sort_values("lines", ascending=False)
    tissues = largest_first["tissue"].unique().tolist()
    scores = every[(every["layer"] == layer) & (every["tissue"] == view.one("tissue", tissues))]
    sections = [
        overview_section(summary, contrasts, layers, ways),
        drugs_section(scores, layers, tissues, ways),
        drug_section(tables, scores, ways, view),
    ]
    sections += left_out_sections(Listing.of("skipped", TABLES["skipped"], tables.read("skipped")))
    opening = verdict(parameters, every, summary, contrasts)
    caveats = [*doubts(every), *notes(parameters, summary, contrasts)]
    return Page(opening, caveats, sections=sections)
