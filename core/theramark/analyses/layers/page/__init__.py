"""The result page of a `layers` run."""

from theramark.analyses.layers.page.drugs import drug_sections
from theramark.analyses.layers.page.findings import Findings, columns_of
from theramark.analyses.layers.page.overview import (
    gene_sets_section,
    layers_section,
    tissues_section,
)
from theramark.analyses.layers.page.verdict import notes, verdict
from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.tables import POOLED, WITHIN
from theramark.pages.page import Control, Page, Section, View
from theramark.tables import Tables


def layers_page(parameters: LayersParameters, tables: Tables, view: View) -> Page:
    findings = Findings(parameters, tables)
    scopes = findings.summary["tissue"].unique().tolist()
    if POOLED not in scopes:
        return Page(verdict(findings), ["Run again with another model."])
    scopes.sort(key=lambda scope: (scope != POOLED, scope != WITHIN))
    tissue = view.one("tissue", scopes)
    sections = [layers_section(findings, tissue)]
    if len(scopes) > 1:
        sections.append(tissues_section(findings))
    if len(tests := tables.read("gene_sets")):
        sections.append(gene_sets_section(findings, tests))
    if tissue != WITHIN:
        sections += drug_sections(findings, tissue, view)
    if len(skipped := tables.read("skipped", tissue=tissue)):
        listing = findings.listing(
            "skipped", "Not scored", skipped, columns_of("skipped", "tissue")
        )
        sections.append(Section("left-out", "Left out", blocks=[listing]))
    picker = Control("tissue", "Lines", {scope: scope for scope in scopes}, [tissue])
    return Page(verdict(findings), list(notes(findings)), [picker] * (len(scopes) > 1), sections)
