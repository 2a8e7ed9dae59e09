"""The result page of a curves run."""

from collections.abc import Sequence

import pandas as pd

from theramark.analyses.curves import combinations, plates
from theramark.analyses.curves.tables import AGREEMENT, SUMMARIES
from theramark.analyses.curves.text import (
    drug_verdict,
    has_effect,
    is_halved,
    notes,
    screen_verdict,
)
from theramark.analyses.curves.viewer import (
    comparison_section,
    ranked_curves,
    shown_lines,
    viewer_section,
)
from theramark.figures.curves import agreement_figure, ranking_figure
from theramark.figures.effects import GR, VIABILITY, Effect
from theramark.figures.style import link
from theramark.methods.curves.summaries import CURVE
from theramark.pages.basis import NO_TEST, n_is
from theramark.pages.page import Chart, Control, Listing, Page, Section, View
from theramark.pages.sections import drug_links, explore_drug, picker
from theramark.tables import Column, Tables
from theramark.wording import signed

_LISTED = {
    VIABILITY: [
        *("active_area", "dss", "mean_viability", "emax", "ic50", "ic50_censored", "ec50", "slope"),
    ],
    GR: ["gr_aoc", "gr50", "gr50_censored", "gr_max", "gr_inf", "gr_slope", "doublings"],
}
_AREAS = {
    VIABILITY: "Active area is the mean inhibition over log dose: 0 is no effect, and 1 is no "
    "survivor at any dose.",
    GR: "GR AOC is corrected for how fast each line grows: 0 is no effect, 1 is no growth at any "
    "dose, and 2 is no survivor.",
}
_SWITCH = {VIABILITY: "Viability", GR: "GR, corrected for growth"}
# Columns of the table `agreement`.
_ICC_AND_SD = {VIABILITY: ["icc", "well_sd"], GR: ["gr_icc", "gr_well_sd"]}
_GOOD_ICC, _FAIR_ICC = 0.75, 0.5


def curves_page(tables: Tables, view: View) -> Page:
    curves = view.once(_every_curve, tables)
    effects = view.once(_effects, tables, curves)
    effect = effects[view.one("values", list(effects))]
    by_drug = view.once(_drug_overview, curves, effect)
    drugs = by_drug["drug"].tolist()
    drug = view.one("drug", drugs)
    ranked = ranked_curves(tables, drug, effect)
    shown = shown_lines(ranked, view, effect)
    links = _line_links(drug, ranked["cell_line"].tolist())
    sections = [viewer_section(tables, ranked, shown, effect)]
    if curves["cell_line"].nunique() > 1:
        sections.insert(0, _ranking_section(ranked, shown, links, effect))
    every_drug = view.once(_every_drug, by_drug, sections[0].name, effect)
    if len(curves) > 1:
        sections.append(comparison_section(tables, ranked, shown, drugs, view, effect))
    sections += [
        _agreement_section(tables, drug, effect),
        _summaries_section(ranked, links, every_drug, effect),
    ]
    verdict = drug_verdict(ranked, effect) if len(drugs) == 1 else screen_verdict(by_drug, effect)
    labels = {name: _SWITCH[each] for name, each in effects.items()}
    switch = [Control("values", "Values", labels, [effect.column])] if len(effects) > 1 else []
    of_plates = view.once(plates.sections, tables, view.only("plate", "well"))
    return Page(
        view.once(combinations.verdict, tables) or verdict,
        view.once(_notes, tables, curves, effect),
        [*picker("drug", drugs, drug), *switch],
        [*combinations.sections(tables, view), *sections, *of_plates],
    )


def _every_curve(tables: Tables) -> pd.DataFrame:
    return tables.read("summaries", columns=[*CURVE, *_key(VIABILITY), *_key(GR), "flags"])


def _notes(tables: Tables, curves: pd.DataFrame, effect: Effect) -> list[str]:
    return [*plates.notes(tables), *combinations.notes(tables), *notes(tables, curves, effect)]


def _key(effect: Effect) -> list[str]:
    return [effect.area, effect.potency, effect.censored]


def _effects(tables: Tables, curves: pd.DataFrame) -> dict[str, Effect]:
    """Those that the run has, by their names in a view. That of the panel's response is first."""
    order = [GR, VIABILITY] if tables.read("response_kind")["is_gr"].any() else [VIABILITY, GR]
    present = [effect for effect in order if has_effect(curves, effect).any()]
    return {effect.column: effect for effect in present or [VIABILITY]}


def _drug_overview(curves: pd.DataFrame, effect: Effect) -> pd.DataFrame:
    """One row for each drug, the most active first."""
    counted = curves.assign(known=has_effect(curves, effect), halved=is_halved(curves, effect))
    overview = counted.groupby("drug", as_index=False).agg(
        lines=("known", "sum"),
        halved=("halved", "sum"),
        median_area=(effect.area, "median"),
        area_sd=(effect.area, "std"),
    )
    return overview.sort_values(["median_area", "drug"], ascending=[False, True], ignore_index=True)


def _line_links(drug: str, lines: Sequence[str]) -> list[str]:
    return [link("viewer", drug=drug, cell_line=line) for line in lines]


def _ranking_section(
    ranked: pd.DataFrame, shown: Sequence[str], links: Sequence[str], effect: Effect
) -> Section:
    drug = ranked["drug"].iloc[0]
    chart = Chart(
        "ranking",
        f"Sensitivity to {drug}",
        f"{_AREAS[effect]} Dots mark the chosen lines. Click a bar to see its curve.",
        ranking_figure(ranked, shown, links, effect),
        ranked[[*CURVE, *_key(effect), "flags"]],
        holds={effect.potency: "dose"},
        basis=f"{drug}, {n_is(len(ranked))} {NO_TEST}",
    )
    return Section("overview", "Which lines respond?", blocks=[chart], links=explore_drug(drug))


def _agreement_section(tables: Tables, drug: str, effect: Effect) -> Section:
    title, (icc, well_sd) = "Do the replicates agree?", _ICC_AND_SD[effect]
    agreement = tables.read("agreement", columns=["drug", "lines", icc, well_sd])
    agreement = agreement.dropna(subset=well_sd)
    own = agreement[agreement["drug"] == drug]
    if own.empty:
        text = f"The data hold no replicates of {drug}, so its noise cannot be measured."
        return Section("agreement", title, text)
    blocks: list[Chart | Listing] = []
    areas = tables.read(
        "replicates", columns=[*CURVE, "replicate", effect.area], drug=drug
    ).dropna()
    areas = areas[areas.duplicated("cell_line", keep=False)]
    if not areas.empty:
        line = areas.groupby("cell_line")[effect.area]
        others = (line.transform("sum") - areas[effect.area]) / (line.transform("size") - 1)
        areas = areas.assign(others=others)
        figure = agreement_figure(areas, _line_links(drug, areas["cell_line"].tolist()), effect)
        caption = "One dot for each replicate. Those far from the diagonal deserve a look."
        agree = f"Intraclass correlation {signed(own[icc].iloc[0])}; no test."
        basis = f"{drug}, {n_is(len(areas), 'replicate')} {agree}"
        blocks.append(
            Chart("replicates", f"Replicates of {drug}", caption, figure, areas, basis=basis)
        )
    if len(agreement) > 1:
        links = drug_links("agreement", agreement["drug"])
        blocks.append(
            Listing.of("agreement-by-drug", AGREEMENT, agreement, title="Every drug", links=links)
        )
    text = _agreement_text(float(own[icc].iloc[0]), float(own[well_sd].iloc[0]), effect)
    return Section("agreement", title, text, blocks=blocks)


def _agreement_text(icc: float, well_sd: float, effect: Effect) -> str:
    gap = f"{well_sd:.2f} in GR" if effect is GR else f"{100 * well_sd:.1f} points of viability"
    wells = f"Wells of one dose typically differ by {gap} (SD)."
    if pd.isna(icc):
        return wells
    grade = "well" if icc >= _GOOD_ICC else "moderately" if icc >= _FAIR_ICC else "poorly"
    return (
        f"The replicates agree {grade}: {max(icc, 0):.0%} of the variance in {effect.area_name} "
        f"lies between cell lines, and the rest is noise. {wells}"
    )


def _summaries_section(
    ranked: pd.DataFrame, links: Sequence[str], every_drug: Sequence[Listing], effect: Effect
) -> Section:
    # An earlier release made no DSS, and a file of GR values tells no doublings.
    lacking = [name for name in ("dss", "doublings") if ranked[name].isna().all()]
    listed = ["cell_line", *(name for name in _LISTED[effect] if name not in lacking), "flags"]
    potencies = "A GR50" if effect is GR else "An IC50 or EC50"
    listings = [
        Listing.of(
            "summaries",
            SUMMARIES,
            ranked[listed],
            title=f"Every curve of {ranked['drug'].iloc[0]}",
            caption=f"{potencies} outside the tested doses is left empty.",
            links=links,
        )
    ]
    return Section("summaries", "Summaries", blocks=[*listings, *every_drug])


def _every_drug(by_drug: pd.DataFrame, section: str, effect: Effect) -> list[Listing]:
    """None for a single drug. Each row leads to the drug's `section`."""
    links = drug_links(section, by_drug["drug"])
    listing = Listing("drugs", "Every drug", by_drug, _drug_columns(effect), links=links)
    return [listing] if len(by_drug) > 1 else []


def _drug_columns(effect: Effect) -> dict[str, Column]:
    area = effect.area_name
    return {
        "drug": SUMMARIES.columns["drug"],
        "lines": Column("integer", "Lines"),
        "halved": Column("integer", "Lines halved", f"Lines whose {effect.halved} falls to half."),
        "median_area": Column("number", f"Median {area}"),
        "area_sd": Column("number", f"SD of {area}", "Markers need a drug that tells lines apart."),
    }
