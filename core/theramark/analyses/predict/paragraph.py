"""The methods of a `predict` run, as a paper would give them."""

from theramark.analyses.predict.parameters import PredictParameters
from theramark.evaluation.prediction import is_joint
from theramark.evaluation.protocol import stored_methods
from theramark.methods.models.catalogue import MODELS
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span


def predict_methods(parameters: PredictParameters, tables: Tables) -> str:
    scores = tables.read("scores")
    if scores.empty:
        return say.NOTHING_SCORED
    tissues = counted(scores["tissue"].nunique(), "tissue")
    joint = any(is_joint(MODELS[name]) for name in set(scores["model"]))
    return say.paragraph(
        f"Following {say.RYDENFELT}, responses to {counted(scores['drug'].nunique(), 'drug')} "
        f"were predicted {say.models_by_layer(scores)}"
        + (f", within each of {tissues}" if parameters.by_tissue else "")
        + f", with {span(scores['n'], 'cell line')} for each drug.",
        "One model was fitted to all drugs of a layer together." if joint else "",
        parameters.line_limits(),
        _most_variable(parameters.most_variable),
        say.transforms(tables.read("layers")),
        stored_methods(tables),
        "Final models were fitted to all lines.",
    )


def _most_variable(count: int | None) -> str:
    if count is None:
        return ""
    return (
        f"Only the most variable drugs were kept, at most {count:,} for each set of lines (by "
        "SD/mean for viabilities, and otherwise by SD)."
    )
