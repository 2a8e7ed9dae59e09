"""The methods of a `lacrosse` run, as a paper would give them."""

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.tables import CONFIDENT, HIGHEST_R_HAT
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span


def lacrosse_methods(parameters: LacrosseParameters, tables: Tables) -> str:
    drugs, facts = tables.read("drugs"), tables.read("facts")
    if drugs.empty:
        return say.NOTHING_SCORED
    layers = say.every(
        f"{row['layer']} ({counted(row['features'], 'feature')} in {counted(row['lines'], 'line')})"
        for row in facts.to_dict("records")
    )
    folds = tables.read("predictions", columns=["fold"])["fold"].nunique()
    finished = tables.read("trace", columns=["chain"])["chain"].nunique()
    return say.paragraph(
        f"Responses to {counted(len(drugs), 'drug')}, each measured in "
        f"{span(drugs['n'], 'cell line')}, were modelled together from {layers} by Lacrosse.",
        say.chosen_lines(parameters),
        say.transforms(facts),
        "Responses and features were standardised, missing features were set to their mean, and "
        "missing responses were integrated out.",
        "For the fit, responses were limited to 3 SDs from their mean." * parameters.background,
        say.lacrosse_settings(parameters),
        f"Only {counted(finished, 'chain')} finished." * (finished < parameters.chains),
        "LCs were matched across posterior draws, and those in at least 30% of the draws were "
        f"reported ({tables.rows('lcs')} in all). A drug or a marker was assigned to an LC if it "
        f"had it in at least {CONFIDENT:.0%} of all draws.",
        _convergence(tables),
        f"Accuracy on held-out lines came from {counted(folds, 'fold')} of patients, each "
        "predicted by one shorter chain on the others." * (folds > 0),
    )


def _convergence(tables: Tables) -> str:
    checked = tables.read("diagnostics").dropna(subset="r_hat")
    if checked.empty:
        return ""
    above = int((checked["r_hat"] > HIGHEST_R_HAT).sum())
    return (
        f"Rank-normalised split R-hat was above {HIGHEST_R_HAT} for {above or 'none'} of the "
        f"{len(checked)} quantities monitored."
    )
