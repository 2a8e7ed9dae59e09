"""The methods of an `apply` run, as a paper would give them."""

from theramark.analyses.apply.parameters import ApplyParameters
from theramark.methods.intervals import LEVEL
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span


def apply_methods(parameters: ApplyParameters, tables: Tables) -> str:
    facts, drugs, layers = (tables.read(name) for name in ("facts", "drugs", "layers"))
    if facts.empty:
        return say.NOTHING_SCORED
    model, trained = facts["model"].iloc[0], facts["training_lines"].iloc[0]
    one_width = facts["one_width"].fillna(True).iloc[0]
    plate = (
        f"For each drug whose model was predictive, up to {counted(parameters.pairs, 'pair')} of "
        "the other lines were proposed for testing: those of one tissue whose predictions "
        "differed most."
    )
    return say.paragraph(
        f"Responses to {counted(len(drugs), 'drug')} were predicted for "
        f"{span(drugs['untested'], 'untested cell line')} each, by a stored model "
        f"({say.model_phrase(model)}) that had been trained on {counted(trained, 'cell line')}.",
        f"Lacrosse is the model of {say.KNOWLES}." if model == "lacrosse" else "",
        say.chosen_lines(parameters),
        say.alignment(layers) if len(layers) else "",
        _intervals(one_width) if drugs["margin"].notna().any() else "",
        "A line was marked as unlike the training lines if its root mean square z-score exceeded "
        "that of 99% of them, if it lacked most features, or if its tissue was new.",
        plate if tables.rows("plate") else "",
    )


def _intervals(one_width: bool) -> str:
    text = (
        f"Prediction intervals were the {LEVEL:.0%} conformal quantile of the model's absolute "
        "errors on held-out lines"
    )
    if one_width:
        return f"{text}."
    return (
        f"{text}, taken separately for the carriers of its strongest markers and for extreme "
        "predictions wherever their errors were larger."
    )
