"""The methods of a `signature` run, as a paper would give them."""

from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.tables import FIXED_SIZE
from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span


def signature_methods(parameters: SignatureParameters, tables: Tables) -> str:
    summary, facts = tables.read("summary"), tables.read("facts")
    if summary.empty:
        return say.NOTHING_SCORED
    sizes = tables.read("accuracy", columns=["markers"], predictor=FIXED_SIZE)["markers"].unique()
    full = summary.assign(model=summary["full_model"])
    return say.paragraph(
        f"Short signatures were sought for {counted(summary['drug'].nunique(), 'drug')} in "
        f"{say.every(summary['layer'])}, with {span(summary['n'], 'cell line')} for each drug.",
        say.chosen_lines(parameters),
        say.transforms(facts),
        "Markers were added by forward selection for a ridge regression, whose penalty was chosen "
        f"by five inner folds. Of signatures with {span(sizes, 'marker')}, the shortest was "
        f"taken whose held-out R² was at least {100 * parameters.near_best:g}% of the best.",
        f"Accuracy came from {say.cross_validation([parameters.folds], [parameters.repeats])}.",
        "Both the markers and their number were chosen without the held-out lines.",
        "With fewer patients than folds, each was held out alone."
        * bool(summary["n"].min() < parameters.folds),
        say.IN_TRAINING,
        "For comparison, responses were predicted on the same folds with all features on offer, "
        f"{say.models_by_layer(full)}, as in {say.RYDENFELT}.",
        "A signature was reported if its held-out R² was above zero and one of its markers "
        "correlated with the response better than the best of all features did with shuffled "
        f"responses (Westfall and Young, 1993), at q ≤ {FALSE_DISCOVERY_RATE}.",
        "That test was made across tissues and within them, and either counted."
        * bool(summary["p_beyond_tissue"].notna().any()),
        say.q_values("the drugs of each layer"),
    )
