"""The page of a `predict` run whose models were tested by shuffling, as the first paper's is."""

from theramark.analyses.predict.findings import Findings, Focus
from theramark.analyses.predict.page.clusters import (
    Groups,
    clustered_drugs,
    groups_sections,
    heatmap_sections,
)
from theramark.analyses.predict.page.drug import drug_sections
from theramark.analyses.predict.page.overview import overview_section
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.text import notes, verdict
from theramark.pages.page import Control, Page, Section, View
from theramark.pages.sections import picker
from theramark.tables import Tables


def shuffled_page(
    parameters: PredictParameters, tables: Tables, view: View, left_out: list[Section]
) -> Page:
    findings = Findings(parameters, tables)
    if findings.models.empty:
        return Page(verdict(findings), sections=left_out)
    focus = Focus.of(findings, view)
    clustered, groups = clustered_drugs(focus, view), Groups.of(focus, view)
    # The largest table by far, so it is read once for all sections.
    coefficients = focus.coefficients([focus.drug, *clustered, *groups.drugs])
    sections = [overview_section(focus), *drug_sections(focus, view, coefficients)]
    if len(focus.models) > 1:
        sections += heatmap_sections(focus, view, coefficients)
        sections += groups_sections(focus, groups, coefficients)
    return Page(verdict(findings), notes(findings), _controls(focus), sections + left_out)


def _controls(focus: Focus) -> list[Control]:
    families = focus.findings.families
    layers = families.loc[families["tissue"] == focus.tissue, "layer"]
    return picker("tissue", families["tissue"], focus.tissue) + picker("layer", layers, focus.layer)
