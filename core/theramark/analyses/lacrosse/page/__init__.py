"""The result page of a `lacrosse` run."""

import math
from dataclasses import replace

from theramark.analyses.lacrosse.findings import Findings
from theramark.analyses.lacrosse.page.lc import activity_section, lc_section, stand_ins_section
from theramark.analyses.lacrosse.page.loadings import loadings_section
from theramark.analyses.lacrosse.page.overview import drug_markers_section, overview_section
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.tables import TABLES
from theramark.analyses.lacrosse.text import QUANTITIES, agreement, notes, verdict
from theramark.evaluation.tables import SKIPPED
from theramark.figures.lacrosse import trace_figure
from theramark.methods.lacrosse.convergence import FEWEST_SAMPLES
from theramark.pages.page import Chart, Control, Listing, Page, Section, View
from theramark.pages.sections import NOT_MODELLED, left_out_sections
from theramark.tables import Tables
from theramark.wording import capitalised

_TRACES = {"lcs": "LCs", "markers": "Markers", "explained": "Explained", "noise": "Noise"}
_MOST_POINTS = 400


def lacrosse_page(parameters: LacrosseParameters, tables: Tables, view: View) -> Page:
    findings = Findings(parameters, tables)
    sections, controls = [], []
    if findings.lcs:
        options = {str(number): lc.label for number, lc in findings.lcs.items()}
        chosen = view.many("lc", list(options))
        lc = findings.lcs[int(chosen[0])] if chosen else findings.clearest
        sections += [
            overview_section(findings, lc, view),
            loadings_section(findings, view),
            lc_section(findings, lc),
            activity_section(findings, lc),
            stand_ins_section(findings, lc, view),
        ]
        if len(options) > 1:
            controls.append(Control("lc", "LC", options, [str(lc.number)]))
    if len(findings.drug_markers):
        sections.insert(1, drug_markers_section(findings))
    sections.append(_chains_section(findings))
    skipped = tables.read("skipped", columns=["drug", "reason"])
    sections += left_out_sections(Listing.of("skipped", SKIPPED, skipped, title=NOT_MODELLED))
    return Page(verdict(findings), list(notes(findings)), controls, sections)


def _chains_section(findings: Findings) -> Section:
    sweeps, declared = findings.sweeps, TABLES["trace"].columns
    thinned = findings.trace[findings.trace["sweep"] % math.ceil(sweeps / _MOST_POINTS) == 0]
    charts = [
        Chart(
            f"trace-{column}",
            capitalised(QUANTITIES[column]),
            f"{declared[column].help} The shaded warm-up is not used.".strip(),
            trace_figure(thinned, column, title, findings.parameters.warm_up(sweeps)),
            thinned[["chain", "sweep", column]],
            half_width=True,
            basis=findings.basis,
        )
        for column, title in _TRACES.items()
    ]
    measured = findings.diagnostics.dropna()
    rows = measured.assign(
        quantity=measured["quantity"].map(QUANTITIES).map(capitalised),
        ess=measured["ess"].round().astype(int),
    )
    spec = TABLES["diagnostics"]
    caption = f"With under {FEWEST_SAMPLES} effective samples, probabilities are rough."
    columns = {**spec.columns, "ess": replace(spec.columns["ess"], type="integer")}
    listing = Listing("diagnostics", spec.title, rows, columns, caption)
    text = f"A chain is one fit from its own starting point. {agreement(findings)}"
    return Section("chains", "Chains", text, blocks=[*charts, listing])
