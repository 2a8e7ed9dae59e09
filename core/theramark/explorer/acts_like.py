"""The section of a drug's page that quotes the latest mechanism run of that drug."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.mechanism.analysis import Mechanism
from theramark.analyses.mechanism.page import drug_rows
from theramark.analyses.mechanism.tables import TABLES
from theramark.analyses.mechanism.text import drug_verdict
from theramark.explorer.context import Context, Named
from theramark.figures.style import link
from theramark.pages.page import Listing, Section
from theramark.tables import Tables
from theramark.wording import capitalised

# It holds a reference's names and values, so it never leaves the app with its page.
SECTION = "acts-like"
_TITLE, _SHOWN = "Acts like", 5


def acts_like_section(context: Context, drug: str) -> Section:
    for run, result in context.results():
        if isinstance(result.analysis, Mechanism):
            findings = result.tables.read("findings", drug=drug)
            if len(findings):
                return _quoted(run, result.tables, findings)
    text = f"A reference screen can show which known drugs and knockouts {drug} acts like."
    offer = {Mechanism.title: f"new/{Mechanism.kind}"} if context.may_run else {}
    return Section(SECTION, _TITLE, text, links=offer)


def _quoted(run: Named, tables: Tables, findings: pd.DataFrame) -> Section:
    found = findings.iloc[0]
    drug = found["drug"]
    leading, targets = drug_rows(tables, drug)
    verdict = drug_verdict(found, leading, targets)
    text = verdict if verdict.startswith(drug) else capitalised(verdict)
    links = {f"Open {run.name}": run.address + link("neighbours", drug=drug)}
    return Section(SECTION, _TITLE, text, blocks=list(_listings(run, drug, leading)), links=links)


def _listings(run: Named, drug: str, leading: pd.DataFrame) -> Iterator[Listing]:
    for treatment, rows in leading[~leading["own"]].groupby("treatment"):
        names = ["reference_drug", "similarity", "q_value", "n"]
        columns = TABLES["leading"].only(*names, *(["targets"] if treatment == "drug" else []))
        first = rows.head(_SHOWN)
        links = [run.address + link("scatter", drug=drug, neighbour=key) for key in first["key"]]
        title = f"The nearest {treatment}s"
        yield Listing(f"nearest-{treatment}s", title, first[list(columns)], columns, links=links)
