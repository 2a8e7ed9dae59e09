"""The section on whether the chains agree."""

import math
from dataclasses import replace

from theramark.analyses.lacrosse.page.findings import Findings
from theramark.analyses.lacrosse.tables import HIGHEST_R_HAT, TABLES
from theramark.figures.lcs import trace_figure
from theramark.pages.page import Chart, Listing, Section
from theramark.wording import capitalised, joined

_QUANTITIES = {
    "lcs": "the number of LCs",
    "loadings": "the number of loadings",
    "markers": "the number of markers",
    "explained": "the variance that features explain",
    "noise": "the noise",
    "predictions": "the predictions",
}
_TRACES = {"lcs": "LCs", "markers": "Markers", "explained": "Explained", "noise": "Noise"}
_MOST_POINTS = 400


def disagree(findings: Findings) -> bool:
    return bool((findings.diagnostics["r_hat"] > HIGHEST_R_HAT).any())


def agreement(findings: Findings) -> str:
    """Whether to trust the fit, and what to do if not."""
    diagnostics, chains = findings.diagnostics, findings.chains
    worst = f"R-hat up to {diagnostics['r_hat'].max():.2f}"
    if not disagree(findings):
        if chains == 1:
            return f"One chain cannot show if another would agree. It is steady itself ({worst})."
        return f"The {chains} chains agree ({worst}; the limit is {HIGHEST_R_HAT})."
    apart = diagnostics.loc[diagnostics["r_hat"] > HIGHEST_R_HAT, "quantity"]
    subject = "The chains" if chains > 1 else "The two halves of the one chain"
    text = (
        f"{subject} disagree on {joined([_QUANTITIES[name] for name in apart])} ({worst}; the "
        f"limit is {HIGHEST_R_HAT}). Run again with more sweeps, such as "
        f"{min(4 * findings.parameters.sweeps, 100_000):,}, or with fewer drugs."
    )
    everywhere = sum(lc.chains == chains for lc in findings.lcs.values())
    if chains > 1 and everywhere:
        text += (
            f" Until then, rely only on the LCs that every chain found ({everywhere} of "
            f'{len(findings.lcs)}; see "Chains" in the table of LCs).'
        )
    return text


def chains_section(findings: Findings) -> Section:
    sweeps, declared = findings.parameters.sweeps, TABLES["trace"].columns
    thinned = findings.trace[findings.trace["sweep"] % math.ceil(sweeps / _MOST_POINTS) == 0]
    charts = [
        Chart(
            f"trace-{column}",
            capitalised(_QUANTITIES[column]),
            f"{declared[column].help} The shaded warm-up is not used.".strip(),
            trace_figure(thinned, column, title, sweeps // 2),
            findings.trace[["chain", "sweep", column]],
            half_width=True,
        )
        for column, title in _TRACES.items()
    ]
    measured = findings.diagnostics.dropna()
    rows = measured.assign(
        quantity=measured["quantity"].map(_QUANTITIES).map(capitalised),
        ess=measured["ess"].round().astype(int),
    )
    spec = TABLES["diagnostics"]
    caption = "With under about 100 effective samples, inclusions and recurrences are rough."
    columns = {**spec.columns, "ess": replace(spec.columns["ess"], type="integer")}
    listing = Listing("diagnostics", spec.title, rows, columns, caption)
    text = f"A chain is one fit from its own starting point. {agreement(findings)}"
    return Section("chains", "Chains", text, blocks=[*charts, listing])
