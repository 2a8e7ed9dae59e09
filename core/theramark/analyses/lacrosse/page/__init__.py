"""The result page of a `lacrosse` run."""

from theramark.analyses.lacrosse.page.activity import activity_section
from theramark.analyses.lacrosse.page.chains import chains_section
from theramark.analyses.lacrosse.page.findings import Findings
from theramark.analyses.lacrosse.page.lc import lc_section
from theramark.analyses.lacrosse.page.loadings import loadings_section
from theramark.analyses.lacrosse.page.network import network_section
from theramark.analyses.lacrosse.page.stand_ins import stand_ins_section
from theramark.analyses.lacrosse.page.verdict import notes, verdict
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.tables import TABLES
from theramark.pages.page import Control, Listing, Page, View
from theramark.pages.sections import NOT_MODELLED, left_out_sections
from theramark.tables import Tables


def lacrosse_page(parameters: LacrosseParameters, tables: Tables, view: View) -> Page:
    findings = Findings(parameters, tables)
    sections, controls = [], []
    if findings.lcs:
        options = {str(number): lc.label for number, lc in findings.lcs.items()}
        chosen = view.many("lc", list(options))
        lc = findings.lcs[int(chosen[0])] if chosen else findings.clearest
        sections += [
            loadings_section(findings, view),
            lc_section(findings, lc),
            activity_section(findings, lc),
            stand_ins_section(findings, lc, view),
            *network_section(findings, lc, view),
        ]
        if len(options) > 1:
            controls.append(Control("lc", "LC", options, [str(lc.number)]))
    sections.append(chains_section(findings))
    skipped = Listing.of("skipped", TABLES["skipped"], tables.read("skipped"), title=NOT_MODELLED)
    sections += left_out_sections(skipped)
    return Page(verdict(findings), notes(findings), controls, sections)
