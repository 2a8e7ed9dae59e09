"""The result page of a `predict` run."""

from theramark.analyses.predict.page.drug import drug_sections
from theramark.analyses.predict.page.findings import Findings, Focus
from theramark.analyses.predict.page.groups import Groups, groups_sections
from theramark.analyses.predict.page.heatmap import clustered_drugs, heatmap_sections
from theramark.analyses.predict.page.notes import notes
from theramark.analyses.predict.page.overview import overview_section
from theramark.analyses.predict.page.verdict import verdict
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import TABLES
from theramark.pages.page import Control, Listing, Page, Section, View
from theramark.tables import Tables


def predict_page(parameters: PredictParameters, tables: Tables, view: View) -> Page:
    findings = Findings(parameters, tables)
    if findings.models.empty:
        return Page(verdict(findings), sections=_left_out(findings))
    focus = Focus.of(findings, view)
    clustered, groups = clustered_drugs(focus, view), Groups.of(focus, view)
    # The largest table by far, so it is read once for all sections.
    coefficients = focus.coefficients([focus.drug, *clustered, *groups.drugs])
    sections = [overview_section(focus), *drug_sections(focus, view, coefficients)]
    if len(focus.models) > 1:
        sections += heatmap_sections(focus, view, coefficients)
        sections += groups_sections(focus, groups, coefficients)
    sections += _left_out(findings)
    return Page(verdict(findings), notes(findings), _controls(focus), sections)


def _controls(focus: Focus) -> list[Control]:
    families = focus.findings.families
    layers = sorted(families.loc[families["tissue"] == focus.tissue, "layer"])
    tissues = sorted(set(families["tissue"]))
    controls = [
        Control("tissue", "Tissue", {name: name for name in tissues}, [focus.tissue]),
        Control("layer", "Layer", {name: name for name in layers}, [focus.layer]),
    ]
    return [control for control in controls if len(control.options) > 1]


def _left_out(findings: Findings) -> list[Section]:
    if findings.skipped.empty:
        return []
    columns = findings.without_pooled_tissue(TABLES["skipped"].columns)
    listing = Listing("skipped", "Drugs that were not modelled", findings.skipped, columns)
    return [Section("left-out", "Left out", blocks=[listing])]
