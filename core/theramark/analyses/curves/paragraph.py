"""The methods of a `curves` run, as a paper would give them."""

from theramark.analyses.curves.parameters import CurvesParameters
from theramark.methods.curves.fit import MIN_DOSES
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span

_SAME_DOSES = (
    "All lines of a drug were compared over the range of doses that nearly all of them shared."
)
_AGREEMENT = (
    "The agreement of replicates was measured by the intraclass correlation of their active areas."
)


def curves_methods(parameters: CurvesParameters, tables: Tables) -> str:
    curves = tables.read(
        "summaries", columns=["drug", "cell_line", "doses", "replicates", "area_to"]
    )
    if curves.empty:
        return "No curve could be summarised."
    return say.paragraph(
        f"The analysis covered {counted(len(curves), 'dose-response curve')} of "
        f"{counted(curves['drug'].nunique(), 'drug')} in "
        f"{counted(curves['cell_line'].nunique(), 'cell line')}, each with "
        f"{span(curves['doses'].unique(), 'dose')} and "
        f"{span(curves['replicates'].unique(), 'replicate')}.",
        say.chosen_lines(parameters),
        "The active area was the mean over log dose of 1 − viability, kept between 0 and 1 at each "
        "dose, by the trapezoid rule.",
        _SAME_DOSES if curves["area_to"].notna().any() else "",
        "A four-parameter logistic curve was fitted by least squares "
        f"wherever there were at least {MIN_DOSES} doses, with its top between 0.8 and 2, its "
        "bottom between 0 and 2 and its slope between 0.2 and 8. The IC50 was the dose at which "
        "the fit reached a viability of 0.5, and the EC50 that at which it had made half its fall; "
        "outside the tested doses, both were censored and not extrapolated.",
        _AGREEMENT if tables.read("agreement")["icc"].notna().any() else "",
    )
