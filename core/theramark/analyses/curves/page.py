"""The result page of a curves run."""

from collections.abc import Sequence

import pandas as pd

from theramark.analyses.curves.tables import AGREEMENT, SUMMARIES
from theramark.analyses.curves.viewer import (
    comparison_section,
    ranked_curves,
    shown_lines,
    viewer_section,
)
from theramark.figures.curves import agreement_figure, ranking_figure
from theramark.figures.style import link
from theramark.pages.measures import stored_measures
from theramark.pages.page import Chart, Listing, Page, Section, View
from theramark.pages.sections import drug_links, explore_drug, picker
from theramark.tables import Column, Tables

_OVERVIEW = ["cell_line", "drug", "active_area", "ic50", "ic50_censored", "flags"]
_LISTED = [
    "cell_line",
    "active_area",
    "mean_viability",
    "emax",
    "ic50",
    "ic50_censored",
    "ec50",
    "slope",
    "flags",
]
_DRUG_COLUMNS = {
    "drug": SUMMARIES.columns["drug"],
    "lines": Column("integer", "Lines"),
    "halved": Column("integer", "Lines halved", "Lines that fall to half viability."),
    "median_area": Column("number", "Median active area"),
    "area_sd": Column("number", "SD of active area", "Markers need a drug that tells lines apart."),
}
_SHARED_DOSES = (
    "taken over the doses that the others share, or left empty if they lack too many of those"
)
_NO_UNIT = (
    "The file gives no unit for its doses, so doses and IC50s are shown as it has them. To name "
    "the unit, set the file's dose unit (dose_unit)."
)
_GOOD_ICC, _FAIR_ICC = 0.75, 0.5


def curves_page(tables: Tables, view: View) -> Page:
    curves = tables.read("summaries", columns=[*_OVERVIEW, "area_to"])
    by_drug = _drug_overview(curves)
    drugs = by_drug["drug"].tolist()
    drug = view.one("drug", drugs)
    ranked = ranked_curves(tables, drug)
    shown = shown_lines(ranked, view)
    links = _line_links(drug, ranked["cell_line"].tolist())
    sections = [_ranking_section(ranked, shown, links), viewer_section(tables, ranked, shown)]
    if len(curves) > 1:
        sections.append(comparison_section(tables, ranked, shown, drugs, view))
    sections += [_agreement_section(tables, drug), _summaries_section(ranked, links, by_drug)]
    return Page(
        _drug_verdict(ranked) if len(drugs) == 1 else _screen_verdict(by_drug),
        _notes(curves) if stored_measures(tables)["dose"].unit else [_NO_UNIT, *_notes(curves)],
        picker("drug", drugs, drug),
        sections,
    )


def _halved(curves: pd.DataFrame) -> "pd.Series[bool]":
    return curves["ic50"].notna() | (curves["ic50_censored"] == "below")


def _drug_overview(curves: pd.DataFrame) -> pd.DataFrame:
    """One row for each drug, the most active first."""
    drugs = curves.assign(halved=_halved(curves)).groupby("drug", as_index=False)
    overview = drugs.agg(
        lines=("cell_line", "size"),
        halved=("halved", "sum"),
        median_area=("active_area", "median"),
        area_sd=("active_area", "std"),
    )
    return overview.sort_values(["median_area", "drug"], ascending=[False, True], ignore_index=True)


def _screen_verdict(by_drug: pd.DataFrame) -> str:
    return (
        f"{by_drug['halved'].sum():,} of {by_drug['lines'].sum():,} curves fall to half viability; "
        f"at the doses tested, {by_drug['drug'].iloc[0]} is the most active of {len(by_drug):,} "
        "drugs."
    )


def _drug_verdict(ranked: pd.DataFrame) -> str:
    first, last = ranked.iloc[0], ranked.iloc[max(ranked["active_area"].count() - 1, 0)]
    if len(ranked) == 1:
        return (
            f"{first['drug']} has an active area of {first['active_area']:.2f} in "
            f"{first['cell_line']} (IC50 {first['ic50_text']})."
        )
    halved = (
        f"{first['drug']} halves the viability of {_halved(ranked).sum():,} of {len(ranked):,} "
        "cell lines at the doses tested"
    )
    if not first["active_area"] > last["active_area"]:
        return f"{halved}."
    return f"{halved}; {first['cell_line']} responds most and {last['cell_line']} least."


def _notes(curves: pd.DataFrame) -> list[str]:
    flags = curves["flags"]
    # Runs of Theramark 0.2 took each area over the curve's own doses.
    areas = "less comparable" if curves["area_to"].isna().all() else _SHARED_DOSES
    counts = {
        "Curves whose IC50 lies outside the tested doses: {}. It is not extrapolated; compare "
        "them by active area.": (curves["ic50_censored"] != "").sum(),
        "Curves with too few doses to fit: {}. They have an area only.": flags.str.contains(
            "too few doses"
        ).sum(),
        "Curves that rise, step or fit poorly: {}. Look at them before using their IC50.": (
            flags.str.contains("rising|step|poor fit").sum()
        ),
        "Curves over another range of doses than is usual for their drug: {}. Their areas are "
        f"{areas}.": flags.str.contains("other dose range").sum(),
    }
    return [note.format(f"{n:,} of {len(curves):,}") for note, n in counts.items() if n]


def _line_links(drug: str, lines: Sequence[str]) -> list[str]:
    return [link("viewer", drug=drug, cell_line=line) for line in lines]


def _ranking_section(ranked: pd.DataFrame, shown: Sequence[str], links: Sequence[str]) -> Section:
    drug = ranked["drug"].iloc[0]
    chart = Chart(
        "ranking",
        f"Sensitivity to {drug}",
        "Active area is the mean inhibition over log dose: 0 is no effect, and 1 is no survivor "
        "at any dose. Dots mark the lines drawn below. Click a bar to see its curve.",
        ranking_figure(ranked, shown, links),
        ranked[_OVERVIEW],
        holds={"ic50": "dose"},
    )
    return Section("overview", "Which lines respond?", blocks=[chart], links=explore_drug(drug))


def _agreement_section(tables: Tables, drug: str) -> Section:
    title, agreement = "Do the replicates agree?", tables.read("agreement")
    own = agreement[agreement["drug"] == drug]
    if own.empty:
        text = f"The data hold no replicates of {drug}, so its noise cannot be measured."
        return Section("agreement", title, text)
    blocks: list[Chart | Listing] = []
    areas = tables.read("replicates", drug=drug)
    if not areas.empty:
        line = areas.groupby("cell_line")["active_area"]
        areas["others"] = (line.transform("sum") - areas["active_area"]) / (
            line.transform("size") - 1
        )
        figure = agreement_figure(areas, _line_links(drug, areas["cell_line"].tolist()))
        caption = "One dot for each replicate. Those far from the diagonal deserve a look."
        blocks.append(Chart("replicates", f"Replicates of {drug}", caption, figure, areas))
    if len(agreement) > 1:
        links = drug_links("agreement", agreement["drug"])
        blocks.append(
            Listing("agreement-by-drug", "Every drug", agreement, AGREEMENT.columns, links=links)
        )
    text = _agreement_text(float(own["icc"].iloc[0]), float(own["well_sd"].iloc[0]))
    return Section("agreement", title, text, blocks=blocks)


def _agreement_text(icc: float, well_sd: float) -> str:
    wells = f"Wells of one dose typically differ by {100 * well_sd:.1f} points of viability (SD)."
    if pd.isna(icc):
        return wells
    grade = "well" if icc >= _GOOD_ICC else "moderately" if icc >= _FAIR_ICC else "poorly"
    return (
        f"The replicates agree {grade}: {max(icc, 0):.0%} of the variance in active area lies "
        f"between cell lines, and the rest is noise. {wells}"
    )


def _summaries_section(
    ranked: pd.DataFrame, links: Sequence[str], by_drug: pd.DataFrame
) -> Section:
    listings = [
        Listing(
            "summaries",
            f"Every curve of {ranked['drug'].iloc[0]}",
            ranked[_LISTED],
            SUMMARIES.only(*_LISTED),
            "An IC50 or EC50 outside the tested doses is left empty.",
            links,
        )
    ]
    if len(by_drug) > 1:
        to_drugs = drug_links("overview", by_drug["drug"])
        listings.append(Listing("drugs", "Every drug", by_drug, _DRUG_COLUMNS, links=to_drugs))
    return Section("summaries", "Summaries", blocks=listings)
