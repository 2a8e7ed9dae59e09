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
    findings = view.once(Findings, parameters, tables)
    if findings.models.empty:
        return Page(verdict(findings), sections=left_out)
    focus = Focus.of(findings, view)
    # What the drugs of a layer and tissue have in common does not depend on the chosen one.
    family = view.once(Focus.best_of, findings, focus.layer, focus.tissue)
    groups = view.once(Groups.of, family, view.only("group", "versus"))
    # The largest table by far, so it is read once for as many sections as may be.
    coefficients = view.once(family.coefficients, [*clustered_drugs(family, view), *groups.drugs])
    own = coefficients if focus.drug in coefficients.index else focus.coefficients([focus.drug])
    sections = [overview_section(family, focus.drug, view), *drug_sections(focus, view, own)]
    if len(focus.models) > 1:
        sections += view.once(heatmap_sections, family, view.only("heatmap"), coefficients)
        sections += view.once(groups_sections, family, groups, coefficients)
    claim, remarks = view.once(verdict, findings), view.once(notes, findings)
    return Page(claim, remarks, view.once(_controls, family), sections + left_out)


def _controls(focus: Focus) -> list[Control]:
    families = focus.findings.families
    layers = families.loc[families["tissue"] == focus.tissue, "layer"]
    return picker("tissue", families["tissue"], focus.tissue) + picker("layer", layers, focus.layer)
