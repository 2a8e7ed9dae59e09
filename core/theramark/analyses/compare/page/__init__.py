"""The result page of a `compare` run."""

from theramark.analyses.compare.page.drug import drug_section
from theramark.analyses.compare.page.rivals import rivals_section
from theramark.analyses.compare.page.scores import drugs_section, models_section, titled_listing
from theramark.analyses.compare.page.verdict import notes, verdict
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.tables import TABLES
from theramark.pages.page import Page, Section, View
from theramark.tables import Tables


def compare_page(parameters: CompareParameters, tables: Tables, view: View) -> Page:
    ranked = tables.read("summary")["model"].tolist()
    if not ranked:
        return Page(verdict(tables), ["Run again without the model that failed."])
    first = view.one("model", ranked)
    others = [model for model in ranked if model != first]
    shown = [first, view.one("against", others)] if others else [first]
    by_drug = tables.read("by_drug")
    sections = [models_section(tables), rivals_section(tables, ranked, shown)]
    if by_drug["drug"].nunique() > 1:
        sections.append(drugs_section(by_drug, shown))
    sections.append(drug_section(tables, by_drug, shown, view))
    if left_out := [
        titled_listing(name, TABLES[name].title, rows, TABLES[name].columns)
        for name in ("skipped_models", "skipped")
        if len(rows := tables.read(name))
    ]:
        sections.append(Section("left-out", "Left out", blocks=left_out))
    return Page(verdict(tables), notes(parameters, tables), sections=sections)
