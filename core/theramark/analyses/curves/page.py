"""The result page of a curves run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.analyses.curves import combinations, plates
from theramark.analyses.curves.tables import AGREEMENT, SUMMARIES
from theramark.analyses.curves.text import drug_verdict, is_halved, notes, screen_verdict
from theramark.errors import InputError
from theramark.figures.curves import agreement_figure, curves_figure, ranking_figure
from theramark.figures.style import CATEGORIES, link
from theramark.methods.curves.fit import PARAMETERS, log_logistic
from theramark.methods.curves.replicates import CurveDifference, compare_curves
from theramark.methods.curves.summaries import CURVE, FLAGS
from theramark.pages.measures import stored_measures
from theramark.pages.page import Chart, Control, Listing, Page, Section, View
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
_GOOD_ICC, _FAIR_ICC = 0.75, 0.5
_MOST_CURVES = len(CATEGORIES)
_ALPHA = 0.05
_HOW_TO_READ = (
    "Dots are wells, lines are fits, and a diamond marks each IC50 within the tested doses."
)


def curves_page(tables: Tables, view: View) -> Page:
    curves = tables.read("summaries", columns=_OVERVIEW)
    by_drug = _drug_overview(curves)
    drugs = by_drug["drug"].tolist()
    drug = view.one("drug", drugs)
    ranked = _ranked_curves(tables, drug)
    shown = _shown_lines(ranked, view)
    links = _line_links(drug, ranked["cell_line"].tolist())
    sections = [_ranking_section(ranked, shown, links), _viewer_section(tables, ranked, shown)]
    if len(curves) > 1:
        sections.append(_comparison_section(tables, ranked, shown, drugs, view))
    sections += [_agreement_section(tables, drug), _summaries_section(ranked, links, by_drug)]
    verdict = drug_verdict(ranked) if len(drugs) == 1 else screen_verdict(by_drug)
    return Page(
        combinations.verdict(tables) or verdict,
        [*plates.notes(tables), *combinations.notes(tables), *notes(tables, curves)],
        picker("drug", drugs, drug),
        [*combinations.sections(tables, view), *sections, *plates.sections(tables, view)],
    )


def _drug_overview(curves: pd.DataFrame) -> pd.DataFrame:
    """One row for each drug, the most active first."""
    drugs = curves.assign(halved=is_halved(curves)).groupby("drug", as_index=False)
    overview = drugs.agg(
        lines=("cell_line", "size"),
        halved=("halved", "sum"),
        median_area=("active_area", "median"),
        area_sd=("active_area", "std"),
    )
    return overview.sort_values(["median_area", "drug"], ascending=[False, True], ignore_index=True)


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


def _ranked_curves(tables: Tables, drug: str) -> pd.DataFrame:
    """A drug's summaries, most sensitive line first, with each IC50 in words."""
    curves = tables.read("summaries", drug=drug)
    side = curves["ic50_censored"]
    dose = curves["ic50"].mask(side == "above", curves["max_dose"])
    dose = dose.mask(side == "below", curves["min_dose"])
    sign = side.map({"above": "> ", "below": "< ", "": ""})
    text = pd.Series(stored_measures(tables)["dose"].texts(dose), dose.index, dtype="str")
    curves["ic50_text"] = (sign + text).where(dose.notna(), "unknown")
    order = ["active_area", "cell_line"]
    return curves.sort_values(order, ascending=[False, True], ignore_index=True)


def _shown_lines(ranked: pd.DataFrame, view: View) -> list[str]:
    """The chosen lines, or else the most sensitive, the middle and the least sensitive."""
    lines = ranked["cell_line"].tolist()
    typical = list(dict.fromkeys([lines[0], lines[len(lines) // 2], lines[-1]]))
    return view.many("cell_line", lines)[:_MOST_CURVES] or typical


def _viewer_section(tables: Tables, ranked: pd.DataFrame, shown: Sequence[str]) -> Section:
    curves = ranked.set_index("cell_line").loc[list(shown)].reset_index()
    curves["label"] = curves["cell_line"]
    title = f"Response to {ranked['drug'].iloc[0]}"
    return Section(
        "viewer",
        "Curves",
        f"Pick up to {_MOST_CURVES} cell lines.",
        [Control.of("cell_line", "Cell lines", sorted(ranked["cell_line"]), shown, multiple=True)],
        [_chart(tables, "curves", title, curves, _points(tables, curves))],
    )


def _comparison_section(
    tables: Tables, ranked: pd.DataFrame, shown: Sequence[str], drugs: Sequence[str], view: View
) -> Section:
    """A condition such as a knock-down may be a line or a drug, so both can be changed."""
    line, drug = view.one("first_line", [shown[0], *ranked["cell_line"]]), ranked["drug"].iloc[0]
    others = [other for other in drugs if other != drug]
    other_drug = view.one("versus_drug", [*others, drug] if len(ranked) == 1 else [drug, *others])
    rivals = ranked if other_drug == drug else _ranked_curves(tables, other_drug)
    lines = rivals["cell_line"].tolist()
    preferred = [line] if other_drug != drug else [name for name in shown[::-1] if name != line]
    other_line = view.one("versus_line", [n for n in preferred if n in lines] + lines[::-1])
    controls = [
        Control.of("first_line", "Compare", sorted(ranked["cell_line"]), [line]),
        Control.of("versus_line", "With", sorted(lines), [other_line]),
        *picker("versus_drug", drugs, other_drug, "Treated with"),
    ]
    title = "Do two curves differ?"
    if (line, drug) == (other_line, other_drug):
        return Section("comparison", title, "Pick two different curves.", controls)
    pair = pd.concat(
        [ranked[ranked["cell_line"] == line], rivals[rivals["cell_line"] == other_line]],
        ignore_index=True,
    )
    pair["label"] = pair["cell_line"] + ("" if other_drug == drug else " with " + pair["drug"])
    points = _points(tables, pair)
    chart = _chart(tables, "compared-curves", " and ".join(pair["label"]), pair, points)
    return Section("comparison", title, _comparison_text(pair, points), controls, [chart])


def _comparison_text(pair: pd.DataFrame, points: pd.DataFrame) -> str:
    facts = " ".join(
        f"{curve.label} has an active area of {curve.active_area:.2f} (IC50 {curve.ic50_text})."
        for curve in pair.itertuples()
    )
    try:
        test = compare_curves(*(points[points["label"] == label] for label in pair["label"]))
    except InputError as reason:
        return f"{reason} {facts}"
    caveat = "The p-value holds for a pair chosen before seeing the results."
    return f"{_test_in_words(test, pair['label'].iloc[0])} {facts} {caveat}"


def _test_in_words(test: CurveDifference, first: str) -> str:
    p = "p < 0.0001" if test.p_value < 1e-4 else f"p = {test.p_value:.2g}"
    gap = (
        f"Over {test.doses} shared doses, viability is {100 * abs(test.difference):.0f} percentage "
        f"points {'lower' if test.difference < 0 else 'higher'} for {first}."
    )
    if test.p_value < _ALPHA:
        return f"The curves differ by more than their replicates do ({p}). {gap}"
    return f"These replicates do not show that the curves differ ({p}). {gap}"


def _points(tables: Tables, curves: pd.DataFrame) -> pd.DataFrame:
    points = tables.read(
        "points", drug=curves["drug"].tolist(), cell_line=curves["cell_line"].tolist()
    )
    return points.merge(curves[[*CURVE, "label"]], on=CURVE)


def _chart(
    tables: Tables, name: str, title: str, curves: pd.DataFrame, points: pd.DataFrame
) -> Chart:
    flags = {flag for listed in curves["flags"] for flag in listed.split("; ")}
    meanings = [f"{flag.capitalize()}: {text}" for flag, text in FLAGS.items() if flag in flags]
    curves = curves.assign(doubtful=curves["flags"].str.contains("poor fit|step"))
    figure = curves_figure(curves, points, _fitted_lines(curves), stored_measures(tables)["dose"])
    caption, data = " ".join([_HOW_TO_READ, *meanings]), points.drop(columns="label")
    return Chart(name, title, caption, figure, data, holds={"dose": "dose"})


def _fitted_lines(curves: pd.DataFrame) -> pd.DataFrame:
    """Each fit over its own tested doses and no further."""
    dose = np.geomspace(curves["min_dose"].to_numpy(), curves["max_dose"].to_numpy(), 100, axis=1)
    viability = log_logistic(np.log10(dose), curves[list(PARAMETERS)].to_numpy(float))
    labels = curves["label"].to_numpy().repeat(dose.shape[1])
    lines = pd.DataFrame({"label": labels, "dose": dose.ravel(), "viability": viability.ravel()})
    return lines.dropna()
