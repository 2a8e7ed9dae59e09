"""The words of a `curves` run: its verdict, notes and methods."""

import pandas as pd

from theramark.analyses.curves import combinations, plates
from theramark.analyses.curves.parameters import CurvesParameters
from theramark.evaluation.protocol import stored_methods
from theramark.methods.curves.fit import MIN_DOSES
from theramark.pages import paragraph as say
from theramark.pages.measures import stored_measures
from theramark.tables import Tables
from theramark.wording import counted, span

SHARED_DOSES = (
    "All lines of a drug were compared over the range of doses that nearly all of them shared, and "
    "a line that lacked too many of those has no area."
)
_NO_UNIT = (
    "The file gives no unit for its doses, so doses and IC50s are shown as it has them. To name "
    "the unit, set the file's dose unit (dose_unit)."
)
_AGREEMENT = (
    "The agreement of replicates was measured by the intraclass correlation of their active areas."
)


def is_halved(curves: pd.DataFrame) -> "pd.Series[bool]":
    return curves["ic50"].notna() | (curves["ic50_censored"] == "below")


def screen_verdict(by_drug: pd.DataFrame) -> str:
    return (
        f"{by_drug['halved'].sum():,} of {by_drug['lines'].sum():,} curves fall to half viability; "
        f"at the doses tested, {by_drug['drug'].iloc[0]} is the most active of {len(by_drug):,} "
        "drugs."
    )


def drug_verdict(ranked: pd.DataFrame) -> str:
    first, last = ranked.iloc[0], ranked.iloc[max(ranked["active_area"].count() - 1, 0)]
    if len(ranked) == 1:
        return (
            f"{first['drug']} has an active area of {first['active_area']:.2f} in "
            f"{first['cell_line']} (IC50 {first['ic50_text']})."
        )
    halved = (
        f"{first['drug']} halves the viability of {is_halved(ranked).sum():,} of {len(ranked):,} "
        "cell lines at the doses tested"
    )
    if not first["active_area"] > last["active_area"]:
        return f"{halved}."
    return f"{halved}; {first['cell_line']} responds most and {last['cell_line']} least."


def notes(tables: Tables, curves: pd.DataFrame) -> list[str]:
    flags = curves["flags"]
    counts = {
        "Curves whose IC50 lies outside the tested doses: {}. It is not extrapolated; compare "
        "them by active area.": (curves["ic50_censored"] != "").sum(),
        "Curves with too few doses to fit: {}. They have an area only.": flags.str.contains(
            "too few doses"
        ).sum(),
        "Curves that rise, step or fit poorly: {}. Look at them before using their IC50.": (
            flags.str.contains("rising|step|poor fit").sum()
        ),
        "Curves over another range of doses than is usual for their drug: {}. "
        f"{stored_methods(tables)}": flags.str.contains("other dose range").sum(),
    }
    found = [note.format(f"{n:,} of {len(curves):,}") for note, n in counts.items() if n]
    return found if stored_measures(tables)["dose"].unit else [_NO_UNIT, *found]


def curves_methods(parameters: CurvesParameters, tables: Tables) -> str:
    curves = tables.read("summaries", columns=["drug", "cell_line", "doses", "replicates"])
    if curves.empty:
        return "No curve could be summarised."
    return say.paragraph(
        f"The analysis covered {counted(len(curves), 'dose-response curve')} of "
        f"{counted(curves['drug'].nunique(), 'drug')} in "
        f"{counted(curves['cell_line'].nunique(), 'cell line')}, each with "
        f"{span(curves['doses'].unique(), 'dose')} and "
        f"{span(curves['replicates'].unique(), 'replicate')}.",
        parameters.line_limits(),
        plates.methods(tables),
        "The active area was the mean over log dose of 1 − viability, kept between 0 and 1 at each "
        "dose, by the trapezoid rule.",
        stored_methods(tables),
        "A four-parameter logistic curve was fitted by least squares "
        f"wherever there were at least {MIN_DOSES} doses, with its top between 0.8 and 2, its "
        "bottom between 0 and 2 and its slope between 0.2 and 8. The IC50 was the dose at which "
        "the fit reached a viability of 0.5, and the EC50 that at which it had made half its fall; "
        "outside the tested doses, both were censored and not extrapolated.",
        _AGREEMENT if tables.read("agreement")["icc"].notna().any() else "",
        combinations.methods(tables),
    )
