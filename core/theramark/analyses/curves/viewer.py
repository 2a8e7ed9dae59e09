"""The sections that draw single curves: the viewer and the comparison of two."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.figures.curves import curves_figure
from theramark.figures.style import CATEGORIES
from theramark.methods.curves.fit import PARAMETERS, log_logistic
from theramark.methods.curves.replicates import CurveDifference, compare_curves
from theramark.methods.curves.summaries import CURVE, FLAGS
from theramark.pages.measures import stored_measures
from theramark.pages.page import Chart, Control, Section, View
from theramark.pages.sections import picker
from theramark.tables import Tables

_MOST_CURVES = len(CATEGORIES)
_ALPHA = 0.05
_HOW_TO_READ = (
    "Dots are wells, lines are fits, and a diamond marks each IC50 within the tested doses."
)


def ranked_curves(tables: Tables, drug: str) -> pd.DataFrame:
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


def shown_lines(ranked: pd.DataFrame, view: View) -> list[str]:
    """The chosen lines, or else the most sensitive, the middle and the least sensitive."""
    lines = ranked["cell_line"].tolist()
    typical = list(dict.fromkeys([lines[0], lines[len(lines) // 2], lines[-1]]))
    return view.many("cell_line", lines)[:_MOST_CURVES] or typical


def viewer_section(tables: Tables, ranked: pd.DataFrame, shown: Sequence[str]) -> Section:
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


def comparison_section(
    tables: Tables, ranked: pd.DataFrame, shown: Sequence[str], drugs: Sequence[str], view: View
) -> Section:
    """A condition such as a knock-down may be a line or a drug, so both can be changed."""
    line, drug = view.one("first_line", [shown[0], *ranked["cell_line"]]), ranked["drug"].iloc[0]
    others = [other for other in drugs if other != drug]
    other_drug = view.one("versus_drug", [*others, drug] if len(ranked) == 1 else [drug, *others])
    rivals = ranked if other_drug == drug else ranked_curves(tables, other_drug)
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
