"""The result page of a `layers` run."""

from theramark.analyses.layers.page.drugs import drug_sections
from theramark.analyses.layers.page.findings import Findings
from theramark.analyses.layers.page.overview import (
    gene_sets_section,
    layers_section,
    tissues_section,
)
from theramark.analyses.layers.page.verdict import claim, notes
from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.tables import POOLED, TABLES, WITHIN
from theramark.pages.page import Control, Page, View
from theramark.pages.sections import left_out_sections
from theramark.tables import Tables


def layers_page(parameters: LayersParameters, tables: Tables, view: View) -> Page:
    findings = Findings(parameters, tables)
    scopes = findings.summary["tissue"].unique().tolist()
    if POOLED not in scopes:
        return Page(claim(findings, POOLED), ["Run again with another model."])
    scopes.sort(key=lambda scope: (scope != POOLED, scope != WITHIN))
    tissue = view.one("tissue", scopes)
    sections = [layers_section(findings, tissue)]
    if len(scopes) > 1:
        sections.append(tissues_section(findings))
    if len(tests := tables.read("gene_sets")):
        sections.append(gene_sets_section(findings, tests))
    if tissue != WITHIN:
        sections += drug_sections(findings, tissue, view)
    skipped, columns = tables.read("skipped", tissue=tissue), TABLES["skipped"].without("tissue")
    sections += left_out_sections(findings.listing("skipped", "Not scored", skipped, columns))
    controls = [Control.of("tissue", "Lines", scopes, [tissue])] if len(scopes) > 1 else []
    return Page(claim(findings, POOLED), list(notes(findings)), controls, sections)
