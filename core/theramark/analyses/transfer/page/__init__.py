"""The result page of a `transfer` run. It leads with the lines that the model never saw."""

from theramark.analyses.transfer.page.matching import matching_section
from theramark.analyses.transfer.page.scores import drug_section, drugs_section
from theramark.analyses.transfer.page.verdict import judged, notes, ranked_layers, verdict
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.tables import TABLES
from theramark.pages.page import Control, Listing, Page, View
from theramark.pages.sections import left_out_sections
from theramark.tables import Tables


def transfer_page(parameters: TransferParameters, tables: Tables, view: View) -> Page:
    every = judged(tables.read("scores"), parameters.permutations)
    layers = ranked_layers(every)
    layer = view.one("layer", layers)
    scores = every[every["layer"] == layer]
    counts = tables.read("models", layer=layer).iloc[0]
    sections = [
        drugs_section(scores),
        drug_section(tables, scores, view),
        matching_section(tables),
        *left_out_sections(Listing.of("skipped", TABLES["skipped"], tables.read("skipped"))),
    ]
    controls = [Control.of("layer", "Layer", layers, [layer])] if len(layers) > 1 else []
    return Page(
        verdict(scores, counts), notes(parameters, tables, every, counts), controls, sections
    )
