"""The result page of a `compare` run."""

from theramark.analyses.compare.page.drug import drug_section
from theramark.analyses.compare.page.rivals import rivals_section
from theramark.analyses.compare.page.scores import drugs_section, models_section, titled_listing
from theramark.analyses.compare.page.verdict import notes, verdict
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.tables import TABLES
from theramark.pages.page import Page, View
from theramark.pages.sections import chosen_pair, left_out_sections
from theramark.tables import Tables


def compare_page(parameters: CompareParameters, tables: Tables, view: View) -> Page:
    summary = tables.read("summary")
    claim, ranked = verdict(summary, tables.read("differences")), summary["model"].tolist()
    if not ranked:
        return Page(claim, ["Run again without the model that failed."])
    shown = chosen_pair(view, "model", ranked)
    by_drug = tables.read("by_drug")
    sections = [models_section(tables), rivals_section(tables, ranked, shown)]
    if by_drug["drug"].nunique() > 1:
        sections.append(drugs_section(by_drug, shown))
    sections.append(drug_section(tables, by_drug, shown, view))
    sections += left_out_sections(
        titled_listing("skipped_models", TABLES["skipped_models"], tables.read("skipped_models")),
        titled_listing("skipped", TABLES["skipped"], tables.read("skipped")),
    )
    return Page(claim, notes(parameters, tables), sections=sections)
